#!/usr/bin/env bash
# The study of PROTOCOL.md. The same command resumes, and the tables are in OUT/STEP/table.md.
# An ARM is USE-STRATEGY[-NUMBER], as in masks-reinforce-0.7. USE is masks, pretraining or copies. NUMBER is a learner's
# entropy, or a control's rate.
# usage: run.sh prepare OUT MULTI30K_FOLDER NLLB_SEED_FOLDER | screen OUT [ARM ...] | confirm OUT CONTROL_ARM LEARNED_ARM
set -euo pipefail
here=$(realpath "$(dirname "$0")") out=${2-}
source "$here/../../multi30k.sh"
ARMS=(
    masks-{none,token,rare} masks-{reinforce,actor_critic}-{0.9,0.7,0.5}
    pretraining-{token,rare,reinforce-0.5} copies-{token,rare,reinforce-0.7}
)

recipe() {
    local use strategy number
    IFS=- read -r use strategy number <<< "$1"
    printf '%s\n' "description: $1" "extends: $here/base.yaml" "translate: {average-last: 1}" train: "  mask-strategy: $strategy"
    case $use in
    pretraining) echo "  pretrain-updates: 400" ;;
    copies) printf '  %s\n' "user-dir: $here/chosen_copies" "mask-rate: 0.2" "policy-credit: token" ;;
    esac
    case $strategy:$number in
    *:) ;;
    reinforce:* | actor_critic:*) echo "  policy-entropy: $number" ;;
    *) echo "  mask-rate: $number" ;;
    esac
}

# compare CORPUS STEP FLAGS ARM ...
compare() {
    local arm recipes=()
    mkdir -p "$out/recipes"
    for arm in "${@:4}"; do
        recipe "$arm" > "$out/recipes/$arm.yaml"
        recipes+=("$out/recipes/$arm.yaml")
    done
    adv-mask-mt compare "$out/$1" --out "$out/$2" $3 --recipes "${recipes[@]}"
    python "$here/learnt.py" $(find "$out/$2/runs" -maxdepth 1 -name '*-reinforce-*' -o -name '*-actor_critic-*' | sort)
}

prepare() {
    adv-mask-mt prepare -s "$2" -t "$3" --train "$4/train" --valid "$4/valid" --test "$4/test" --vocab-size 5000 --out "$out/$1"
}

case ${1-}:$# in
prepare:4)
    text=$(mktemp -d)
    trap 'rm -r "$text"' EXIT
    small_multi30k "$3/raw" "$text"
    prepare multi30k de en "$text"
    prepare friulian en fur "$4"
    ;;
screen:2) compare multi30k screen "--split valid --seeds 1 2" "${ARMS[@]}" ;;
screen:*) compare multi30k screen "--split valid --seeds 1 2" "${@:3}" ;;
confirm:4) for corpus in multi30k friulian; do compare $corpus confirm-$corpus "--seeds 3 4 5 6 7 8" "$3" "$4"; done ;;
*) sed -n 's/^# usage/usage/p' "$0" >&2; exit 2 ;;
esac
