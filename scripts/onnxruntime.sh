#!/usr/bin/env bash
# Puts the library from Microsoft's onnxruntime wheel into a folder, where syncview finds it.
#   onnxruntime.sh FOLDER
set -euo pipefail

version=1.32.0
folder=$1
[ ! -e "$folder/onnxruntime-$version" ] || exit 0

echo "Fetching ONNX Runtime $version"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python3 -m venv "$work/python"
"$work/python/bin/pip" install --quiet --no-deps --no-compile --only-binary :all: --target "$work" "onnxruntime==$version"
mkdir -p "$folder"
rm -f "$folder"/libonnxruntime* "$folder"/onnxruntime-*
cp "$work"/onnxruntime/{capi/libonnxruntime*,LICENSE,Privacy.md,ThirdPartyNotices.txt} "$folder"
touch "$folder/onnxruntime-$version"
