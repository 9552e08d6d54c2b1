#!/bin/sh
# Installs the named Debian packages that are missing, without starting their services.
set -eu

missing=
for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
        missing="$missing $package"
done
[ -n "$missing" ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "This is not Debian, so nothing is installed. Make sure that you have:$missing" >&2
    exit 0
fi
if [ "$(id -u)" != 0 ]; then
    exec sudo "$0" "$@"
fi

# Package scripts ask this program before they start a service; 101 means no.
policy=/usr/sbin/policy-rc.d
if [ ! -e "$policy" ]; then
    trap 'rm -f "$policy"' EXIT
    trap 'exit 1' INT TERM
    printf '#!/bin/sh\nexit 101\n' >"$policy"
    chmod +x "$policy"
fi
export DEBIAN_FRONTEND=noninteractive
apt-get update -q
# shellcheck disable=SC2086 # The list is meant to split.
apt-get install -q -y --no-install-recommends $missing
