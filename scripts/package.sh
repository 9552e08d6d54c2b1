#!/bin/sh
# Builds a .deb, an sdist and a wheel into dist/.
set -eu
cd "$(dirname "$0")/.."
scripts/install-packages.sh build-essential python3-venv
# The wheel's backend names the same packages, and so finds this build.
cargo build --release --locked --package dnsgauge --package dnsgauge-python --bin dnsgauge
program=${CARGO_TARGET_DIR:-target}/release/dnsgauge
version=$("$program" --version | cut -d' ' -f2)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p dist
umask 022

root=$work/debian/dnsgauge
share=$root/usr/share
install -Ds "$program" "$root/usr/bin/dnsgauge"
"$program" man "$share/man/man1"
gzip -9n "$share"/man/man1/*
for place in bash:bash-completion/completions/dnsgauge zsh:zsh/vendor-completions/_dnsgauge \
    fish:fish/vendor_completions.d/dnsgauge.fish; do
    "$program" completions "${place%%:*}" | install -Dm644 /dev/stdin "$share/${place#*:}"
done
install -Dm644 -t "$share/doc/dnsgauge" README.md ARCHITECTURE.md
find docs -type f -exec install -Dm644 {} "$share/doc/dnsgauge/{}" \;
install -Dm644 -t "$share/dnsgauge" spark/dnsgauge_spark.py
cat LICENSE-MIT LICENSE-APACHE >"$share/doc/dnsgauge/copyright"

# dpkg-shlibdeps only needs this file to be there.
touch "$work/debian/control"
depends=$(cd "$work" && dpkg-shlibdeps -O "$root/usr/bin/dnsgauge" 2>/dev/null)
mkdir "$root/DEBIAN"
cat >"$root/DEBIAN/control" <<CONTROL
Package: dnsgauge
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEBEMAIL:-the dnsgauge project}
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: ${depends#*=}
Suggests: bind9-dnsutils, dnsperf, unbound
Section: net
Priority: optional
Description: forecasts what a change of DNSSEC algorithm does to a DNS service
 It gives answer sizes, TCP fallback, resolver CPU and signing time from
 captures and zones, and checks its forecasts in a lab with real packets.
CONTROL
dpkg-deb --root-owner-group --build "$root" dist

python3 -m venv "$work/tools"
"$work/tools/bin/pip" install --quiet --disable-pip-version-check build
"$work/tools/bin/python" -m build --sdist --wheel --outdir dist
