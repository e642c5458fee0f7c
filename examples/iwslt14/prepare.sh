#!/usr/bin/env bash
# Download and prepare IWSLT14. `-s en -t de` gives the other direction, and `--from PATH` uses local files.
set -euo pipefail
[[ $# -ge 1 && $1 != -* ]] || { echo "usage: $0 DATA [prepare flags]" >&2; exit 2; }
PATH=$PATH:$(dirname "$0")/../../.venv/bin

exec adv-mask-mt prepare iwslt14 --out "$1" "${@:2}"
