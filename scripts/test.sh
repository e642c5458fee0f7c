#!/usr/bin/env bash
# Install into .venv, then run ruff, mypy, import-linter and the tests. Arguments go to pytest.
# With --quick as the first argument, run only ruff and the unit tests.
set -euo pipefail
source "$(dirname "$0")/environment.sh"

install dev
[[ ! -d ${ADV_MASK_MT_TEST_DATA:-} ]] || ADV_MASK_MT_TEST_DATA=$(cd "$ADV_MASK_MT_TEST_DATA" && pwd)
[[ ! -d ${ADV_MASK_MT_RELEASED:-} ]] || ADV_MASK_MT_RELEASED=$(cd "$ADV_MASK_MT_RELEASED" && pwd)
cd "$root"
ruff check .
ruff format --check .
python -m compileall -q adv_mask_mt    # once: under PYTHONDONTWRITEBYTECODE, every command would do it again
pytest=(pytest --numprocesses auto --maxprocesses 4 --dist loadfile)
[[ ${1:-} != --quick ]] || exec "${pytest[@]}" -m "not system" "${@:2}"

# mypy uses one core, so the tests do not wait for it.
report=$(mktemp)
trap 'rm -f "$report"' EXIT
(mypy && lint-imports --no-cache --no-logo) &> "$report" &
status=0
"${pytest[@]}" "$@" || status=$?
wait $! || status=$?
cat "$report"
exit "$status"
