"""The advice of `analyze`, applied to the real software."""

import sys
from pathlib import Path

import pytest
from daemons import ROOT

RUNS = ROOT / "tests/data/runs"
GROWN = ["--plan", "mldsa44", "--growth", 100]

# For each program: its checker, the file that the lines go into, and what comes around them.
CHECKERS = {
    "unbound": ("unbound-checkconf conf", "conf", 'server:\nusername: ""\n{}\n'),
    "bind": ("named-checkconf conf", "conf", "options {{\n{}\n}};\n"),
    "nsd": ("nsd-checkconf conf", "conf", "server:\n{}\n"),
    "knot": ("knotc -c conf conf-check", "conf", "server:\n{}\n"),
    "pdns": ("pdns_server --config-dir=. --config=check", "pdns.conf", "{}\n"),
    "recursor": ("pdns_recursor --config-dir=. --config=check", "recursor.conf", "{}\n"),
    # Knot Resolver 5 has no checker, but it stops at a line that it cannot run.
    "kresd": ("kresd -n -c conf .", "conf", "{}\nprint('read')\nos.exit(0)\n"),
}


def advice(report, capture, *flags):
    return report("analyze", capture, *flags)["forecasts"][0]["advice"]


def value_of(setting, lines):
    return next(it["value"] for it in lines if it["setting"] == setting)


def measured(result, quantity):
    return next(it["measured"] for it in result["checks"] if it["quantity"] == quantity)


@pytest.mark.parametrize(
    ("program", "capture", "flags", "settings"),
    [
        ("unbound", "resolvers/unbound-cache-512k", GROWN, {"num-threads", "rrset-cache-size"}),
        ("unbound", "resolvers/unbound-collapse", ["--plan=mldsa44"], {"outgoing-num-tcp"}),
        ("bind", "resolvers/bind-cache-2m", [*GROWN, "--set=tcp-clients=2"], {"tcp-clients"}),
        (
            "bind",
            "resolvers/bind-cache-2m",
            [*GROWN, "--set=max-cache-size=2m"],
            {"max-cache-size"},
        ),
        ("bind", "servers/bind", ["--plan=falcon512"], {"minimal-responses"}),
        ("nsd", "servers/nsd", [*GROWN, "--set=tcp-count=2"], {"tcp-count", "server-count"}),
        ("nsd", "servers/nsd", ["--plan=mldsa44", "--udp-limit=4096"], {"ipv4-edns-size"}),
        ("knot", "servers/knot", [*GROWN, "--set=tcp-max-clients=2"], {"tcp-max-clients"}),
        ("pdns", "servers/pdns", GROWN, {"max-tcp-connections"}),
        (
            "recursor",
            "resolvers/pdns",
            [*GROWN, "--resolver=pdns:4.8", "--set=max-tcp-clients=1"],
            {"max-tcp-clients"},
        ),
        ("kresd", "resolvers/knot", ["--plan=mldsa44", "--set=cache.size=1m"], {"cache.size"}),
    ],
)
def test_the_lines_pass_the_softwares_own_check(
    run, report, lab, tmp_path, program, capture, flags, settings
):
    capture = RUNS / f"{capture}-p256/capture.pcap.xz"
    assert settings <= {it["setting"] for it in advice(report, capture, *flags)}
    blocks = run("dnsgauge", "analyze", capture, *flags).split("\n\n")
    (lines,) = (it for it in blocks if it.startswith(("# For", "-- For")))
    command, name, around = CHECKERS[program]
    (tmp_path / name).write_text(around.format(lines))
    # In the lab, a program that does start reaches no network.
    lab(f"PATH=$PATH:/usr/sbin; {command}")
    (tmp_path / name).write_text(around.format(lines + "\n  no-such-setting: 1"))
    lab(f"PATH=$PATH:/usr/sbin; ! {command}")


@pytest.mark.full
def test_the_advised_slots_end_a_collapse_and_a_quarter_of_them_does_not(report):
    load = ["lab", "run", "consequences", "--rate", 300, "--seconds", 5]
    assert report(*load, "--capture", "pcap")["results"][1]["has_collapsed"]
    lines = advice(report, "pcap", "--plan", "mldsa44")
    flags = [f"--set={it['setting']}={it['value']}" for it in lines]
    assert not report(*load, *flags)["results"][1]["has_collapsed"]
    quarter = f"--set=outgoing-num-tcp={int(value_of('outgoing-num-tcp', lines)) // 4}"
    assert report(*load, *flags, quarter)["results"][1]["has_collapsed"]


@pytest.mark.full
def test_the_advised_cache_ends_the_further_misses_and_a_quarter_of_it_does_not(report):
    load = ["lab", "run", "consequences", "--rate", 200, "--seconds", 6, "--ttl", 3600]
    slots = ["--set=outgoing-num-tcp=500", "--set=incoming-num-tcp=100"]

    def exchanges(size, *more):
        results = report(*load, *slots, f"--set=rrset-cache-size={size}", *more)["results"]
        return measured(results[1], "upstream_exchanges")

    small = exchanges("768k", "--capture", "pcap")
    lines = advice(report, "pcap", "--plan=mldsa44", *slots, "--set=rrset-cache-size=768k")
    mebibytes = int(value_of("rrset-cache-size", lines).removesuffix("m"))
    advised, ample = exchanges(f"{mebibytes}m"), exchanges("100m")
    assert advised < 1.03 * ample < min(small, exchanges(f"{256 * mebibytes}k"))


@pytest.mark.full
def test_the_advised_connections_let_powerdns_answer_and_a_quarter_of_them_does_not(run, report):
    def failures(plan, *lines, flags=()):
        lab = ["lab", "exec", "--server=pdns", "--zones=1", "--hosts=8", f"--plan={plan}", *flags]
        client = Path(__file__).with_name("held_connections.py")
        return int(run("dnsgauge", *lab, "--", sys.executable, client, *lines))

    assert failures("ecdsap256", flags=["--capture=all"]) == 0
    run("tshark", "-n", "-r", "all", "-Y", "ip.addr == 127.0.0.9", "-F", "pcap", "-w", "pcap")
    lines = advice(report, "pcap", "--plan=mldsa44", "--server=pdns")
    quarter = f"max-tcp-connections={int(value_of('max-tcp-connections', lines)) // 4}"
    assert failures("mldsa44", *(it["line"] for it in lines)) == 0
    assert failures("mldsa44") > 40 and failures("mldsa44", quarter) > 0
