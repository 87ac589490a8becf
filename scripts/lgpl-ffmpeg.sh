#!/usr/bin/env bash
# Builds a part of FFmpeg, under the LGPL, into FOLDER/lib. The source is that of the system's own
# package, so a program built against the system's FFmpeg runs on this one. It has NVDEC, and the
# components that the options, which are those of FFmpeg's configure, enable.
#   lgpl-ffmpeg.sh FOLDER OPTION...
set -euo pipefail

options=(
    --enable-shared --disable-static --disable-debug
    --disable-programs --disable-doc
    --disable-autodetect --disable-everything
    --enable-ffnvcodec --enable-cuda --enable-nvdec
    "${@:2}"
)
folder=$(realpath -m "$1")
version=$(dpkg-query -W -f '${source:Version}' libavcodec-dev)

# The LGPL asks that users can get the source. This file is written last, so it also shows that the
# folder holds all of this very build.
notice_file=$folder/licences/SOURCE
notice="These libraries are built from the source package ffmpeg $version of $(
    . /etc/os-release && echo "$PRETTY_NAME"
),
unchanged. \`apt-get source ffmpeg=$version\` fetches it. They were configured with:
${options[*]}"
if [ -e "$notice_file" ] && [ "$(cat "$notice_file")" = "$notice" ]; then
    exit 0
fi

work_dir=$(mktemp -d)
trap 'rm -rf "$work_dir"' EXIT

# quietly COMMAND...: shows the end of what the command printed only if it fails.
quietly() {
    "$@" >"$work_dir/log" 2>&1 || {
        tail -n 30 "$work_dir/log" >&2
        return 1
    }
}

# The source is asked of the archives that offer the binary package. apt gets lists of its own for
# that, so the system's stay as they are.
fetch_source() {
    mkdir -p lists/partial cache no-parts
    # A line is like "libavcodec-dev | VERSION | URL bookworm/main amd64 Packages".
    apt-cache madison libavcodec-dev |
        awk '$NF == "Packages" { sub("/", " ", $6); print "deb-src", $5, $6 }' |
        sort -u >sources.list
    local apt=(
        apt-get -o "Dir::Etc::SourceList=$PWD/sources.list" -o "Dir::Etc::SourceParts=$PWD/no-parts"
        -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/cache"
    )
    if ! { quietly "${apt[@]}" update && quietly "${apt[@]}" source "ffmpeg=$version"; }; then
        echo "The source of FFmpeg $version cannot be fetched. Archives keep only current" \
            "versions, so run \`apt-get update\`, upgrade libavcodec-dev, and try again." >&2
        return 1
    fi
}

echo "Building FFmpeg $version, which takes a few minutes"
cd "$work_dir"
fetch_source
cd ffmpeg-*/
quietly ./configure "${options[@]}"
quietly make -j "$(nproc)"

rm -rf "$folder"/{lib,licences}
quietly make install-libs LIBDIR="$folder/lib" SHLIBDIR="$folder/lib"
install -D -m 644 -t "$folder/licences" COPYING.LGPLv2.1 LICENSE.md
# NVIDIA's headers are compiled in.
install -m 644 /usr/share/doc/libffmpeg-nvenc-dev/copyright "$folder/licences/nv-codec-headers"
echo "$notice" >"$notice_file"
