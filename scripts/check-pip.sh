#!/bin/sh
# Installs dnsgauge with pip into a new virtual environment outside the checkout, and uses it there.
# Usage: check-pip.sh WHEEL|SDIST|URL [PIP'S FLAGS]. PYTHON names another interpreter.
set -eu
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"${PYTHON:-python3}" -m venv "$work/venv"
install="$work/venv/bin/pip install --quiet --disable-pip-version-check --no-compile"
$install "$@"
cd "$work"
cp "$checkout/assets/demo.pcap.zst" "$checkout/examples/size_sweep.py" .

venv/bin/dnsgauge analyze demo.pcap.zst --plan mldsa44 --plan falcon512 --format json >report.json
venv/bin/python - <<'PYTHON'
import importlib.resources
import json

import dnsgauge

result = dnsgauge.analyze(["demo.pcap.zst"], plans=["mldsa44", "falcon512"])
assert result.to_dict() == json.load(open("report.json"))
assert result.to_dict()["forecasts"][0]["limiting_setting"] == "outgoing-num-tcp"
for name in ("py.typed", "_native.pyi"):
    assert (importlib.resources.files(dnsgauge) / name).is_file(), name
PYTHON
# The lab runs the command's own executable again.
venv/bin/dnsgauge lab exec -- echo inside 2>&1 | grep -qx inside

$install pandas matplotlib
venv/bin/python -W ignore::UserWarning size_sweep.py sweep.svg
grep -q 'critical from' sweep.svg
echo "ok   pip install $1"
