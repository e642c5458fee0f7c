#!/usr/bin/env bash
# From the ChrEn corpus's own files to its test scores. The same command resumes.
# usage: run.sh PARALLEL_FOLDER MONOLINGUAL_FILE SOURCE TARGET OUT [flags of `adv-mask-mt train`]
set -euo pipefail
[[ $# -ge 5 ]] || { sed -n 's/^# usage/usage/p' "$0" >&2; exit 2; }
parallel=$1 monolingual=$2 source=$3 target=$4 out=$5

[[ -d $out/data ]] || adv-mask-mt prepare -s "$source" -t "$target" --out "$out/data" \
    --train "$parallel/train" --valid "$parallel/dev" --test "$parallel/test" --mono-target "$monolingual"
adv-mask-mt train "$out/data" --out "$out" "${@:6}"

for set in test out_test; do
    echo "$set:"
    # The patterns let the files be compressed. A line is one unit, as the makers scored it.
    adv-mask-mt translate "$out" --no-split --input "$parallel/$set.$source"* > "$out/$set.$target"
    adv-mask-mt score --hyp "$out/$set.$target" --ref "$parallel/$set.$target"* --source "$parallel/$set.$source"*
done
