#!/usr/bin/env bash
# Makes a Python environment in DIR, with PyTorch and torchvision for the CPU and these packages
# from PyPI. It is kept until the packages change. Needs micromamba, since PyPI's PyTorch brings
# gigabytes of CUDA with it. A package `torch==VERSION` chooses the version of that PyTorch.
#   torch-env.sh DIR PACKAGE...
set -euo pipefail

environment=$(realpath --canonicalize-missing "$1")
packages=("${@:2}")
version=
for package in "${packages[@]}"; do
    if [[ $package == torch==* ]]; then version=${package#torch==}; fi
done
base=$(dirname "$environment")/torch-base$version
mkdir -p "$(dirname "$environment")"

# Tests that run side by side share the base.
exec 9>"$base.lock"
flock 9

if [ ! -e "$base/complete" ]; then
    command -v micromamba >/dev/null || { echo "This needs micromamba, the conda installer." >&2; exit 1; }
    rm -rf "$base"
    micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$base" \
        python=3.12 "pytorch=${version:-*}=cpu_generic*" 'torchvision=*=cpu*'
    touch "$base/complete"
fi

if ! cmp --quiet "$environment/packages" <(echo "${packages[*]}"); then
    "$base/bin/python" -m venv --clear --system-site-packages "$environment"
    "$environment/bin/pip" install --quiet --no-compile --only-binary :all: "${packages[@]}"
    echo "${packages[*]}" >"$environment/packages"
fi
