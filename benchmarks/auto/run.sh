#!/usr/bin/env bash
# Repeat rows of search.tsv, each on one thread. Rows count from 1, below the header. The same command resumes.
# usage: run.sh CHREN_PARALLEL_FOLDER MULTI30K_RAW OUT ROW ...
set -euo pipefail
source "$(dirname "$0")/../multi30k.sh"
[[ $# -ge 4 ]] || { sed -n 's/^# usage/usage/p' "$0" >&2; exit 2; }
chren=$1 multi30k=$2 out=$3
export OMP_NUM_THREADS=1

mkdir -p "$out"
small_multi30k "$multi30k" "$out"

for row in "${@:4}"; do
    IFS=$'\t' read -r data _ _ _ _ flags < <(sed -n "$((row + 1))p" "$(dirname "$0")/search.tsv")
    case $data in
    chren-*) source=chr text=(--train "$chren/train" --valid "$chren/dev") ;;
    *) source=de text=(--train "$out/train" --valid "$out/valid") ;;
    esac
    [[ -d $out/$data ]] || adv-mask-mt prepare -s $source -t en "${text[@]}" --vocab-size "${data#*-}" --out "$out/$data"
    read -ra flags <<< "--warmup-updates 96 --validate-interval 1000000 --save-interval 1000000 $flags"
    adv-mask-mt train "$out/$data" --out "$out/$row" --recipe fast "${flags[@]}"
    adv-mask-mt translate "$out/$row" --no-split --input "$out/$data/text/valid.$source" > "$out/$row/valid.en"
    adv-mask-mt score --hyp "$out/$row/valid.en" --ref "$out/$data/text/valid.en"
done
