#!/usr/bin/env bash
# Builds the tests and runs them all.
set -euo pipefail

export RUSTC_WORKSPACE_WRAPPER
RUSTC_WORKSPACE_WRAPPER=$(realpath "$(dirname "$0")/optimise-less.sh")
cargo test --locked --no-run

# The longest test only computes, so it takes the time that the others spend waiting.
longest=hard_recordings_are_within
log=$(mktemp)
trap 'rm -f "$log"' EXIT
nice -n 19 cargo test --locked --test align -- "$longest" >"$log" 2>&1 &
status=0
cargo test --locked --no-fail-fast -- --skip "$longest" || status=$?
wait $! || status=$?
cat "$log"
grep -q "^test result: ok. 1 passed" "$log" || { echo "The test $longest did not pass." >&2; exit 1; }
exit "$status"
