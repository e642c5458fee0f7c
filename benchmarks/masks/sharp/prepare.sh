#!/usr/bin/env bash
# The two corpora of PROTOCOL.md, as OUT/multi30k and OUT/friulian.
# usage: prepare.sh OUT MULTI30K_FOLDER NLLB_SEED_FOLDER
set -euo pipefail
[[ $# -eq 3 ]] || { sed -n 's/^# usage/usage/p' "$0" >&2; exit 2; }
source "$(dirname "$0")/../../multi30k.sh"
out=$1 text=$(mktemp -d)
trap 'rm -r "$text"' EXIT

prepare() {
    adv-mask-mt prepare -s "$2" -t "$3" --train "$4/train" --valid "$4/valid" --test "$4/test" --vocab-size 5000 --out "$out/$1"
}

small_multi30k "$2/raw" "$text"
prepare multi30k de en "$text"
prepare friulian en fur "$3"
