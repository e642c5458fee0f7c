#!/usr/bin/env bash
# Set a learned recipe against its random control, with six paired seeds on two corpora. The same command resumes.
# NAME stands for NAME-random.yaml and NAME-learned.yaml in this folder. The tables are in OUT/CORPUS-NAME-confirm/table.md.
# usage: run.sh prepare MULTI30K_FOLDER IWSLT14_FOLDER OUT | confirm OUT NAME
set -euo pipefail
source "$(dirname "$0")/../../multi30k.sh"

prepare() {
    adv-mask-mt prepare -s de -t en --train "$text/train" --valid "$text/valid" --test "$text/test" \
        --vocab-size 5000 --out "$out/$1/pairs"
}

case ${1-}:$# in
prepare:4)
    out=$4 text=$(mktemp -d)
    trap 'rm -r "$text"' EXIT
    small_multi30k "$2/raw" "$text"
    prepare multi30k
    for lang in de en; do
        detokenize() { sacremoses -q -l "$lang" detokenize; }
        head -n 5000 "$3/train_subset/train.$lang" | detokenize > "$text/train.$lang"
        head -n 1000 "$3/tok/valid.$lang" | detokenize > "$text/valid.$lang"
        detokenize < "$3/tok/test.$lang" > "$text/test.$lang"
    done
    prepare iwslt14
    ;;
confirm:3)
    for corpus in multi30k iwslt14; do
        adv-mask-mt compare "$2/$corpus/pairs" --out "$2/$corpus-$3-confirm" --seeds 3 4 5 6 7 8 \
            --recipes "$(dirname "$0")/$3"-{random,learned}.yaml
    done
    ;;
*) sed -n 's/^# usage/usage/p' "$0" >&2; exit 2 ;;
esac
