#!/usr/bin/env bash
# Train and score methods on 5,000 Multi30k pairs. docs/results.md lists them. The same command resumes.
# usage: run.sh MULTI30K_FOLDER OUT SPLIT METHOD ...
set -euo pipefail
source "$(dirname "$0")/../multi30k.sh"
[[ $# -ge 4 ]] || { sed -n 's/^# usage/usage/p' "$0" >&2; exit 2; }
multi30k=$1 out=$2 split=$3 last=checkpoints/checkpoint_last.pt

prepare() {
    [[ -d $out/$1 ]] || adv-mask-mt prepare -s de -t en --out "$out/$1" "${@:2}" \
        --train "$out/train" --valid "$out/valid" --test "$out/test"
}

# One thread, so that two methods can run side by side.
short() { OMP_NUM_THREADS=1 adv-mask-mt train "$out/mono-data" --hours "$@"; }

mkdir -p "$out"
[[ -d $out/mono-data ]] || small_multi30k "$multi30k/raw" "$out"
prepare pairs-data
prepare mono-data --mono-source "$multi30k/mono/descriptions.de.xz" --mono-target "$multi30k/mono/descriptions.en.xz"

for method in "${@:4}"; do
    run=$out/$method
    case $method in
    auto-pairs | auto-mono) adv-mask-mt train "$out/${method#auto-}-data" --out "$run" --hours 1 ;;
    subword-dropout) short 0.2 --out "$run" --recipe fast --subword-dropout 0.1 ;;
    *) short 0.2 --out "$run" --recipe "$method" ;;
    esac
    adv-mask-mt translate "$run/$last" --no-split --input "$out/$split.de" > "$run/$split.en"
    echo "$method, $split:"
    adv-mask-mt score --hyp "$run/$split.en" --ref "$out/$split.en"
done
