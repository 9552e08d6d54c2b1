"""A lab in which only some zones have changed, and the forecast of it by `analyze --adoption`."""

import random
import re

import pytest
from labs import outcomes

ZONES = 300


def zone(number):
    return f"zone{number}.{('alfa', 'bravo')[number % 2]}"


def write_questions(path, first_rank):
    """Zones follow Zipf's law from some rank on. To the lab, its first zones are popular."""
    choose = random.Random(1).choices
    zones = choose(range(ZONES), [1 / (first_rank + it) for it in range(ZONES)], k=1800)
    names = [f"host{it}.{{}} {rtype}" for it in range(4) for rtype in ("A", "AAAA")]
    names += ["www.{} A", "{} MX", "{} TXT", "absent.{} A"]
    path.write_text("".join(choose(names)[0].format(zone(it)) + "\n" for it in zones))


@pytest.mark.parametrize(
    ("flags", "changed"),
    [
        ("--adoption 50%", [True, True, True, False, True, False]),
        ("--adoption 50% --order popular", [True, True, True, True, False, False]),
        ("--adoption 0", [False] * 6),
    ],
)
def test_a_share_of_the_zones_has_the_plan_and_all_validate(lab, flags, changed):
    names = [".", "alfa.", *map(zone, range(4))]
    script = "; ".join(f"dig +dnssec @$DNSGAUGE_RESOLVER {it} SOA" for it in names)
    printed = lab(script, "--plan", "mldsa44", "--zones", 4, *flags.split())
    assert outcomes(printed) == [("NOERROR", True)] * 6
    assert re.findall(r"RRSIG\s+SOA (\d+)", printed) == ["18" if it else "13" for it in changed]


def test_a_plan_without_keys_is_refused(lab):
    lab("true", "--plan", "sk", "--adoption", "50%", status=2, says="a plan that signs zones")


@pytest.mark.full
@pytest.mark.parametrize("order", ["uniform", "popular"])
def test_half_of_the_zones_agree_with_the_forecast(run, lab, report, tmp_path, order):
    # Under `uniform`, the lab and the forecast each draw their own half. Two halves are alike only
    # if no single zone has a large share of the questions.
    write_questions(tmp_path / "questions", first_rank=20 if order == "uniform" else 1)
    load = "dnsperf -s $DNSGAUGE_RESOLVER -d questions -n 1 -Q 200 -D"
    slots = ["--set", "outgoing-num-tcp=200", "--set", "rrset-cache-size=100m"]
    setup = ["--resolver", "unbound", "--zones", ZONES, "--hosts", 4, "--rtt", 10, *slots]
    lab(load, *setup, "--capture", "today.pcap")
    half = ["--plan", "mldsa44", "--order", order, "--adoption", "50%"]
    lab(load, *setup, *half, "--padded", "--capture", "half.pcap")

    # Releases differ in the largest response that they send to clients.
    release = ["--resolver", "unbound:" + re.findall(r"Version (\S+)", run("unbound", "-V"))[0]]
    real = report("analyze", "half.pcap", "--plan", "current")["today"]
    forecast = report("analyze", "today.pcap", *half, *slots, *release)["forecasts"][0]
    # dnsperf does not retry over TCP, so the bytes to clients cannot be compared.
    for part, figure in [
        ("upstream", "tcp_fallbacks"),
        ("upstream", "response_bytes"),
        ("client", "tcp_fallbacks"),
        ("cache", "bytes"),
    ]:
        assert forecast[part][figure] == pytest.approx(real[part][figure], rel=0.1), (part, figure)
