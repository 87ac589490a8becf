#!/usr/bin/env bash
# Makes a Python environment in DIR, with PyTorch and torchvision for the CPU and these packages
# from PyPI. It is kept until the packages change. Needs micromamba, since PyPI's PyTorch brings
# gigabytes of CUDA with it.
#   torch-env.sh DIR PACKAGE...
set -euo pipefail

environment=$(realpath --canonicalize-missing "$1")
packages=("${@:2}")
base=$(dirname "$environment")/torch-base
mkdir -p "$(dirname "$environment")"

# Tests that run side by side share the base.
exec 9>"$base.lock"
flock 9

if [ ! -e "$base/complete" ]; then
    command -v micromamba >/dev/null || { echo "This needs micromamba, the conda installer." >&2; exit 1; }
    rm -rf "$base"
    micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$base" \
        python=3.12 'pytorch=*=cpu_generic*' 'torchvision=*=cpu*'
    touch "$base/complete"
fi

if ! cmp --quiet "$environment/packages" <(echo "${packages[*]}"); then
    "$base/bin/python" -m venv --clear --system-site-packages "$environment"
    "$environment/bin/pip" install --quiet --no-compile --only-binary :all: "${packages[@]}"
    echo "${packages[*]}" >"$environment/packages"
fi
