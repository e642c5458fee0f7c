#!/usr/bin/env bash
# Install into .venv, then run ruff, mypy and the tests. Arguments go to pytest.
set -euo pipefail
source "$(dirname "$0")/environment.sh"

install dev
[[ ! -d ${ADV_MASK_MT_TEST_DATA:-} ]] || ADV_MASK_MT_TEST_DATA=$(cd "$ADV_MASK_MT_TEST_DATA" && pwd)
[[ ! -d ${ADV_MASK_MT_RELEASED:-} ]] || ADV_MASK_MT_RELEASED=$(cd "$ADV_MASK_MT_RELEASED" && pwd)
cd "$root"
ruff check .
ruff format --check .
mypy
lint-imports --no-cache
pytest --numprocesses auto --maxprocesses 4 --dist loadfile "$@"
