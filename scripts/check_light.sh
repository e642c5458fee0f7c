#!/usr/bin/env bash
# Build the light wheel, install it into a fresh environment, and time that and the first translated line.
#   scripts/check_light.sh EXPORT TEXT [EXPECTED]
# EXPORT comes from `export`. TEXT's translation must equal the file EXPECTED. PYTHON names the interpreter.
set -euo pipefail
source "$(dirname "$0")/environment.sh"

[[ $# == [23] ]] || fail "usage: $0 EXPORT TEXT [EXPECTED]"
python=$(find_python) || exit
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH
"$python" -m venv "$scratch/venv"
bin=$scratch/venv/bin
"$bin/python" -m pip install --quiet --upgrade pip
"$bin/pip" wheel --quiet --no-deps --wheel-dir "$scratch" "$root/light"

TIMEFORMAT='Installed in %1R s (CPU: %1U + %1S s)'
time "$bin/pip" install --quiet --no-cache-dir --only-binary :all: "$scratch"/*.whl
TIMEFORMAT='Translated the first line in %2R s (CPU: %2U + %2S s)'
time head -n 1 "$2" | "$bin/adv-mask-mt" translate "$1"
[[ $# == 2 ]] || "$bin/adv-mask-mt" translate "$1" --input "$2" | diff - "$3"
echo "Passed on $("$bin/python" --version)"
