#!/usr/bin/env bash
# Run the tests that need NVIDIA GPUs: one for fp16, resuming and the fast paths, and two for NCCL.
set -euo pipefail
source "$(dirname "$0")/environment.sh"

install dev
cd "$root"
python -c 'import sys, torch; sys.exit(not torch.cuda.is_available())' ||
    fail "torch sees no GPU, so every one of these tests would be skipped."
pytest -m cuda "$@"
