#!/usr/bin/env bash
# Builds the tests and runs them. The arguments are those of `cargo nextest run`.
set -euo pipefail

RUSTC_WORKSPACE_WRAPPER=$(realpath "$(dirname "$0")/optimise-less.sh")
export RUSTC_WORKSPACE_WRAPPER

if [ "${1:-}" = --doc ]; then
    # nextest does not run the examples in the documentation.
    exec cargo test --workspace --locked "$@"
fi
exec cargo nextest run --workspace --locked "$@"
