#!/usr/bin/env bash
# The corpora of PROTOCOL.md, as OUT/multi30k, OUT/friulian and OUT/screening.
# usage: prepare.sh OUT MULTI30K_FOLDER NLLB_SEED_FOLDER
set -euo pipefail
[[ $# -eq 3 ]] || { sed -n 's/^# usage/usage/p' "$0" >&2; exit 2; }
source "$(dirname "$0")/../../multi30k.sh"
out=$1 text=$(mktemp -d)
trap 'rm -r "$text"' EXIT

prepare() {
    adv-mask-mt prepare -s "$2" -t "$3" --train "$4/train" --valid "$4/valid" --test "$4/test" --vocab-size "$5" --out "$out/$1"
}

small_multi30k "$2/raw" "$text"
prepare multi30k de en "$text" 5000
prepare friulian en fur "$3" 5000
for side in de en; do
    head -n 2000 "$text/train.$side" > "$text/part" && mv "$text/part" "$text/train.$side"
done
prepare screening de en "$text" 3000
