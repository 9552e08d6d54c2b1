"""DNSViz, which has its own code for algorithm 18, judges the lab's hierarchy."""

import json
import sys
from pathlib import Path

import pytest
from daemons import BINARY

DNSVIZ = Path(sys.executable).with_name("dnsviz")
# The lab is a network namespace, and the root server is named, so no query leaves it.
PROBE = f"{DNSVIZ} probe -4 -A -a . -x .:ns=$DNSGAUGE_ROOT_SERVER -R A -o probe.json"
NAMES = 'zone=${DNSGAUGE_NAME#*.}; names="$DNSGAUGE_NAME absent.$zone"; echo $names'
ANCHOR = "awk '$4 == \"DNSKEY\" && $5 == 257' $DNSGAUGE_LAB/_root.zone >anchor"
# A second server has the zone with one address changed, and DNSViz is told to ask that one.
TAMPER = f"""
awk -v name=$DNSGAUGE_NAME '$1 == name && $4 == "A" {{ $5 = "203.0.113.1" }} 1' \
    $DNSGAUGE_LAB/${{zone}}zone >tampered
mkfifo log; {BINARY} serve tampered --listen 127.0.0.9:53 2>log &
exec 3<log; grep -q listening <&3
"""


def judged(run, lab, script):
    """The statuses of an address and of a missing name, and all of DNSViz's findings."""
    names = lab(f"set -e; {NAMES}; {ANCHOR}; {script}", "--plan=mldsa44").split()
    found = json.loads(run(DNSVIZ, "grok", "--allow-private", "-t", "anchor", "-r", "probe.json"))
    address, missing = (found[name]["queries"][f"{name}/IN/A"] for name in names)
    return [address["answer"][0]["status"], missing["nxdomain"][0]["status"]], found


def values(tree, key):
    """Every value of a key, at any depth."""
    if isinstance(tree, dict):
        yield from [tree[key]] if key in tree else []
        tree = list(tree.values())
    for branch in tree if isinstance(tree, list) else []:
        yield from values(branch, key)


@pytest.mark.full
def test_it_accepts_a_whole_chain_of_algorithm_18(run, lab):
    statuses, found = judged(run, lab, f"{PROBE} $names")
    assert statuses == ["SECURE", "SECURE"]
    assert [it["status"] for it in values(found, "delegation")] == ["SECURE", "SECURE"]
    signatures = [it for rrsigs in values(found, "rrsig") for it in rrsigs]
    assert {(it["algorithm"], it["status"]) for it in signatures} == {(18, "VALID")}
    assert not list(values(found, "code"))


@pytest.mark.full
def test_it_flags_a_tampered_record(run, lab):
    statuses, found = judged(run, lab, f"{TAMPER} {PROBE} -x $zone:ns.$zone=127.0.0.9 $names")
    assert statuses == ["BOGUS", "SECURE"]
    assert "SIGNATURE_INVALID" in values(found, "code")
