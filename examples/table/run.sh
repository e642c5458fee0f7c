#!/usr/bin/env bash
# Train and score the rows of the paper's table for one corpus. Each example's table.sh starts this with its own name.
set -euo pipefail

corpus=$1
all_rows=(convs2s transformer weighted evolved bert-fused amt)
[[ $corpus != wmt14 ]] || all_rows=(convs2s transformer weighted evolved bert-lm mask-predict mass bert-fused amt)
if [[ $# -lt 3 || $2 == -* || $3 == -* ]]; then
    echo "usage: examples/$corpus/table.sh DATA OUT [ROW ...] [--bert NAME] [--pretrain-updates N] [fairseq-train flags]" >&2
    echo "The rows are: ${all_rows[*]}. The same command resumes." >&2
    exit 2
fi
example=$(dirname "$0")/../$corpus data=$2 out=$3
shift 3

rows=()
while [[ $# -gt 0 && $1 != -* ]]; do
    [[ " ${all_rows[*]} " == *" $1 "* ]] || { echo "$1 is not a row. The rows are: ${all_rows[*]}" >&2; exit 2; }
    rows+=("$1")
    shift
done
[[ ${#rows[@]} -gt 0 ]] || rows=("${all_rows[@]}")

# IWSLT14 is prepared in lower case, and WMT14 keeps its case.
if [[ $corpus == iwslt14 ]]; then case=uncased; else case=cased; fi
if [[ -e $data/test.de-en.de.bin ]]; then bert=dbmdz/bert-base-german-$case; else bert=google-bert/bert-base-$case; fi
flags=() cpu= pretrain=
while [[ $# -gt 0 ]]; do
    case $1 in
        --bert) bert=${2:?--bert needs a name or a folder} && shift ;;
        --bert=*) bert=${1#*=} ;;
        --pretrain-updates) pretrain=${2:?--pretrain-updates needs a number} && shift ;;
        --pretrain-updates=*) pretrain=${1#*=} ;;
        --cpu) cpu=--cpu ;;
        *) flags+=("$1") ;;
    esac
    shift
done
[[ $pretrain != *[!0-9]* ]] || { echo "--pretrain-updates needs a whole number, not $pretrain" >&2; exit 2; }
if [[ $pretrain && $pretrain != *[1-9]* && " ${rows[*]} " =~ \ (bert-lm|mass)\  ]]; then
    echo "${BASH_REMATCH[1]} needs --pretrain-updates above 0" >&2
    exit 2
fi

train() {
    "$example/train.sh" "$data" "$out/$1" "${@:2}" $cpu ${flags[@]+"${flags[@]}"} >&2
}

baseline=$out/transformer/checkpoints/checkpoint_last.pt trained_baseline=
train_baseline() {
    [[ $trained_baseline ]] || train transformer --recipe "$corpus-plain"
    trained_baseline=yes
}

for row in "${rows[@]}"; do
    echo "== $row" >&2
    case $row in
        transformer) train_baseline ;;
        amt) train amt ${pretrain:+--pretrain-updates "$pretrain"} ;;
        bert-lm | mass)
            recipe=$example/recipes/$row.yaml
            if [[ $pretrain ]]; then # only a recipe can set the length of an earlier stage
                mkdir -p "$out"
                sed "s/max-update: .*/max-update: $pretrain/" "$recipe" > "$out/$row.yaml"
                recipe=$out/$row.yaml
            fi
            train "$row" --recipe "$recipe"
            ;;
        bert-fused)
            train_baseline
            train "$row" --recipe "$example/recipes/$row.yaml" --bert "$bert" --finetune-from-model "$baseline"
            ;;
        *) train "$row" --recipe "$example/recipes/$row.yaml" ;;
    esac
    scores=$out/$row/scores.txt
    if [[ ! $scores -nt $out/$row/checkpoints/checkpoint_last.pt ]]; then
        "$example/evaluate.sh" "$data" "$out/$row" $cpu > "$scores.partial"
        mv "$scores.partial" "$scores"
    fi
done

# The first BLEU under the heading that matches $2, in the report $1 of evaluate.sh.
bleu() {
    sed -n "/^==.*$2/{n;s/.*BLEU = \([^ ]*\).*/\1/p;}" "$1"
}

{
    echo "| Row | BLEU, as in the literature | sacreBLEU |"
    echo "|---|---|---|"
    for row in "${all_rows[@]}"; do
        scores=$out/$row/scores.txt
        [[ ! -e $scores ]] || echo "| $row | $(bleu "$scores" literature) | $(bleu "$scores" sacreBLEU) |"
    done
} | tee "$out/table.md"
