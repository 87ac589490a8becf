#!/usr/bin/env bash
# Packs a release build for the Debian or Ubuntu that it was built on.
#   deb.sh TARGET_DIR
set -euo pipefail

target=$(realpath "$1")
cd "$(dirname "$0")/.."
version=$("$target/release/syncview" --version | cut -d' ' -f2)
architecture=$(dpkg --print-architecture)
maintainer="${DEBFULLNAME:-syncview} <${DEBEMAIL:-root@localhost}>"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/syncview
docs=$root/usr/share/doc/syncview
umask 022

make --silent install-built PREFIX=/usr DESTDIR="$root" CARGO_TARGET_DIR="$target" >/dev/null
mv "$root"/usr/share/zsh/{site-functions,vendor-completions}
gzip -9n "$root"/usr/share/man/man1/*
install -D -m 644 -t "$docs" README.md python/syncview_ray.py
install -D -m 644 -t "$docs/docs" docs/*
install -D -m 644 -t "$docs/media" media/*.{mp4,csv,png}
{
    echo "syncview is under the MIT licence below or, at your option, /usr/share/common-licenses/Apache-2.0."
    printf '\n%s\n\n' "$(cat LICENSE-MIT)"
    echo "ONNX Runtime's licence and notices are beside it in /usr/lib/syncview. These crates are built in:"
    cargo tree --locked --workspace --edges normal,no-proc-macro --prefix none --format '{p}: {l}' |
        sed -E 's/ \([/*][^)]*\)//g' | sort -u
} >"$docs/copyright"
printf 'syncview (%s) unstable; urgency=medium\n\n  * Built from source.\n\n -- %s  %s\n' \
    "$version" "$maintainer" "$(date -R)" | gzip -9n >"$docs/changelog.gz"

mapfile -t ours < <(find "$root" -type f \( -name syncview -perm -u+x -o -name libgstsyncview.so \))
strip "${ours[@]}"
mapfile -t runtime < <(find "$root" -name 'libonnxruntime*')
echo "Source: syncview" >"$work/debian/control"
mkdir "$root/DEBIAN"
libraries=$(cd "$work" && dpkg-shlibdeps -O "${ours[@]}" "${runtime[@]}" 2>log) || { cat "$work/log" >&2; exit 1; }
# The window loads its libraries when it opens, so dpkg-shlibdeps does not see them.
cat >"$root/DEBIAN/control" <<END
Package: syncview
Version: $version
Architecture: $architecture
Maintainer: $maintainer
Section: video
Priority: optional
Installed-Size: $(du -sk "$root" | cut -f1)
Depends: ${libraries#shlibs:Depends=}, libvulkan1, libxkbcommon-x11-0, libxcursor1, libxi6, libx11-xcb1
Recommends: mesa-vulkan-drivers | vulkan-icd, gstreamer1.0-tools, gstreamer1.0-plugins-base, gstreamer1.0-plugins-good, gstreamer1.0-libav
Description: frame-exact synchronizer for video and tensor streams
 Plays, compares and combines videos frame for frame, and aligns them with
 sensor streams for models. This package has the program and the GStreamer
 plugin.
END
(cd "$root" && find usr -type f -exec md5sum {} + >DEBIAN/md5sums)
dpkg-deb --root-owner-group --build "$root" "$target/syncview_${version}_$architecture.deb"
