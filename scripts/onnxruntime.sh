#!/usr/bin/env bash
# Puts the library from Microsoft's onnxruntime wheel into a folder, where syncview finds it.
#   onnxruntime.sh FOLDER
set -euo pipefail

version=1.32.0
folder=$1
# This file is written last, so it shows that the folder holds all of this version.
stamp_file=$folder/onnxruntime-$version
if [ -e "$stamp_file" ]; then
    exit 0
fi

echo "Fetching ONNX Runtime $version"
work_dir=$(mktemp -d)
trap 'rm -rf "$work_dir"' EXIT
# A virtual environment has pip even where the system's Python does not.
python3 -m venv "$work_dir/python"
"$work_dir/python/bin/pip" install --quiet --no-deps --no-compile --only-binary :all: \
    --target "$work_dir" "onnxruntime==$version"

mkdir -p "$folder"
# The library's name includes its version, so copying would not replace another version.
rm -f "$folder"/libonnxruntime* "$folder"/onnxruntime-*
cp "$work_dir"/onnxruntime/{capi/libonnxruntime*,LICENSE,Privacy.md,ThirdPartyNotices.txt} "$folder"
touch "$stamp_file"
