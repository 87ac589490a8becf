#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that are missing for one purpose: `build`, `test`,
# `bench`, `gpu-check` or `wheel`.
set -euo pipefail

packages=(
    build-essential pkg-config libclang-dev libasound2-dev python3-venv
    libavcodec-dev libavfilter-dev libavformat-dev libavutil-dev libswscale-dev libswresample-dev
    # These build libvmaf. Without xxd it would lack its models.
    meson ninja-build nasm xxd
    libgstreamer1.0-dev libgstreamer-plugins-base1.0-dev
    # The shaders need a Vulkan driver, and the window loads these X11 libraries when it opens.
    libvulkan1 mesa-vulkan-drivers libxkbcommon-x11-0 libxcursor1 libxi6 libx11-xcb1
)
if [ "${1:-build}" = test ]; then
    packages+=(
        ffmpeg gstreamer1.0-tools gstreamer1.0-libav
        gstreamer1.0-plugins-base gstreamer1.0-plugins-good gstreamer1.0-plugins-bad
        xvfb xdotool pulseaudio pulseaudio-utils libasound2-plugins time python3-numpy valgrind espeak-ng
        gir1.2-gst-rtsp-server-1.0 gstreamer1.0-plugins-ugly python3-gi openssl
        libvulkan-dev vulkan-validationlayers libva-dev parallel libffmpeg-nvenc-dev
    )
    if ! { cargo clippy --version && cargo fmt --version; } >/dev/null 2>&1; then
        rustup component add clippy rustfmt
    fi
    if ! cargo nextest --version >/dev/null 2>&1; then
        cargo install --locked cargo-nextest
    fi
elif [ "${1:-build}" = bench ]; then
    packages+=(gstreamer1.0-gl libgl1-mesa-dri libegl1 libegl-mesa0)
elif [ "${1:-build}" = gpu-check ]; then
    packages+=(dpkg-dev libffmpeg-nvenc-dev libegl1 libx11-6 libxext6)
elif [ "${1:-build}" = wheel ]; then
    packages+=(
        dpkg-dev libffmpeg-nvenc-dev zlib1g-dev libgnutls28-dev libsrt-gnutls-dev
        libdav1d-dev libvpx-dev libopenh264-dev libopus-dev
    )
fi

if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu. Make sure that you have the equivalents of: ${packages[*]}" >&2
    exit 0
fi
missing=()
for package in "${packages[@]}"; do
    [[ "$(dpkg-query -W -f '${Status}' "$package" 2>/dev/null)" == *"ok installed"* ]] || missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
[ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
echo "Installing ${missing[*]}"
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
