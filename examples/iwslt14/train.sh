#!/usr/bin/env bash
# Train with learned masks, or resume. `--recipe iwslt14-plain` trains the baseline.
set -euo pipefail
[[ $# -ge 2 && $1 != -* ]] || { echo "usage: $0 DATA RUN [fairseq-train flags]" >&2; exit 2; }
PATH=$PATH:$(dirname "$0")/../../.venv/bin

exec adv-mask-mt train "$1" --recipe iwslt14 --out "$2" "${@:3}"
