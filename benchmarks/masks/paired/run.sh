#!/usr/bin/env bash
# Run or resume a part of the paired study. ../README.md has the protocol.
# usage: run.sh prepare MULTI30K_FOLDER IWSLT14_FOLDER OUT | screen OUT [IDEA ...] | confirm OUT IDEA
set -euo pipefail
source "$(dirname "$0")/../../multi30k.sh"
usage() { sed -n 's/^# usage/usage/p' "$0" >&2; exit 2; }
here=$(dirname "$0") pairs=5000

# Pairs from the files $text/{train,valid,test}.LANG, and two amounts of the monolingual text in $text/mono.LANG.
prepare() {
    local corpus=$1 common=(-s de -t en --train "$text/train" --valid "$text/valid" --test "$text/test")
    for lang in de en; do head -n "$pairs" "$text/mono.$lang" > "$text/little.$lang"; done
    adv-mask-mt prepare "${common[@]}" --vocab-size 5000 --out "$out/$corpus/pairs"
    common+=(--tokenizer-from "$out/$corpus/pairs")
    adv-mask-mt prepare "${common[@]}" --mono-source "$text/little.de" --mono-target "$text/little.en" --out "$out/$corpus/little"
    adv-mask-mt prepare "${common[@]}" --mono-source "$text/mono.de" --mono-target "$text/mono.en" --out "$out/$corpus/much"
}

compare() {
    local corpus=$1 idea=$2 data=pairs
    [[ $idea != pretrain-* ]] || data=${idea#pretrain-}
    adv-mask-mt compare "$out/$corpus/$data" --out "$out/$corpus-$idea-$part" "${@:3}" \
        --recipes "$here/${idea%-"$data"}"-{random,learned}.yaml
}

part=${1-}
case $part:$# in
prepare:4)
    out=$4 text=$(mktemp -d)
    trap 'rm -r "$text"' EXIT
    small_multi30k "$2/raw" "$text"
    for lang in de en; do
        xz -dc "$2/mono/descriptions.$lang.xz" | tac > "$text/mono.$lang"    # the pairs' own images come last
    done
    prepare multi30k
    for lang in de en; do
        detokenize() { sacremoses -q -l "$lang" detokenize; }
        head -n "$pairs" "$3/train_subset/train.$lang" | detokenize > "$text/train.$lang"
        head -n 1000 "$3/tok/valid.$lang" | detokenize > "$text/valid.$lang"
        detokenize < "$3/tok/test.$lang" > "$text/test.$lang"
    done
    # Each language takes other lines of the rest, so that none has its translation.
    lang=de; sed -n "$((pairs + 1))~2p" "$3/train_subset/train.de" | detokenize > "$text/mono.de"
    lang=en; sed -n "$((pairs + 2))~2p" "$3/train_subset/train.en" | detokenize > "$text/mono.en"
    prepare iwslt14
    ;;
screen:[2-5])
    out=$2 ideas=("${@:3}")
    [[ ${#ideas[@]} -gt 0 ]] || ideas=(words pretrain-little pretrain-much)
    for idea in "${ideas[@]}"; do compare multi30k "$idea" --split valid --seeds 1 2; done
    ;;
confirm:3)
    out=$2
    for corpus in multi30k iwslt14; do compare "$corpus" "$3" --seeds 3 4 5 6 7 8; done
    ;;
*) usage ;;
esac
