#!/bin/sh
# Type-checks the program for FreeBSD and macOS, and compiles the C libraries that it uses for them.
# Nothing is linked or run. Needs rustup and Python 3. Zig, from PyPI, is the C cross-compiler.
#
# Arguments go to `cargo check`. The default is the whole workspace with its tests.
set -eu
cd "$(dirname "$0")/.."
targets=${TARGETS:-x86_64-unknown-freebsd aarch64-apple-darwin}
folder=${CARGO_TARGET_DIR:-$PWD/target}/portable
[ $# -gt 0 ] || set -- --workspace --all-targets

if [ ! -x "$folder/zig/bin/cargo-zigbuild" ]; then
    python3 -m venv "$folder/zig"
    "$folder/zig/bin/pip" install --quiet ziglang==0.15.2 cargo-zigbuild==0.24.1
fi
export PATH="$folder/zig/bin:$PATH"
export CARGO_ZIGBUILD_CACHE_DIR="$folder/cache" ZIG_GLOBAL_CACHE_DIR="$folder/cache"
# The object files are never used, so optimising them would only take time.
export CFLAGS="-O0 -g0"

# For macOS, mimalloc's C code needs a header that only Apple's SDK has, so it is not compiled.
skip_mimalloc='target.aarch64-apple-darwin.mimalloc.rustc-link-lib=[]'

for target in $targets; do
    rustup target add "$target"
    cargo-zigbuild check --locked --target "$target" --target-dir "$folder" \
        --config "$skip_mimalloc" "$@"
    echo "ok   $target"
done
