#!/usr/bin/env bash
# Checks that a Rust program written against the last release still compiles.
#   semver.sh TARGET_DIR
set -euo pipefail

released=bc258f3
checker_version=0.51.0
tools=$(realpath -m "$1")/tools

# Unoptimised, the checker builds in a fraction of the time. Its own profile would optimise its dependencies even so.
cargo install --quiet --locked --debug --root "$tools" --version "$checker_version" cargo-semver-checks \
    --config 'profile.dev.debug=false' --config 'profile.dev.package."*".opt-level=0'
"$tools/bin/cargo-semver-checks" semver-checks --package syncview --baseline-rev "$released" \
    --release-type minor --only-explicit-features --features ffmpeg,cuda,infer
