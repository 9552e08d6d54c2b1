#!/bin/sh
# Installs what `make test` lacks, or with --full what `make test-full` lacks.
# Usage: setup.sh FOLDER [--full]. Python's tools go into the folder.
set -eu
tools=$1
scripts=$(dirname "$0")

install_python_packages() {
    cmp -s "$scripts/$1" "$tools/$1" && return
    [ -x "$tools/bin/pip" ] || python3 -m venv "$tools"
    "$tools/bin/pip" install --quiet --disable-pip-version-check --no-compile -r "$scripts/$1"
    cp "$scripts/$1" "$tools/$1"
}

"$scripts/install-packages.sh" acl bind9 bind9-dnsutils bind9-utils curl dnsperf iproute2 jq \
    knot knot-dnsutils knot-module-dnstap knot-resolver ldnsutils nginx-light nsd openssl \
    pdns-backend-bind pdns-recursor pdns-server procps python3 python3-venv tshark unbound zstd
install_python_packages requirements.txt
cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
cargo clippy --version >/dev/null 2>&1 || rustup component add clippy

if [ "${2:-}" = --full ]; then
    "$scripts/install-packages.sh" chromium chromium-driver poppler-utils tcpdump
    command -v java >/dev/null || "$scripts/install-packages.sh" default-jre-headless
    install_python_packages requirements-full.txt
fi
