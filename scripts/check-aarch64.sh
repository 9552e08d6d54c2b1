#!/bin/sh
# Builds for 64-bit ARM with the oldest Rust that we support, and runs that under qemu.
# Emulated speeds mean nothing, so none is shown. Needs micromamba.
set -eu
cd "$(dirname "$0")/.."
scripts/install-packages.sh gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
target=aarch64-unknown-linux-gnu
folder=${CARGO_TARGET_DIR:-$PWD/target}
version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
[ -x "$folder/rust/bin/rustc" ] ||
    micromamba create -q -y -p "$folder/rust" -c conda-forge "rust=$version" "rust-std-$target=$version"

# A folder of its own, as the build scripts of two compilers would replace each other.
RUSTC=$folder/rust/bin/rustc CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
    CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc \
    "$folder/rust/bin/cargo" build --release --locked --target $target --target-dir "$folder/cross"
program=$folder/cross/$target/release/dnsgauge

run() {
    qemu-aarch64 -L /usr/aarch64-linux-gnu "$program" "$@" --format json 2>/dev/null
}
run analyze --demo --plan mldsa44 | grep -q '"limiting_setting": "outgoing-num-tcp"'
echo "ok   the demo"
rates=$(run bench rsa2048 ecdsap256 ed25519 mldsa44 falcon512 --seconds 0.1 --runs 1 |
    grep -c '"verify_per_second": [1-9]')
[ "$rates" = 5 ]
echo "ok   bench, with $program"
