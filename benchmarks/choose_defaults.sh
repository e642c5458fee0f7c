#!/usr/bin/env bash
# The short runs behind the defaults of --mlm-weight and --policy-lr. They never see a test set.
# Usage: benchmarks/choose_defaults.sh MULTI30K_TOK_FOLDER OUT_FOLDER
set -euo pipefail
tok=$(cd "$1" && pwd)
mkdir -p "$2" && cd "$2"

for lang in en de; do head -n 10000 "$tok/train.lc.norm.tok.$lang" > "words.$lang"; done
cat words.en words.de | subword-nmt learn-bpe --symbols 3000 > merges
for lang in en de; do
    subword-nmt apply-bpe --codes merges < "words.$lang" > "train.$lang"
    subword-nmt apply-bpe --codes merges < "$tok/val.lc.norm.tok.$lang" > "valid.$lang"
done
rm -rf data
fairseq-preprocess -s en -t de --trainpref train --validpref valid --joined-dictionary --destdir data > prepare.log

run() {
    OMP_NUM_THREADS=1 fairseq-train data --user-dir adv_mask_mt --task adversarial_mask_translation \
        --arch transformer_multi30k_tiny --encoder-layers 2 --decoder-layers 2 --share-all-embeddings \
        --encoder-normalize-before --decoder-normalize-before --dropout 0.1 --label-smoothing 0.1 \
        --optimizer adam --adam-betas '(0.9, 0.98)' --lr 4e-3 --clip-norm 1 --max-tokens 1536 \
        --lr-scheduler polynomial_decay --warmup-updates 200 --total-num-update 1300 --max-update 1300 \
        --no-epoch-checkpoints --log-format simple --save-dir "mlm$1-lr$2" --mlm-weight "$1" --policy-lr "$2" \
        > "mlm$1-lr$2.log" 2>&1
}
export -f run
printf '%s\n' '0.3 1e-3' '0.3 1e-4' '1.0 1e-3' '0.1 1e-3' | xargs -P 2 -L 1 bash -c 'run "$@"' _
for log in mlm*.log; do
    echo "${log%.log}"
    grep '| valid |' "$log" | tail -n 1
    grep '| train |' "$log" | tail -n 1
done
