#!/usr/bin/env bash
# The data of the small recipes: the first 10,000 training pairs of Multi30k English-German, with 3,000 merges.
# Usage: benchmarks/masks/prepare.sh MULTI30K_FOLDER DATA    (the folder holds raw/ and tok/, as the makers lay them out)
set -euo pipefail
multi30k=$1 data=$2 pairs=10000

cut=$(mktemp -d)
trap 'rm -r "$cut"' EXIT
cp "$multi30k"/raw/{val,test_2016_flickr}.{en,de}.gz "$multi30k"/tok/{val,test_2016_flickr}.lc.norm.tok.{en,de} "$cut"
for lang in en de; do
    gzip -dc "$multi30k/raw/train.$lang.gz" | sed -n "1,${pairs}p" > "$cut/train.$lang"
    head -n "$pairs" "$multi30k/tok/train.lc.norm.tok.$lang" > "$cut/train.lc.norm.tok.$lang"
done
# prepare warns that the training files differ from the published ones, as they should.
adv-mask-mt prepare multi30k --from "$cut" -s en -t de --vocab-size 3000 --out "$data"
