#!/usr/bin/env bash
# From NLLB-Seed's files to chrF++ on FLORES. The same command resumes.
# usage: run.sh SOURCE TARGET SEED_SOURCE SEED_TARGET FLORES_SOURCE FLORES_TARGET OUT [flags of `adv-mask-mt train`]
set -euo pipefail
[[ $# -ge 7 ]] || { sed -n 's/^# usage/usage/p' "$0" >&2; exit 2; }
source=$1 target=$2 seed_source=$3 seed_target=$4 flores_source=$5 flores_target=$6 out=$7

# Every 30th line of the file $1, in the language $2, is for validation, so that FLORES chooses nothing.
divide() {
    awk 'NR % 30 != 0' < "$1" > "$out/seed/train.$2"
    awk 'NR % 30 == 0' < "$1" > "$out/seed/valid.$2"
}

if [[ ! -d $out/data ]]; then
    mkdir -p "$out/seed"
    divide "$seed_source" "$source"
    divide "$seed_target" "$target"
    adv-mask-mt prepare -s "$source" -t "$target" --out "$out/data" \
        --train "$out/seed/train" --valid "$out/seed/valid" --test "$flores_source" "$flores_target"
fi
adv-mask-mt train "$out/data" --out "$out" "${@:8}"

echo "FLORES:"
adv-mask-mt translate "$out" --input "$flores_source" > "$out/flores.$target"
adv-mask-mt score --hyp "$out/flores.$target" --ref "$flores_target" --source "$flores_source" \
    --language "$target" --chrf-word-order 2
