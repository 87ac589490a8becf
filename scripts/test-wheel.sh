#!/usr/bin/env bash
# Tests the wheel in two fresh environments: alone, and beside PyTorch and other packages that have
# an FFmpeg. Needs micromamba, since PyPI's PyTorch brings gigabytes of CUDA with it.
#   test-wheel.sh TARGET_DIR
set -euo pipefail

target_dir=$(realpath "$1")
cd "$(dirname "$0")/.."
command -v micromamba >/dev/null || { echo "This needs micromamba, the conda installer." >&2; exit 1; }
peers=$target_dir/wheel-parts/peers
tests=plugins/python/tests

work_dir=$(mktemp -d)
trap 'rm -rf "$work_dir"' EXIT
export PYTHONDONTWRITEBYTECODE=1

# install_into ENVIRONMENT PIP_ARGUMENT...: the wheel, pytest and these.
install_into() {
    "$1/bin/pip" install --quiet --no-compile --only-binary :all: --constraint <(grep -E '^(pytest|mcap)=' scripts/requirements.txt) \
        "$target_dir"/wheels/syncview-*.whl pytest "${@:2}"
}

# test_in ENVIRONMENT PYTEST_ARGUMENT...
test_in() {
    PATH=$1/bin:$PATH SYNCVIEW_PROGRAM=syncview \
        "$1/bin/pytest" -q --tb=short -p no:cacheprovider --basetemp "$work_dir/tmp" "${@:2}"
}

alone=$work_dir/alone
python3 -m venv "$alone"
# The tests write their MCAP files with this.
install_into "$alone" mcap
# The Rust tests build this stand-in for NVIDIA's driver.
stand_in=$target_dir/tmp/stand-in
# What is left out is slow, or is run below.
LD_LIBRARY_PATH=$stand_in test_in "$alone" "$tests" --ignore="$tests"/test_{memory,ray,cuda,peers,torch}.py
# This has a process of its own, since it chooses the devices before the driver is loaded.
LD_LIBRARY_PATH=$stand_in test_in "$alone" "$tests/test_cuda.py"

[ -d "$peers/bin" ] || micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$peers" \
    python=3.12 'pytorch=*=cpu_generic*' torchcodec
beside=$work_dir/beside
"$peers/bin/python" -m venv --system-site-packages "$beside"
# PyPI's builds of these each carry an FFmpeg, and torchcodec uses conda-forge's.
install_into "$beside" --ignore-installed av opencv-python-headless
test_in "$beside" "$tests"/test_{peers,torch}.py
