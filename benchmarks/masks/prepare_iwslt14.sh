#!/usr/bin/env bash
# IWSLT14 German-English from a tokenised part of its training text, with the standard test set and 4,000 merges.
# Usage: benchmarks/masks/prepare_iwslt14.sh IWSLT14_FOLDER DATA    (the folder holds orig/*.xml and train_subset/)
set -euo pipefail
iwslt14=$1 data=$2

raw=$(mktemp -d)
trap 'rm -rf "$raw"' EXIT
cp "$iwslt14"/orig/*.xml "$raw"
for lang in de en; do # prepare takes ordinary text
    sacremoses -q -l "$lang" detokenize < "$iwslt14/train_subset/train.$lang" > "$raw/train.tags.de-en.$lang"
done
adv-mask-mt prepare iwslt14 --from "$raw" --vocab-size 4000 --out "$data"
