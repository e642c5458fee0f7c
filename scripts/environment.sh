# Sourced by the other scripts. Makes .venv in the checkout, installs the package into it, and puts it on PATH.
# PYTHON names the interpreter to use. TORCH is the requirement that installs torch, where .venv has none yet.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

fail() {
    echo "error: $*" >&2
    exit 2
}

find_python() {
    local candidates=(python3 python3.13 python3.12 python3.11 python3.10 python) candidate
    [[ -z ${PYTHON:-} ]] || candidates=("$PYTHON")
    for candidate in "${candidates[@]}"; do
        if "$candidate" -c 'import sys; sys.exit(not (3, 10) <= sys.version_info < (3, 14))' 2> /dev/null; then
            echo "$candidate"
            return
        fi
    done
    fail "found no Python from 3.10 to 3.13 (tried: ${candidates[*]})." \
        "Install one, and name it in PYTHON if it is not on PATH."
}

check_build_tools() {
    local compiler=${CXX:-c++}
    command -v "${compiler%% *}" > /dev/null ||
        fail "fairseq builds from source, and the C++ compiler '$compiler' is missing." \
            "Install g++ (Debian, Ubuntu: apt install build-essential; macOS: xcode-select --install)."
    "$1" -c 'import os, sys, sysconfig; sys.exit(not os.path.exists(sysconfig.get_path("include") + "/Python.h"))' ||
        fail "fairseq builds from source, and Python's headers are missing (Debian, Ubuntu: apt install python3-dev)."
}

# install [EXTRA]: does nothing if this checkout's requirements are already installed.
install() {
    local python=$venv/bin/python stamp=$venv/installed-${1:-base} wanted
    wanted=$(echo "$root ${TORCH:-}" | cat - "$root/pyproject.toml" "$root/setup.py" | cksum)
    if [[ ! -f $stamp || $(< "$stamp") != "$wanted" ]]; then
        if ! "$python" -m pip --version &> /dev/null; then
            local base
            base=$(find_python) || exit
            check_build_tools "$base"
            "$base" -m venv "$venv" || fail "could not make $venv (Debian, Ubuntu: apt install python3-venv)."
        fi
        "$python" -m pip show fairseq &> /dev/null || check_build_tools "$python"
        echo "Installing into $venv. The first time takes a few minutes, most of them to compile fairseq."
        "$python" -m pip install --quiet uv
        # torch comes through pip, whose settings may name a build for this machine. uv does not read them.
        if [[ -n ${TORCH:-} ]] || ! "$python" -m pip show torch &> /dev/null; then
            "$python" -m pip install --quiet "${TORCH:-torch==2.13.0}"
        fi
        # From the checkout, so that uv compiles the bytecode, as pyproject.toml asks.
        (cd "$root" && "$python" scripts/install.py --editable ".${1:+[$1]}")
        echo "$wanted" > "$stamp"
    fi
    export PATH=$venv/bin:$PATH
}
