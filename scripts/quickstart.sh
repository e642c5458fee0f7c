#!/usr/bin/env bash
# Install into .venv, and run the demo in the current folder. Arguments go to `adv-mask-mt demo`.
set -euo pipefail
source "$(dirname "$0")/environment.sh"

install
adv-mask-mt demo "$@"
printf '\nTo use these commands, first run: source %q\n' "$venv/bin/activate"
