#!/usr/bin/env bash
# Download and prepare WMT14. `-s de -t en` gives the other direction, and `--from PATH` uses local files.
set -euo pipefail
[[ $# -ge 1 && $1 != -* ]] || { echo "usage: $0 DATA [prepare flags]" >&2; exit 2; }
PATH=$PATH:$(dirname "$0")/../../.venv/bin

exec adv-mask-mt prepare wmt14 --out "$1" "${@:2}"
