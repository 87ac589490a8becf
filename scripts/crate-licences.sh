#!/usr/bin/env bash
# Lists the crates that are built into the workspace's members, each with its licence.
#   crate-licences.sh [--exclude MEMBER]
set -euo pipefail

# sed removes what cargo adds in brackets: the path of a local crate, and the "*" of a repeated one.
cargo tree --locked --workspace "$@" --edges normal,no-proc-macro --prefix none --format '{p}: {l}' |
    sed -E 's/ \([/*][^)]*\)//g' |
    sort -u
