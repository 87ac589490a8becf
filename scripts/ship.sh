#!/usr/bin/env bash
# Installs the last commit in each way that the manual gives, and runs the main job from outside the checkout. It installs
# packages and writes to /usr/local, so clean-system.sh runs it in a system of its own.
set -euo pipefail

checkout=$(realpath "$(dirname "$0")/..")
cd "$checkout"
outside=$(mktemp -d)
cp -r media "$outside"
# The builds share their dependencies.
export CARGO_TARGET_DIR=$checkout/target

# block PAGE N: runs the page's Nth block of commands, from 1.
block() {
    local commands
    commands=$(awk -v wanted="$2" '/^```/ { inside = /sh$/ && ++count == wanted; next } inside' "$1")
    [ -n "$commands" ] || { echo "$1 has no block $2" >&2; exit 1; }
    bash -euxo pipefail -c "$commands"
}
blocks=6
[ "$(grep -c '^```sh' docs/install.md)" = $blocks ] || { echo "docs/install.md has a block that is not run" >&2; exit 1; }

# works PROGRAM: the demo clips are six seconds at 30 frames a second, and one of them is half a second late.
works() {
    (cd "$outside" && "$1" media/left.mp4 media/right.mp4 --offset 1=500ms --labels -y -o both.mp4 &&
        "$1" probe both.mp4 --json | grep -q '"frames":195,.*"width":1280,')
    echo "ok: $1"
}
has_plugin() {
    gst-launch-1.0 -q synccompositor name=mix layout=row ! filesink location="$outside/raw" \
        videotestsrc num-buffers=3 ! video/x-raw,format=I420,width=64,height=32 ! tee name=both ! queue ! mix. both. ! queue ! mix.
    [ "$(stat -c %s "$outside/raw")" = $((3 * 128 * 32 * 3 / 2)) ]
    echo "ok: the plugin"
}
# has_help FOLDER
has_help() {
    man -w syncview-sets | grep "^$1"
    MANWIDTH=200 man syncview | grep -- --offset >/dev/null
    bash -c "source '$1/share/bash-completion/completions/syncview'; complete -p syncview"
}

make demo
[ -s target/demo.mp4 ]
apt-get install -y -qq --no-install-recommends man-db gstreamer1.0-tools gstreamer1.0-plugins-base >/dev/null

block docs/install.md 1
works /usr/local/bin/syncview
has_plugin
has_help /usr/local
make uninstall

yes | block docs/install.md 2 || [ "${PIPESTATUS[1]}" = 0 ]
works /usr/bin/syncview
has_plugin
has_help /usr
/usr/bin/syncview doctor | grep /usr/lib/syncview/libonnxruntime
apt-get purge -y -qq syncview >/dev/null

block docs/install.md 3
works "$HOME/.cargo/bin/syncview"
[ -s "$HOME/.local/share/man/man1/syncview.1" ]

cargo package --locked --no-verify -p syncview
tar -C "$outside" -xf target/package/syncview-*.crate
cargo install --locked --path "$outside"/syncview-* --root "$outside/packaged"
works "$outside/packaged/bin/syncview"

# reads_sets ENVIRONMENT
reads_sets() {
    (cd "$outside" && "$1/bin/python" -c 'import syncview; assert syncview.open("media/left.mp4")[179]["input0.frame"] == 179')
    echo "ok: the module in $1"
}
block docs/install.md 4
works "$HOME/training/bin/syncview"
reads_sets "$HOME/training"
rm -r "$HOME/training"
block docs/install.md 5
reads_sets "$HOME/training"

# The README's example as a crate of its own, and then the synchronizer's without default features.
(cd "$outside" && ln -s "$checkout" syncview && block "$checkout/docs/install.md" 6)
cd "$outside"
cp "$checkout/Cargo.lock" pairs
awk '/^```/ { inside = /rust$/; next } inside' "$checkout/README.md" >pairs/src/main.rs
[ "$(cargo run --release --manifest-path pairs/Cargo.toml | grep -c 'fresh and fresh')" = 180 ]
{
    echo 'fn main() -> syncview::Result<()> {'
    awk '/^\/\/! ```/ { inside = !inside; next } inside { sub(/^\/\/! ?(# )?/, ""); print }' "$checkout/src/sync/mod.rs"
    echo '}'
} >pairs/src/main.rs
cargo add --manifest-path pairs/Cargo.toml --path syncview --no-default-features
cargo run --release --manifest-path pairs/Cargo.toml
echo "ok: a crate that depends on the library"
