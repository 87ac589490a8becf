#!/usr/bin/env bash
# Builds and tests against conda-forge's FFmpeg and GStreamer instead of the system's. Needs micromamba.
#   [FFMPEG=9] [GSTREAMER=1.28] newest.sh TARGET_DIR [arguments of cargo nextest run]
set -euo pipefail

target=$(realpath "$1")
shift
command -v micromamba >/dev/null || { echo "This needs micromamba, the conda installer." >&2; exit 1; }
work=$target/newest
ffmpeg=$work/ffmpeg-${FFMPEG:=9}
gstreamer=$work/gstreamer-${GSTREAMER:=1.28}

fetch() { [ -d "$1/bin" ] || micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$@"; }
# They are kept apart because gst-libav is tied to an older FFmpeg.
fetch "$ffmpeg" "ffmpeg=$FFMPEG=gpl*"
fetch "$gstreamer" {gstreamer,gst-libav,gst-plugins-{base,good,bad}}"=$GSTREAMER" zlib expat
# The system's ALSA is the one that has the plugin for PulseAudio. No folder is named for it, since the linker would
# find another FFmpeg there.
rm -f {"$ffmpeg","$gstreamer"}/lib/{libasound.so*,pkgconfig/alsa.pc}
printf 'Name: alsa\nDescription: ALSA\nVersion: 1.2\nLibs: -lasound\n' >"$gstreamer/lib/pkgconfig/alsa.pc"
mkdir -p "$work/bin"
ln -sf "$ffmpeg"/bin/ff{mpeg,probe} "$gstreamer"/bin/gst-{launch,inspect}-1.0 "$work/bin"
ln -sf "$target/venv" "$target/lib" "$work"

# The libraries are found by a run path, so that the system's programs, which the tests use too, keep their own.
export RUSTFLAGS="-C link-arg=-Wl,-rpath,$gstreamer/lib:$ffmpeg/lib"
export RUSTDOCFLAGS="$RUSTFLAGS"
export CARGO_TARGET_DIR="$work" PATH="$work/bin:$PATH"
export FFMPEG_DIR="$ffmpeg" PKG_CONFIG_PATH="$gstreamer/lib/pkgconfig"
# This FFmpeg is built without SRT.
cargo nextest run --workspace --locked --filterset 'not test(over_srt)' "$@"
cargo test --locked --doc
libraries=$(ldd "$work/debug/syncview")
grep "$ffmpeg/lib/libavcodec" <<<"$libraries" >/dev/null || { echo "Another FFmpeg was linked: $libraries" >&2; exit 1; }
ffmpeg -version | sed -n 1p
gst-launch-1.0 --version | sed -n 1p
