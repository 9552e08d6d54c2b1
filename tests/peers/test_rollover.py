"""`zone rollover` against real resolvers, and its sizes against real answers."""

import itertools
import json
import re
import shlex
import sys
from pathlib import Path

import pytest
from daemons import EXAMPLE
from matrices import full

SECURE, INSECURE = ["secure"], ["insecure"]
# Each play, with what Unbound and BIND answer in its course, and what our resolver does.
PLAYS = {
    "classical": ({"old": "rsa2048", "new": "ecdsap256"}, SECURE, SECURE),
    "onekey": ({"old": "csk=ecdsap256", "new": "ed25519"}, SECURE, SECURE),
    "quantum": ({"old": "ecdsap256", "new": "mldsa44"}, SECURE + INSECURE, SECURE),
    "dual": ({"old": "ecdsap256", "new": "ecdsap256+mldsa44"}, SECURE, SECURE),
    "keys": ({"old": "ecdsap256", "new": "current"}, SECURE, SECURE),
    "on": ({"old": "unsigned", "new": "ecdsap256"}, INSECURE + SECURE, INSECURE + SECURE),
    "off": ({"old": "ecdsap256", "new": "unsigned"}, SECURE + INSECURE, SECURE + INSECURE),
}
# The old keys go while every cache still has the old DS.
HURRIED = {"old": "ecdsap256", "new": "ed25519", "ds_ttl": 60, "hurried": "change_ds"}


@pytest.mark.full
def test_rollovers_never_go_bogus_unless_a_wait_is_left_out(run):
    script = Path(__file__).with_name("rollovers.py")
    plays = json.dumps({name: it[0] for name, it in PLAYS.items()} | {"hurried": HURRIED})
    found = json.loads(run("dnsgauge", "lab", "exec", "--", sys.executable, "-B", script, plays))

    for name, (_, installed, builtin) in PLAYS.items():
        for resolver, seen in found[name]["seen"].items():
            expected = builtin if resolver == "dnsgauge" else installed
            where = name, resolver, [(it, len(list(same))) for it, same in itertools.groupby(seen)]
            assert len(seen) > 20, where
            assert set(seen) == set(expected), where
            assert [seen[0], seen[-1]] == [expected[0], expected[-1]], where
        assert_sizes_and_checks(found[name])
    for resolver, seen in found["hurried"]["seen"].items():
        assert seen[0] == "secure" and "SERVFAIL" in seen, resolver


def assert_sizes_and_checks(play):
    schedule = play["schedule"]
    assert [it["dnskey_bytes"] for it in play["steps"]] == [
        it["dnskey_bytes"] for it in schedule["steps"]
    ]
    checks = [schedule["checks"], *(it["checks"] for it in schedule["steps"])]
    printed = [play["before"], *(it["printed"] for it in play["steps"])]
    for check, text in zip(itertools.chain(*checks), itertools.chain(*printed), strict=True):
        expect = check["expect"]
        if "NOERROR" in expect:
            assert "status: NOERROR" in text and (" ad;" in text) == ("with the flag" in expect)
            continue
        server, *lines = text.splitlines()
        assert server.startswith("ns.") and ";;" not in text, text
        assert "TCP" not in expect or lines, text
        for named, shown in [
            (r"\((25[67] 3 \d+)\)", r"(?m)^(25[67] 3 \d+) "),
            (r"\(SOA (\d+)\)", r"(?m)^SOA (\d+) "),
            (r"\(algorithm (\d+)\)", r"\sDS\s+\d+ (\d+) "),
        ]:
            assert sorted(re.findall(named, expect)) == sorted(re.findall(shown, text)), text


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("csk=p256", "mldsa44"),
        full("p256", "mldsa44"),
        full("rsa2048", "csk=ed25519"),
        full("p256", "current"),
    ],
)
def test_the_command_for_the_worst_phase_forecasts_its_sizes(run, report, lab, old, new):
    run("dnsgauge", "zone", "sign", EXAMPLE, "--plan", old, "-o", "signed")
    schedule = report("zone", "rollover", "signed", "--plan", new)
    command = shlex.split(schedule["worst_phase"]["command"])[1:]
    forecast = report("zone", "forecast", "signed", "--plan", schedule["worst_phase"]["plan"])
    examples = [it["largest"] for it in forecast["forecasts"][0]["answers"]]
    largest = max(examples, key=lambda it: it["bytes"])
    keys, others = (
        max(it[size] for it in schedule["steps"])
        for size in ("dnskey_bytes", "largest_answer_bytes")
    )
    for question, expected in [
        ("example. DNSKEY", keys),
        (f"{largest['name']} {largest['type']}", max(keys, others)),
    ]:
        flags = ["--zone", EXAMPLE, "--plan", old, "--capture=dns.pcap"]
        lab(f"dig @$DNSGAUGE_RESOLVER {question}", *flags)
        assert report(*command)["forecasts"][0]["upstream"]["sizes"]["max"] == expected
