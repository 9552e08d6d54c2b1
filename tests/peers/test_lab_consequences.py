"""`lab run consequences`, and the padding and the settings that it gives a real resolver.

The machine may be busy, so these tests judge counts, and times only by their order.
"""

import re

import pytest
from labs import DIG, outcomes
from matrices import full, matrix

SMALL = ["--zones", 20, "--rate", 40, "--queries", 120, "--rtt", 10]

# The root's server, the TLDs' and that of the zones below them, with questions for each.
SERVER_QUESTIONS = {
    "198.19.1.1": ". SOA absent. A alfa. A",
    "198.19.2.1": "alfa. DNSKEY zone0.alfa DS zone1.bravo A absent.alfa A",
    "198.19.4.1": "zone0.alfa DNSKEY zone0.alfa MX www.zone1.bravo A host1.zone1.bravo AAAA"
    " absent.zone0.alfa A absent.zone2.alfa A",
}


def figures(result):
    return {it["quantity"]: it for it in result["checks"]}


@pytest.mark.parametrize(
    ("server", "plan"),
    [
        ("builtin", "mldsa44"),
        ("nsd", "falcon512"),
        full("bind", "ecdsap256+mldsa44"),
        full("knot", "ksk=mldsa44,zsk=ecdsap256"),
        full("pdns", "csk=mldsa44"),
    ],
)
def test_padded_responses_have_the_sizes_of_the_plan(lab, server, plan):
    ask = "dig +tcp +norec +dnssec +nocookie"
    script = "; ".join(f"{ask} @{it} {questions}" for it, questions in SERVER_QUESTIONS.items())
    flags = ["--server", server, "--plan", plan]
    real, padded = (
        re.findall(r"MSG SIZE +rcvd: (\d+)", lab(script, *flags, *more))
        for more in ([], ["--padded"])
    )
    assert padded == real and len(real) == 13 and max(map(int, real)) > 2000


@matrix(resolver=["unbound", "bind", "knot", "pdns"], plan=["mldsa44", "falcon512"])
def test_installed_resolvers_validate_padded_zones(lab, resolver, plan):
    printed = lab(DIG + " absent.zone0.alfa", "--padded", "--plan", plan, "--resolver", resolver)
    assert outcomes(printed) == [("NOERROR", True), ("NXDOMAIN", True)]


@pytest.mark.parametrize("plan", ["sk", "oob:uov1s", "ed25519", "uov1p"])
def test_padding_that_cannot_give_the_sizes_is_refused(lab, plan):
    lab("true", "--padded", "--plan", plan, status=2, says="cannot be padded")


@pytest.mark.parametrize(
    ("resolver", "settings"),
    [
        ("unbound", "edns-buffer-size=1000 rrset-cache-size=512k"),
        ("bind", "edns-udp-size=1000 max-cache-size=4m"),
        ("knot", "net.bufsize=1000 cache.size=10m"),
        ("pdns", "edns-outgoing-bufsize=1000 max-cache-entries=500"),
    ],
)
def test_a_setting_reaches_the_resolver(run, lab, resolver, settings):
    flags = [f"--set={it}" for it in settings.split()]
    lab(DIG, "--resolver", resolver, "--capture", "pcap", *flags)
    upstream = "dns.flags.response == 0 && ip.dst == 198.19.4.1"
    fields = ["-T", "fields", "-e", "dns.rr.udp_payload_size"]
    assert set(run("tshark", "-n", "-r", "pcap", "-Y", upstream, *fields).split()) == {"1000"}


def test_a_forecast_is_set_beside_a_real_resolver_and_server(run, report):
    flags = ["--set", "outgoing-num-tcp=100", "--server", "nsd", "--capture", "pcap"]
    found = report("lab", "run", "consequences", *SMALL, *flags)
    today, plan = found["results"]
    assert [(it["plan"], it["is_padded"]) for it in (today, plan)] == [
        ("ecdsap256", False),
        ("mldsa44", True),
    ]
    assert plan["authenticated"] == today["authenticated"] > 100
    assert not plan["has_collapsed"] and plan["verdict_agrees"]
    before, after = figures(today), figures(plan)
    assert before["latency_mean_ms"]["measured"] > 1
    assert all(it["forecast"] is not None for it in after.values()), after
    # No signed response of this size fits UDP, and the direct client opens a connection for each.
    measured = {key: it["measured"] for key, it in after.items()}
    assert measured["upstream_tcp_fallbacks"] >= 0.9 * measured["upstream_exchanges"] > 50
    assert 10 < measured["upstream_connections_peak_open"] <= 100
    assert 100 < measured["server_connections_opened"] <= 120
    assert after["server_connections_opened"]["within"]
    queries = ["-Y", "dns.flags.response == 0", "-T", "fields", "-e", "ip.dst"]
    assert len(set(run("tshark", "-n", "-r", "pcap", *queries).split())) > 10


@pytest.mark.full
def test_unbound_collapses_until_it_has_more_slots(report):
    load = ["lab", "run", "consequences", "--rate", 200, "--seconds", 5]
    today, plan = report(*load)["results"]
    assert not today["has_collapsed"] and plan["has_collapsed"]
    assert (plan["verdict"], plan["verdict_agrees"]) == ("critical", True)
    assert plan["limiting_setting"] == "outgoing-num-tcp"
    assert all(it["within"] is None for it in plan["checks"])

    slots = ["--set", "outgoing-num-tcp=500", "--set", "incoming-num-tcp=200"]
    today, plan = report(*load, *slots)["results"]
    assert not plan["has_collapsed"] and plan["verdict_agrees"]
    for quantity in ("upstream_exchanges", "upstream_connections_opened"):
        assert figures(plan)[quantity]["within"], plan


@pytest.mark.full
def test_a_ramp_finds_the_rate_at_which_unbound_collapses(report):
    flags = ["--ramp", "--seconds", 4, "--plan", "rsa4096"]
    _, plan = report("lab", "run", "consequences", *flags)["results"]
    ramp = plan["ramp"]
    assert not plan["is_padded"]
    assert 10 < ramp["highest_carried"] < ramp["measured"] < ramp["lowest_collapsed"] < 1000
    assert 1 / 3 < ramp["forecast"] / ramp["measured"] < 3


@pytest.mark.full
def test_bind_opens_a_connection_for_each_fallback(report):
    flags = ["--resolver", "bind", "--plan", "falcon512", "--repeats", 2]
    results = report("lab", "run", "consequences", *SMALL, *flags)["results"]
    assert [it["seed"] for it in results] == [1, 1, 2, 2]
    for plan in results[1::2]:
        found = figures(plan)
        assert plan["verdict_agrees"] and found["upstream_tcp_fallbacks"]["measured"] > 20
        assert abs(found["upstream_connections_opened"]["error"]) < 0.35, found


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("consequences --resolver builtin", "takes an installed resolver"),
        ("consequences --plan sk", "no installed resolver knows"),
        ("consequences --rate 0", "the rate is 0"),
        ("consequences --set outgoing-num-tcp", "NAME=VALUE"),
        ("consequences --set outgoing-num-tpc=5", "outgoing-num-tcp"),
        ("consequences --set max-cache-size=2m", "BIND"),
        ("calibrate --ramp", "only consequences"),
    ],
)
def test_a_bad_load_is_refused(refused, arguments, words):
    refused("lab", "run", *arguments.split(), says=words)


def test_a_file_cannot_add_lines_to_the_configuration(refused, tmp_path):
    (tmp_path / "file").write_text('kind = "consequences"\nset = ["num-threads=1\\nport: 1"]')
    refused("lab", "run", "file", says="line 2: write NAME=VALUE")
