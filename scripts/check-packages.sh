#!/bin/sh
# Installs dnsgauge in each way into a temporary folder, and runs the demo from there.
# `cargo install` and pip's git URL take what is committed.
set -eu
cd "$(dirname "$0")/.."
checkout=$PWD
rm -f dist/dnsgauge*
scripts/package.sh
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

check() {
    "$2" analyze --demo --plan mldsa44 --format json 2>/dev/null | grep -q '"limiting_setting": "outgoing-num-tcp"'
    echo "ok   $1"
}

# An empty database lets dpkg install it without touching this system.
mkdir deb
dpkg --root=deb --log=/dev/null --force-not-root --force-depends -i "$checkout"/dist/*.deb >/dev/null 2>&1
zgrep -q udp deb/usr/share/man/man1/dnsgauge-analyze.1.gz
bash -c '. deb/usr/share/bash-completion/completions/dnsgauge && complete -p dnsgauge' >/dev/null
check .deb deb/usr/bin/dnsgauge

python3 -m venv tools
tools/bin/pip install --quiet --disable-pip-version-check pipx
PIPX_HOME=$work/pipx PIPX_BIN_DIR=$work/bin PIPX_MAN_DIR=$work/man \
    tools/bin/pipx install --quiet "$checkout"/dist/*.whl
check pipx bin/dnsgauge

"$checkout/scripts/check-pip.sh" "$checkout"/dist/*.whl
# These two have the same sources, so the second reuses the libraries that the first compiles.
export CARGO_TARGET_DIR="$work/build"
"$checkout/scripts/check-pip.sh" "git+file://$checkout"
"$checkout/scripts/check-pip.sh" "$checkout"/dist/*.tar.gz

# In the checkout's target folder, cargo would take that build as fresh and compile nothing.
cargo install --quiet --locked --git "file://$checkout" --root cargo --target-dir build
check 'cargo install' cargo/bin/dnsgauge
