#!/usr/bin/env bash
# Build the wheels that a machine with no network needs. See docs/install.md.
#   scripts/offline_wheels.sh FOLDER [INSTALLED]
# INSTALLED is that machine's `pip list --format freeze`. What it lists is left out, if its version will do.
# PYTHON names a Python of that machine's version, and EXTRAS the extras, such as causal,serve.
set -euo pipefail
source "$(dirname "$0")/environment.sh"

[[ $# == [12] ]] || fail "usage: $0 FOLDER [INSTALLED]"
[[ ! -e $1 ]] || fail "$1 exists already. Name a new folder."
[[ $# == 1 || -f $2 ]] || fail "$2: no such file"
python=$(find_python) || exit
check_build_tools "$python"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$python" -m venv "$scratch/venv"
PATH=$scratch/venv/bin:$PATH
python -m pip install --quiet 'pip<24.1' 'uv<0.14' wheel    # later ones reject omegaconf's metadata

# uv keeps the versions that its output file already holds wherever it can, so the file starts as the installed ones.
sed -E 's/\+.*//; s/[_.]([^=]*==)/-\1/; s/_/-/g' "${2:-/dev/null}" | tr '[:upper:]' '[:lower:]' | grep == |
    grep -v ^fairseq== > "$scratch/installed.txt" || true    # the GPU check needs fairseq's commands beside ours
cp "$scratch/installed.txt" "$scratch/needed.txt"
printf '%s\n' torch torchaudio > "$scratch/never.txt"
echo "$root${EXTRAS:+[$EXTRAS]}" | python -m uv pip compile - --quiet --no-header --no-annotate \
    --excludes "$scratch/never.txt" --no-emit-package adv_mask_mt --output-file "$scratch/needed.txt"
grep -vxFf "$scratch/installed.txt" "$scratch/needed.txt" > "$scratch/missing.txt" || true
python -m pip wheel --quiet --no-deps --wheel-dir "$scratch/wheels" --requirement "$scratch/missing.txt"
python -m uv build --quiet --out-dir "$scratch/ours" "$root"    # by way of an sdist, which leaves stale files out
mv "$scratch"/ours/*.whl "$scratch/wheels"

# With their metadata corrected, any pip installs the folder. fairseq's examples are three quarters of its wheel.
for wheel in "$scratch"/wheels/{fairseq,omegaconf}-*.whl; do
    [[ -f $wheel ]] || continue
    unpacked=$(mktemp -d -p "$scratch")
    python -m wheel unpack --dest "$unpacked" "$wheel" > /dev/null
    rm -rf "$wheel" "$unpacked"/*/fairseq/examples
    PYTHONPATH=$root/scripts python -c 'import install, pathlib, sys; install.correct_metadata(pathlib.Path(sys.argv[1]))' \
        "$unpacked"/*
    python -m wheel pack --dest-dir "$scratch/wheels" "$unpacked"/* > /dev/null
done

mkdir -p "$(dirname "$1")"
mv "$scratch/wheels" "$1"
printf 'Wrote %s (%s). On the other machine, run:\n  python -m pip install --no-index --find-links %q %q\n' \
    "$1" "$(du -sh "$1" | cut -f1)" "$1" "adv_mask_mt${EXTRAS:+[$EXTRAS]}"
