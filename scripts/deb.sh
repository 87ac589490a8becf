#!/usr/bin/env bash
# Packs a release build for the Debian or Ubuntu that it was built on.
#   deb.sh TARGET_DIR
set -euo pipefail

target_dir=$(realpath "$1")
cd "$(dirname "$0")/.."
version=$("$target_dir/release/syncview" --version | cut -d' ' -f2)
architecture=$(dpkg --print-architecture)
maintainer="${DEBFULLNAME:-syncview} <${DEBEMAIL:-root@localhost}>"

work_dir=$(mktemp -d)
trap 'rm -rf "$work_dir"' EXIT
# This is the layout of a source package, which dpkg-shlibdeps expects.
package_root=$work_dir/debian/syncview
doc_dir=$package_root/usr/share/doc/syncview
# The package's files must be readable by everyone, whatever the builder's own mask is.
umask 022

install_files() {
    make --silent install-built PREFIX=/usr DESTDIR="$package_root" CARGO_TARGET_DIR="$target_dir" >/dev/null
    # Debian has a folder of its own for packages' zsh completions, and wants manual pages compressed.
    mv "$package_root"/usr/share/zsh/{site-functions,vendor-completions}
    gzip -9n "$package_root"/usr/share/man/man1/*

    install -D -m 644 -t "$doc_dir" README.md python/syncview_ray.py
    install -D -m 644 -t "$doc_dir/docs" docs/*
    install -D -m 644 -t "$doc_dir/media" media/*.{mp4,csv,png}
    cp -r --no-preserve=mode media/shoot "$doc_dir/media"
}

print_copyright() {
    echo "syncview is under the MIT licence below or, at your option, /usr/share/common-licenses/Apache-2.0."
    printf '\n%s\n\n' "$(cat LICENSE-MIT)"
    echo "ONNX Runtime's licence and notices are beside it in /usr/lib/syncview. These crates are built in:"
    scripts/crate-licences.sh --exclude syncview-python
}

print_changelog() {
    cat <<END
syncview ($version) unstable; urgency=medium

  * Built from source.

 -- $maintainer  $(date -R)
END
}

# print_linked_packages BINARY...: the packages that hold the libraries which the binaries link to.
print_linked_packages() {
    local output
    # dpkg-shlibdeps refuses to run without this file.
    echo "Source: syncview" >"$work_dir/debian/control"
    # Its warnings are shown only if it fails.
    if ! output=$(cd "$work_dir" && dpkg-shlibdeps -O "$@" 2>log); then
        cat "$work_dir/log" >&2
        return 1
    fi
    echo "${output#shlibs:Depends=}"
}

# print_control LINKED_PACKAGES
print_control() {
    local linked_packages=$1
    # The window loads its libraries when it opens, so dpkg-shlibdeps does not see them.
    local window_packages="libvulkan1, libxkbcommon-x11-0, libxcursor1, libxi6, libx11-xcb1"
    local gstreamer_packages="gstreamer1.0-tools, gstreamer1.0-plugins-base, gstreamer1.0-plugins-good"
    gstreamer_packages+=", gstreamer1.0-libav"
    cat <<END
Package: syncview
Version: $version
Architecture: $architecture
Maintainer: $maintainer
Section: video
Priority: optional
Installed-Size: $(du -sk "$package_root" | cut -f1)
Depends: $linked_packages, $window_packages
Recommends: mesa-vulkan-drivers | vulkan-icd, $gstreamer_packages
Description: frame-exact synchronizer for video and tensor streams
 Plays, compares and combines videos frame for frame, and aligns them with
 sensor streams for models. This package has the program and the GStreamer
 plugin.
END
}

install_files
print_copyright >"$doc_dir/copyright"
print_changelog | gzip -9n >"$doc_dir/changelog.gz"

# The shell completion is called syncview too, but is not executable. ONNX Runtime is packed as Microsoft built it.
mapfile -t own_binaries < <(find "$package_root" -type f \( -name syncview -perm -u+x -o -name libgstsyncview.so \))
mapfile -t onnx_libraries < <(find "$package_root" -name 'libonnxruntime*')
strip "${own_binaries[@]}"

mkdir "$package_root/DEBIAN"
linked_packages=$(print_linked_packages "${own_binaries[@]}" "${onnx_libraries[@]}")
print_control "$linked_packages" >"$package_root/DEBIAN/control"
(cd "$package_root" && find usr -type f -exec md5sum {} + >DEBIAN/md5sums)
dpkg-deb --root-owner-group --build "$package_root" "$target_dir/syncview_${version}_$architecture.deb"
