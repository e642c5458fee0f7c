# The small corpus that several benchmarks share. They source this file.

# small_multi30k RAW OUT [N]: the first N or 5,000 pairs, the validation set and Test2016, as OUT/{train,valid,test}.{de,en}.
small_multi30k() {
    local lang
    for lang in de en; do
        gzip -dc "$1/train.$lang.gz" | sed -n "1,${3:-5000}p" > "$2/train.$lang"    # head would break the pipe
        gzip -dc "$1/val.$lang.gz" > "$2/valid.$lang"
        gzip -dc "$1/test_2016_flickr.$lang.gz" > "$2/test.$lang"
    done
}
