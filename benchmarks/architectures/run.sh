#!/usr/bin/env bash
# Train and score the rows of the table of architectures in docs/results.md, each on one thread. The same command resumes.
set -euo pipefail
source "$(dirname "$0")/../multi30k.sh"
[[ $# -ge 3 && $3 =~ ^(valid|test)$ ]] || { echo "usage: $0 MULTI30K_RAW OUT valid|test [ROW ...]" >&2; exit 2; }
recipes=$(realpath "$(dirname "$0")/recipes") raw=$(realpath "$1") split=$3 rows=("${@:4}")
[[ ${#rows[@]} -gt 0 ]] || rows=(plain-twice weighted evolved fused weighted-masks evolved-masks fused-masks)
export OMP_NUM_THREADS=1
mkdir -p "$2"
cd "$2"

if [[ ! -e data ]]; then
    small_multi30k "$raw" .
    adv-mask-mt prepare -s en -t de --train train --valid valid --test test --vocab-size 3000 --out data >&2
fi

score() {
    local output=$1/$split.last.de
    [[ -e $output ]] ||
        adv-mask-mt translate "$1/checkpoints/checkpoint_last.pt" --no-split --input "$split.en" --output "$output"
    echo "${1#runs/}: $(adv-mask-mt score --hyp "$output" --ref "$split.de" | grep -oE '^(BLEU|chrF2) = [0-9.]+' | xargs)"
}

for row in "${rows[@]}"; do
    recipe=$recipes/$row.yaml flags=(--validate-interval 5 --save-interval 5)
    [[ -e $recipe ]] || recipe=$row
    [[ $row != fused* ]] || flags+=(--bert-cache "$PWD/cache")
    if [[ ! -e runs/$row/trained ]]; then
        time adv-mask-mt train data --out "runs/$row" --recipe "$recipe" "${flags[@]}" >&2
        touch "runs/$row/trained"
    fi
    [[ $row != fused* ]] || score "runs/$row/stages/plain"    # the rows of the standard Transformer
    score "runs/$row"
done
