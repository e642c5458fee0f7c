#!/usr/bin/env bash
# Further training on one core: ten minutes and ten more against twenty, and fine-tuning on a few pairs of another domain.
# usage: further.sh CORPORA OUT, where CORPORA is the folder of public data that docs/development.md describes
set -euo pipefail
source "$(dirname "$0")/multi30k.sh"
[[ $# -eq 2 ]] || { sed -n 's/^# usage/usage/p' "$0" >&2; exit 2; }
corpora=$1 out=$2
export OMP_NUM_THREADS=1

prepare() { adv-mask-mt prepare -s de -t en --train "$out/$1" --valid "$out/$2" --out "$out/$1-data"; }

score() {
    for text in "${@:2}"; do
        adv-mask-mt translate "$out/$1" --no-split --input "$out/$text.de" > "$out/$1.$text.en"
        echo "$1, $text:"
        adv-mask-mt score --hyp "$out/$1.$text.en" --ref "$out/$text.en"
    done
}

mkdir "$out"
small_multi30k "$corpora/multi30k/raw" "$out" 10000
for lang in de en; do
    europarl=$corpora/wmt14/europarl20k.$lang
    awk 'NR % 100 == 0' "$europarl" > "$out/europarl-valid.$lang"
    awk 'NR % 40 == 1' "$europarl" > "$out/europarl-test.$lang"
    for size in 50 200; do
        awk -v size=$size 'NR % 10 == 3 && NR < 10 * size' "$europarl" > "$out/europarl-$size.$lang"
    done
done
python - "$corpora/tatoeba/deu-eng.zip" "$out" <<'PYTHON'
import random, sys, zipfile
from pathlib import Path

rows = [line.split("\t") for line in zipfile.ZipFile(sys.argv[1]).read("deu.txt").decode().splitlines()]
random.Random(1).shuffle(rows)
seen, pairs = set(), []
for english, german, *_ in rows:  # a sentence may have several translations
    if seen.isdisjoint((english, german)):
        seen |= {english, german}
        pairs.append({"de": german, "en": english})
parts = {"valid": pairs[:300], "test": pairs[300:1300]} | {size: pairs[2000:][:size] for size in (50, 200, 2000)}
for name, part in parts.items():
    for language in ("de", "en"):
        Path(sys.argv[2], f"tatoeba-{name}.{language}").write_bytes("".join(f"{p[language]}\n" for p in part).encode())
PYTHON

prepare train valid
adv-mask-mt train "$out/train-data" --out "$out/twenty" --hours 0.333
adv-mask-mt train "$out/train-data" --out "$out/ten" --hours 0.167
adv-mask-mt export "$out/ten" --out "$out/export"
score ten test tatoeba-test europarl-test

for pairs in tatoeba-{50,200,2000} europarl-{50,200}; do
    prepare "$pairs" "${pairs%-*}-valid"
    for model in ten export; do
        adv-mask-mt train "$out/$pairs-data" --from "$out/$model" --out "$out/$model-$pairs"
        score "$model-$pairs" test "${pairs%-*}-test"
    done
done

adv-mask-mt train "$out/ten" --hours 0.167
score ten test
score twenty test
