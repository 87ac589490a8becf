#!/usr/bin/env bash
# Bundles a release build and the GPU check for a machine that has only NVIDIA's driver and glibc.
#   gpu-check.sh TARGET_DIR
set -euo pipefail

max_mib=60
target_dir=$(realpath "$1")
cd "$(dirname "$0")/.."
name=syncview-gpu-check
bundle=$target_dir/$name
# What is slow to make is kept here for the next time.
kept=$target_dir/gpu-check
# These are loaded at run time, so ldd does not see them: the Vulkan loader by syncview, and the
# others by NVIDIA's Vulkan driver, even with no display.
loaded_libraries=(libvulkan.so.1 libEGL.so.1 libX11.so.6 libXext.so.6)
ffmpeg_options=(
    --disable-avdevice --disable-network
    # libavfilter is built, since the program links to it, but the check needs none of its filters.
    # Software decoding gives only the expected pictures and is never timed, so it can be slow.
    --disable-x86asm
    --enable-decoder=h264,hevc --enable-parser=h264,hevc --enable-hwaccel=h264_nvdec,hevc_nvdec
    --enable-demuxer=mov,matroska --enable-protocol=file
)
# Whoever unpacks the bundle must be able to read it, whatever the builder's own mask is.
umask 022

# add_clip NAME SIZE SECONDS ENCODER_OPTION...
add_clip() {
    local name=$1 size=$2 seconds=$3
    # The noise gives the decoder as much to do as a camera would.
    local recipe=(
        -f lavfi -i "testsrc2=s=$size:r=30:d=$seconds,noise=alls=12:allf=t"
        -colorspace bt709 -color_primaries bt709 -color_trc bt709 -preset veryfast -g 30 "${@:4}"
    )
    local file
    file=$kept/clips/$(echo "${recipe[*]}" | md5sum | cut -c 1-8)-$name
    if [ ! -e "$file" ]; then
        echo "Encoding $name"
        mkdir -p "$kept/clips"
        ffmpeg -nostdin -v error -y "${recipe[@]}" -f mp4 "$file.partial"
        mv "$file.partial" "$file"
    fi
    install -D -m 644 "$file" "$bundle/clips/$name"
}

add_clips() {
    # This one is the first by name, so it is the one that is timed.
    add_clip h264-1080p30.mp4 1920x1080 10 -c:v libx264 -pix_fmt yuv420p -bf 3 \
        -b:v 8M -maxrate 8M -bufsize 8M
    # Neither side is a whole number of macroblocks.
    add_clip h264-cropped.mp4 854x482 2 -c:v libx264 -pix_fmt yuv420p -b:v 2M
    add_clip hevc-10-bit.mp4 1280x720 2 -c:v libx265 -pix_fmt yuv420p10le -b:v 4M \
        -x265-params log-level=error
}

# add_system_library FILE: with its licence, unless it is glibc's.
add_system_library() {
    if dpkg-query -L libc6 | grep "/$(basename "$1")$" >/dev/null; then
        return 0
    fi
    install -m 644 "$1" "$bundle/lib"
    scripts/library-licences.sh "$bundle/licences" "$1"
}

add_libraries() {
    local library needed
    mkdir -p "$bundle/lib"
    # Each is copied once, under the name that programs ask for.
    find "$kept/ffmpeg/lib" -regex '.*\.so\.[0-9]+' -exec install -s -m 644 -t "$bundle/lib" {} +
    install -D -m 644 -t "$bundle/licences/ffmpeg" "$kept"/ffmpeg/licences/*
    for library in "${loaded_libraries[@]}"; do
        add_system_library "$(gcc -print-file-name="$library")"
    done

    # ldd lists what is needed indirectly too, in lines like "NAME => PATH (ADDRESS)".
    needed=$(LD_LIBRARY_PATH=$bundle/lib ldd "$bundle"/{bin,lib}/* | awk '$2 == "=>" { print $1 }')
    for library in $(sort -u <<<"$needed"); do
        if [ ! -e "$bundle/lib/$library" ]; then
            add_system_library "$(gcc -print-file-name="$library")"
        fi
    done
}

add_programs() {
    install -D -s -t "$bundle/bin" "$target_dir"/release/{syncview,examples/gpu_check}
    install examples/gpu_check/run "$bundle"
    install -m 644 docs/gpu-check.md "$bundle/README.md"
    install -D -m 644 -t "$bundle/licences/syncview" LICENSE-*
    scripts/crate-licences.sh --exclude syncview-python >"$bundle/licences/syncview/crates"
    "$target_dir/venv/bin/python" tests/python/model.py "$bundle/model.onnx" \
        "$(cat examples/gpu_check/model.txt)"
}

scripts/lgpl-ffmpeg.sh "$kept/ffmpeg" "${ffmpeg_options[@]}"
rm -rf "$bundle" "$bundle.tar.gz"
add_programs
add_libraries
add_clips

# Every symbol must be found, which shows that the small FFmpeg can stand in for the system's.
LD_BIND_NOW=1 LD_LIBRARY_PATH=$bundle/lib "$bundle/bin/syncview" --version >/dev/null
LD_BIND_NOW=1 "$bundle/run" --help >/dev/null

mib=$(du --summarize --apparent-size --block-size=1M "$bundle" | cut -f1)
if [ "$mib" -ge $max_mib ]; then
    echo "$bundle takes $mib MiB, and must stay under $max_mib." >&2
    exit 1
fi
tar --owner=0 --group=0 -C "$target_dir" -czf "$bundle.tar.gz" "$name"
echo "Made $bundle.tar.gz, which unpacks to $mib MiB."
echo "On a machine with a GPU: tar -xf $name.tar.gz && $name/run"
