#!/usr/bin/env bash
# Packs a release build of the Python module and the program into a wheel, in TARGET_DIR/wheels.
#   wheel.sh TARGET_DIR
#
# Both are linked to the system's FFmpeg. auditwheel is shown an LGPL build of the same version in
# its place, and copies that into the wheel under names that no other package's FFmpeg has.
set -euo pipefail

target_dir=$(realpath "$1")
cd "$(dirname "$0")/.."
# What is slow to make is kept here for the next time.
kept=$target_dir/wheel-parts
ffmpeg=$kept/ffmpeg
tools=$kept/tools
# Whoever installs the wheel must be able to read it, whatever the builder's own mask is.
umask 022

work_dir=$(mktemp -d)
trap 'rm -rf "$work_dir"' EXIT
root=$work_dir/root

install_tools() {
    ! cmp -s scripts/wheel-requirements.txt "$tools/requirements.txt" || return 0
    python3 -m venv "$tools"
    "$tools/bin/pip" install --quiet --no-compile -r scripts/wheel-requirements.txt
    cp scripts/wheel-requirements.txt "$tools/requirements.txt"
}

# add_code DATA_FOLDER
add_code() {
    local package=$root/syncview
    mkdir -p "$package"
    tar -C python/syncview --exclude __pycache__ --exclude '*.so' -c . | tar -C "$package" -x --no-same-permissions
    install -s "$target_dir/python/libsyncview_native.so" "$package/_native.abi3.so"
    install -D -s -t "$package/bin" "$target_dir/python/syncview"
    install -D scripts/wheel_launcher.py "$1/scripts/syncview"
    # The program loads this one by its usual name when it opens a camera, so auditwheel does not see the need.
    find "$ffmpeg/lib" -regex '.*/libavdevice\.so\.[0-9]+' -exec install -D -t "$root/syncview.libs" {} +
}

# add_licences FOLDER
add_licences() {
    local libraries
    install -D -m 644 -t "$1/ffmpeg" "$ffmpeg"/licences/*
    scripts/crate-licences.sh --exclude gst-plugin-syncview >"$1/crates"
    # ldd's lines are like "NAME => PATH (ADDRESS)". The libraries left out are on every system, so they are not copied.
    libraries=$(LD_LIBRARY_PATH=$ffmpeg/lib ldd "$root/syncview/bin/syncview" |
        awk '$2 == "=>" && $1 !~ /^lib(av|sw|(c|m|z|gcc_s|stdc\+\+)\.so)/ { print $3 }')
    xargs scripts/library-licences.sh "$1" <<<"$libraries"
    cat >"$1/NOTICE" <<END
syncview is under the MIT licence or, at your option, the Apache licence 2.0. "crates" lists the
crates that are built into it, and has the licence of libvmaf, which is too.

The libraries in syncview.libs are under licences of their own, among them the LGPL. Each folder
here has the licence of one, and a file SOURCE that says where to get its source. They are linked
dynamically, and only their names and search paths are changed. You may replace any of them with
another build of the same version.
END
}

scripts/wheel-ffmpeg.sh "$ffmpeg"
install_tools
PATH=$tools/bin:$PATH

# `maturin build` would compile everything again, since the module alone has fewer features than
# the program. So maturin writes only the metadata.
mkdir "$root"
dist_info=$root/$(maturin pep517 write-dist-info --metadata-directory "$root" | tail -n 1)
add_code "${dist_info%.dist-info}.data"
add_licences "$dist_info/licenses"

# Every symbol must be found, which shows that this FFmpeg can stand in for the system's.
LD_BIND_NOW=1 LD_LIBRARY_PATH=$ffmpeg/lib "$root/syncview/bin/syncview" --version >/dev/null

wheel pack --dest-dir "$work_dir" "$root" >/dev/null
rm -f "$target_dir"/wheels/syncview-*.whl
AUDITWHEEL_LD_LIBRARY_PATH=$ffmpeg/lib auditwheel repair --wheel-dir "$target_dir/wheels" "$work_dir"/*.whl
echo "Made" "$target_dir"/wheels/syncview-*.whl
