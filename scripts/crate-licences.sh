#!/usr/bin/env bash
# Lists the crates that are built into the workspace's members, each with its licence, and then prints the licences
# of the libvmaf that one of them holds.
#   crate-licences.sh [--exclude MEMBER]
set -euo pipefail

# sed removes what cargo adds in brackets: the path of a local crate, and the "*" of a repeated one.
cargo tree --locked --workspace "$@" --edges normal,no-proc-macro --prefix none --format '{p}: {l}' |
    sed -E 's/ \([/*][^)]*\)//g' |
    sort -u

binding=$(cargo metadata --locked --format-version 1 | grep -o '[^"]*/vmaf-head-sys[^"/]*/Cargo.toml')
libvmaf=$(dirname "$binding")/vendored/vmaf
printf '\nvmaf-head-sys holds libvmaf, which is built in too, under this licence:\n\n'
cat "$libvmaf/LICENSE"
# Each of these two has its licence in the comment that it begins with.
printf '\nlibvmaf holds LIBSVM and x86inc, under these:\n\n'
sed '/^\*\//q' "$libvmaf/libvmaf/src/svm.h"
sed '/^$/q' "$libvmaf/libvmaf/src/ext/x86/x86inc.asm"
