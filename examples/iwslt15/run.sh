#!/usr/bin/env bash
# From the files of IWSLT15 English-Vietnamese to tokenised BLEU. The same command resumes.
# usage: run.sh FOLDER SOURCE TARGET OUT tst2012|tst2013 [flags of `adv-mask-mt train`]
set -euo pipefail
[[ $# -ge 5 && $5 == tst201[23] ]] || { sed -n 's/^# usage/usage/p' "$0" >&2; exit 2; }
folder=$1 source=$2 target=$3 out=$4 set=$5

[[ -d $out/data ]] || adv-mask-mt prepare -s "$source" -t "$target" --out "$out/data" \
    --train "$folder/train" --valid "$folder/tst2012" --test "$folder/tst2013"
adv-mask-mt train "$out/data" --out "$out" "${@:6}"

echo "$set:"
# The patterns let the files be compressed. They are already tokenised, so the model writes tokenised text.
adv-mask-mt translate "$out" --tokenized --input "$folder/$set.$source"* > "$out/$set.$target"
adv-mask-mt score --hyp "$out/$set.$target" --ref "$folder/$set.$target"* --source "$folder/$set.$source"* --tokenize none
