#!/usr/bin/env bash
# Further training on one core: ten minutes and ten more against twenty, and fine-tuning on a few pairs of another domain.
# usage: further.sh CORPORA OUT [PART...], where CORPORA is the folder of public data that docs/development.md describes
# The parts are ten, which the others need, twenty, more, from_run, from_export and scores. By default all of them run.
set -euo pipefail
source "$(dirname "$0")/multi30k.sh"
[[ $# -ge 2 ]] || { sed -n 's/^# usage/usage/p' "$0" >&2; exit 2; }
corpora=$1 out=$2
export OMP_NUM_THREADS=1

prepare() { adv-mask-mt prepare -s de -t en --train "$out/$1" --valid "$out/$2" --out "$out/$1-data"; }

texts() {
    small_multi30k "$corpora/multi30k/raw" "$out" 10000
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
}

ten() {
    mkdir "$out"
    texts
    prepare train valid
    adv-mask-mt train "$out/train-data" --out "$out/ten" --hours 0.167
    adv-mask-mt export "$out/ten" --out "$out/export"
}

twenty() { adv-mask-mt train "$out/train-data" --out "$out/twenty" --hours 0.333; }

more() {
    cp -Rp "$out/ten" "$out/more"
    adv-mask-mt train "$out/more" --hours 0.167
}

fine_tune() {
    for size in 50 200 2000; do
        [[ -d $out/tatoeba-$size-data ]] || prepare "tatoeba-$size" tatoeba-valid
        adv-mask-mt train "$out/tatoeba-$size-data" --from "$out/$1" --out "$out/$1-$size"
    done
}
from_run() { fine_tune ten; }
from_export() { fine_tune export; }

score() {
    [[ -d $out/$1 ]] || return 0
    for text in "${@:2}"; do
        adv-mask-mt translate "$out/$1" --no-split --input "$out/$text.de" > "$out/$1.$text.en"
        echo "$1, $text:"
        adv-mask-mt score --hyp "$out/$1.$text.en" --ref "$out/$text.en"
    done
}

scores() {
    for model in ten {ten,export}-{50,200,2000}; do score "$model" test tatoeba-test; done
    for model in more twenty; do score "$model" test; done
}

shift 2
for part in ${*:-ten twenty more from_run from_export scores}; do
    case $part in
        ten | twenty | more | from_run | from_export | scores) "$part" ;;
        *) echo "$0 has no part $part" >&2; exit 2 ;;
    esac
done
