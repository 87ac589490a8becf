#!/usr/bin/env bash
# Runs ship.sh on a minimal Debian that has only what the README asks for, and then tries the .deb alone on another.
# Needs root and debootstrap. It lends the system this machine's Rust toolchain, resolver and certificates.
#   [SUITE=bookworm] clean-system.sh WORK_DIR
set -euo pipefail

checkout=$(realpath "$(dirname "$0")/..")
work=$(realpath -m "$1")
[ "$(id -u)" = 0 ] && command -v debootstrap >/dev/null || { echo "This needs root and debootstrap." >&2; exit 1; }

# within SYSTEM COMMAND: the mounts end with the command.
within() {
    unshare --mount sh -ec 'mount -t proc proc "$0/proc"; mount --rbind /dev "$0/dev"
        exec chroot "$0" env -i HOME=/root PATH=/opt/rust/bin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
            DEBIAN_FRONTEND=noninteractive bash -euo pipefail -c "$1"' "$work/$1" "$2"
}

rm -rf "$work"/{source,binary}
mkdir -p "$work"
debootstrap --variant=minbase "${SUITE:-bookworm}" "$work/source" >"$work/debootstrap.log"
cp -rL /usr/local/share/ca-certificates "$work/source/usr/local/share"
cp -a "$work/source" "$work/binary"

cp -a "$(rustc --print sysroot)" "$work/source/opt/rust"
git clone --quiet "$checkout" "$work/source/root/syncview"
within source 'apt-get update -qq; apt-get install -y -qq --no-install-recommends ca-certificates git make sudo >/dev/null
    /root/syncview/scripts/ship.sh'

cp "$work"/source/root/syncview/target/syncview_*.deb "$work/binary/tmp"
within binary 'apt-get update -qq; apt-get install -y -qq /tmp/syncview_*.deb >/dev/null
    cd /usr/share/doc/syncview
    syncview media/left.mp4 media/right.mp4 --backend gpu --duration 1 -o /tmp/both.mp4
    gst-launch-1.0 -q synccompositor name=mix ! fakesink filesrc location=media/left.mp4 ! decodebin ! video/x-raw ! mix.'
echo "ok: the .deb on a system of its own"
