"""The probe, against real resolvers, dnspython and Chromium."""

import json
import os
import re
import signal
import socket
import sys
import threading
import urllib.request
from contextlib import contextmanager

import dns.dnssec
import dns.flags
import dns.message
import dns.name
import dns.query
import dns.rcode
import dns.rdatatype
import dns.rrset
import pytest
from daemons import BINARY, ours

PROBE = f"{BINARY} probe resolver $DNSGAUGE_RESOLVER --zone $DNSGAUGE_PROBE_ZONE --format json"
CHROMIUM = "timeout 50 chromium --headless --no-sandbox --disable-gpu --no-proxy-server"
CHROMIUM += " --disable-background-networking --user-data-dir=$DNSGAUGE_LAB/chromium"
CASES = ["ecdsap256", "ed25519", "mldsa44", "padded", "stripped"]
WORDS = {"v": "validates", "i": "insecure", "f": "fails"}
TRIAL = "0123456789abcdef"

# What the page's script does.
VISIT = """
import contextlib, json, urllib.request
get = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
start = json.load(get("http://probe.lab/start"))
for host in start["hosts"]:
    with contextlib.suppress(OSError):
        get(f"http://{host}/")
print(get(f"http://probe.lab/done?{start['trial']}").read().decode())
"""


@pytest.mark.parametrize(
    ("flags", "expected", "downgraded"),
    [
        ("--resolver=unbound", "vvivv", None),
        ("--resolver=bind", "vvivv", None),
        ("--resolver=knot", "vvivv", None),
        ("--resolver=pdns", "vvivv", None),
        ("--resolver=builtin", "vvvvf", False),
        ("--accept-any-path", "vvvvv", True),
        ("--require-post-quantum", "vvvvf", False),
        ("--resolver=unbound --no-validation", "iiiii", None),
        ("--resolver=unbound --block-tcp", "vvfff", None),
        ("--resolver=bind --disable-algorithm=ed25519", "viivv", None),
        ("--plan=sk", "vvvvf", False),
    ],
)
def test_each_resolver_is_classified_correctly(lab, flags, expected, downgraded):
    is_blocked = "block" in flags
    found = json.loads(lab(PROBE + " --timeout 2" * is_blocked, *flags.split()))
    results = {it["algorithm"]: it for it in found["results"]}
    assert [results[case]["outcome"] for case in CASES] == [WORDS[it] for it in expected]
    assert found["can_be_downgraded"] == downgraded and found["warnings"] == []
    assert 512 <= results["ecdsap256"]["edns_size"] <= 1232 and results["ed25519"]["seconds"] > 0
    if is_blocked:
        assert "cannot take large answers" in results["mldsa44"]["reason"]
    elif "sk" not in flags:
        assert [results[case]["tcp"] for case in CASES[2:4]] == [True, True]
        assert results["ed25519"]["tcp"] is False


@pytest.mark.full
def test_every_algorithm_that_can_sign_can_be_probed(lab, report):
    found = json.loads(lab(PROBE + " --timeout 20", "--probe-algorithm=all", "--accept-any-path"))
    signers = [it["name"] for it in report("algorithms")["algorithms"] if it["implementation"]]
    outcomes = {it["algorithm"].removeprefix("oob-"): it["outcome"] for it in found["results"]}
    assert outcomes == dict.fromkeys([*signers, "padded", "stripped"], "validates")


def test_a_zone_without_a_ds_is_pointed_out(lab):
    found = json.loads(lab(PROBE, "--plan=unsigned"))
    assert "has no DS" in found["warnings"][0]


def test_other_zones_are_given_as_templates(lab):
    names = [
        f"--{flag}-name={{id}}-{{algorithm}}-{it}.probe.lab"
        for flag, it in [("valid", "good"), ("bogus", "bad")]
    ]
    command = PROBE.replace("--zone $DNSGAUGE_PROBE_ZONE", f"{' '.join(names)} --algorithm 15,18")
    results = json.loads(lab(command, "--resolver=unbound"))["results"]
    assert [(it["outcome"], it["tcp"]) for it in results] == [
        ("validates", None),
        ("insecure", None),
    ]


@contextmanager
def mock_resolver(is_silent, change=lambda reply: None):
    """Answers with AD for every name but those that it is silent on; `change` edits that."""
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))

        def serve():
            while (got := server.recvfrom(999))[0]:
                query = dns.message.from_wire(got[0])
                reply, name = dns.message.make_response(query), query.question[0].name
                reply.flags |= dns.flags.AD
                reply.answer = [dns.rrset.from_text(name, 1, "IN", "A", "192.0.2.1")]
                change(reply)
                if not is_silent(str(name)):
                    server.sendto(reply.to_wire(), got[1])

        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield f"127.0.0.1:{server.getsockname()[1]}"
        finally:
            server.sendto(b"", server.getsockname())
            thread.join()


@pytest.mark.parametrize(
    ("silent", "outcome"), [("bad", "fails"), ("good", "fails"), (".", "unreachable")]
)
def test_a_timeout_is_never_validation(report, silent, outcome):
    with mock_resolver(lambda name: silent in name) as address:
        flags = ["--valid-name=good.x", "--bogus-name=bad.x", "--algorithm=13", "--timeout=0.6"]
        (result,) = report("probe", "resolver", address, *flags)["results"]
    assert result["outcome"] == outcome and "timed out" in result["reason"]


@pytest.mark.parametrize(("fetches_all_keys", "outcome"), [(True, "fails"), (False, "validates")])
def test_a_fetch_of_keys_counts_only_if_the_control_has_none(report, fetches_all_keys, outcome):
    cases = {}

    def without_ad_and_with_one_servfail(reply):
        name, reply.flags = reply.question[0].name, reply.flags & ~dns.flags.AD
        trial, _, subject = name.labels[0].decode().partition("-")
        if reply.question[0].rdtype == dns.rdatatype.TXT:
            has_keys = cases.get(trial) == "mldsa44-bad" or fetches_all_keys
            text = "case mldsa44" if subject == "control" else "keys x" if has_keys else "edns 0"
            reply.answer = [dns.rrset.from_text(name, 1, "IN", "TXT", f'"{text}"')]
            return
        if subject == "mldsa44-bad" and cases[trial] != subject:
            reply.set_rcode(dns.rcode.SERVFAIL)
        cases[trial] = subject

    with mock_resolver(lambda _: False, without_ad_and_with_one_servfail) as address:
        (result,) = report("probe", "resolver", address, "--zone=p.example")["results"]
    assert result["outcome"] == outcome


@pytest.mark.full
def test_a_population_is_classified_exactly(report):
    found = report("lab", "run", "support", "--queries=2", "--save=probe.log")
    assert found["is_exact"] and found["warnings"] == []
    classes = {(*it["resolvers"], it["algorithm"]): it["found"] for it in found["results"]}
    assert classes["ours", "unbound", "mldsa44"] == ["mixed"]
    assert classes["unbound", "ours", "mldsa44"] == ["not supporting"]
    assert classes["bind", "no-ed25519", "ed25519"] == ["mixed"]
    for resolver in ("unbound", "bind", "knot", "pdns"):
        assert classes[resolver, "mldsa44"] == ["not supporting"]
    assert classes["ours", "knot", "mldsa44"] == ["mixed"]
    assert classes["knot", "no-validation", "ed25519"] == ["mixed"]
    summary = report("probe", "report", "probe.log")
    assert (summary["trials"]["counted"], summary["trials"]["control_failed"]) == (42, 2)
    mldsa = summary["results"][1]
    counts = [mldsa[it] for it in ("supporting", "mixed", "not_supporting", "failing")]
    assert counts == [6, 8, 26, 2] and mldsa["ranges"]["mixed"] == {"least": 8, "most": 8}
    assert (summary["downgradable"]["share"], summary["failing_for_size"]["share"]) == (4 / 6, 1)
    # The two clients of no-tcp alone do not reach the control, which is as large as ML-DSA.
    assert summary["fetching_unknown_keys"]["share"] == 12 / 40


@pytest.mark.full
@pytest.mark.parametrize(
    ("flag", "others"),
    [
        *[
            (f"--resolver={it}", {"mldsa44": "not_supporting"})
            for it in ("unbound", "knot", "pdns")
        ],
        ("--require-post-quantum", {"stripped": "failing"}),
    ],
)
def test_the_page_works_in_chromium(lab, report, flag, others):
    script = f"{CHROMIUM} --virtual-time-budget=30000 --dump-dom http://$DNSGAUGE_PROBE_ZONE/"
    page = lab(f"{script} && cp $DNSGAUGE_PROBE_LOG probe.log", flag)
    shown = dict(re.findall(r'data-algorithm="(\w+)" data-class="(\w+)"', page))
    assert shown == dict.fromkeys(CASES, "supporting") | others
    results = report("probe", "report", "probe.log")["results"]
    assert {it["algorithm"]: it[shown[it["algorithm"]]] for it in results} == dict.fromkeys(
        CASES, 1
    )


@pytest.mark.parametrize("resolver", ["unbound", "bind", "knot", "pdns", "builtin"])
def test_a_private_algorithm_has_a_control_of_its_own(lab, report, tmp_path, resolver):
    (tmp_path / "visit.py").write_text(VISIT)
    script = f"{sys.executable} visit.py && cp $DNSGAUGE_PROBE_LOG probe.log"
    shown = json.loads(lab(script, "--resolver", resolver, "--probe-algorithm=falcon512"))
    expected = "supporting" if resolver == "builtin" else "not_supporting"
    assert [it["class"] for it in shown["results"][:2]] == ["supporting", expected]
    assert report("probe", "report", "probe.log")["results"][1][expected] == 1
    assert " web unassigned-private-bad " in (tmp_path / "probe.log").read_text()


@pytest.mark.full
def test_another_page_embeds_the_script_over_https(lab, report, tmp_path):
    (tmp_path / "page.html").write_text('<script src="https://probe.lab/probe.js" async></script>')
    curl = "curl -sf --noproxy '*' --cacert $DNSGAUGE_LAB/ca.pem https://probe.lab/probe.js"
    browser = (
        f"{CHROMIUM} --ignore-certificate-errors --virtual-time-budget=30000 --dump-dom page.html"
    )
    lab(f"{curl} && {browser} && cp $DNSGAUGE_PROBE_LOG probe.log", "--resolver=bind")
    results = report("probe", "report", "probe.log")["results"]
    assert [it["supporting"] for it in results] == [1, 0, 1, 1, 1]


@contextmanager
def campaign(folder, *flags):
    with ours(folder, "probe", "serve", "--zone=P.example", "--http=127.0.0.1:0", *flags) as server:
        server.ask = lambda name, rtype, how=dns.query.tcp: how(
            dns.message.make_query(f"{name}p.example.", rtype, want_dnssec=True, payload=4096),
            "127.0.0.1",
            10,
            server.port,
        )
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        server.open = lambda path: opener.open(server.said[0].split()[1] + path, timeout=10)
        server.get = lambda path: json.load(server.open(path))
        yield server


def test_dnspython_validates_the_good_names_alone(tmp_path):
    with campaign(tmp_path) as server:
        origin = dns.name.from_text("p.example.")
        parent = {origin: server.ask("", "DNSKEY").answer[0]}
        printed = [server.stdout.readline().split() for _ in range(4)]
        assert [it[2] for it in printed[1:]] == ["NS", "A", "DS"]
        assert (
            printed[3][-1].lower() == dns.dnssec.make_ds(origin, parent[origin][0], 2).digest.hex()
        )
        for case in CASES:
            for kind in ("good", "bad"):
                name = f"{TRIAL}-{case}-{kind}."
                ds, keys = server.ask(name, "DS").answer, server.ask(name, "DNSKEY").answer
                own = {keys[0].name: keys[0]}
                dns.dnssec.validate(*ds, parent)
                dns.dnssec.validate(*keys, own)
                assert {dns.dnssec.make_ds(keys[0].name, key, 2) for key in keys[0]} == set(ds[0])
                for signed in (server.ask(name, "A").answer, server.ask(name, "MX").authority[2:]):
                    if kind == "good":
                        dns.dnssec.validate(*signed, own)
                    else:
                        pytest.raises(
                            dns.dnssec.ValidationFailure, dns.dnssec.validate, *signed, own
                        )
        assert {key.algorithm for key in keys[0]} == {13, 18} and {
            it.algorithm for it in keys[1]
        } == {13}
        for rtype in ("A", "DNSKEY"):
            sizes = [
                len(server.ask(f"{TRIAL}-{it}-good.", rtype).wire) for it in ("mldsa44", "padded")
            ]
            # The label of the second is a byte shorter, in the question and in the signer's name.
            assert sizes[0] - sizes[1] == 2
        assert len(server.ask(f"{TRIAL}-control.", "A").answer) == 1


def test_the_control_is_ml_dsa_but_for_its_number(tmp_path):
    with campaign(tmp_path) as server:
        (ds,), signature = server.ask(f"{TRIAL}-unassigned-good.", "DS").answer
        assert (ds.algorithm, signature[0].algorithm) == (100, 13)
        for rtype in ("A", "DNSKEY"):
            control, real = (
                server.ask(f"{TRIAL}-{it}-good.", rtype).answer for it in ("unassigned", "mldsa44")
            )
            assert (control[1][0].algorithm, control[1][0].key_tag) == (100, ds.key_tag)
            assert len(control[1][0].signature) == len(real[1][0].signature)
        assert dns.dnssec.make_ds(control[0].name, control[0][0], 2) == ds
        assert len(control[0][0].key) == len(real[0][0].key)


@pytest.mark.parametrize(
    ("flags", "statement", "logged"),
    [([], "the /24 or /48", "127.0.0.0/24"), (["--full-addresses"], "full IP", "127.0.0.1/32")],
)
def test_the_page_says_what_is_logged(tmp_path, flags, statement, logged):
    with campaign(tmp_path, *flags) as server:
        page = server.open("/").read().decode()
        server.get("/start")
    assert re.findall("the /24 or /48|full IP", page) == [statement]
    assert (tmp_path / "probe.log").read_text().split()[3] == logged


def test_it_truncates_rather_than_amplify(tmp_path):
    with campaign(tmp_path, "--rate=1") as server:
        name = f"{server.get('/start')['trial']}-"
        large = server.ask(f"{name}mldsa44-good.", "ANY", dns.query.udp)
        assert large.flags & dns.flags.TC and len(large.wire) < 80
        # A flood of made-up trials leaves the visitor's alone, which has a limit of its own.
        for trial, count in [(f"{TRIAL}-", 40), (name, 400)]:
            replies = [
                server.ask(f"{trial}ed25519-good.", "A", dns.query.udp) for _ in range(count)
            ]
            assert replies[0].answer and count / 4 < sum(len(it.wire) < 80 for it in replies)
            assert server.ask(f"{trial}ed25519-good.", "A").answer, "TCP has its own limit"
        with pytest.raises(urllib.error.HTTPError, match="429"):
            server.get("/start")
    log = (tmp_path / "probe.log").read_text()
    assert log.count(" limited ") == 2 and log.count("\n") < 330


@pytest.mark.full
def test_signing_is_bounded(tmp_path):
    with campaign(tmp_path, "--algorithm=slhdsa128s") as server:
        replies = (server.ask(f"{it:016x}-slhdsa128s-good.", "A") for it in range(200))
        assert any(it.rcode() == dns.rcode.SERVFAIL for it in replies)
        assert server.ask(f"{TRIAL}-ecdsap256-good.", "A").answer


def test_the_log_and_the_key_survive_a_kill(run, refused, report, tmp_path):
    keys = []
    for flags in ([], ["--full-addresses"]):
        with campaign(tmp_path, *flags) as server:
            keys.append(server.ask("", "DNSKEY").answer[0])
            server.ask(f"{server.get('/start')['trial']}-control.", "A")
            (child,) = run("pgrep", "-P", server.pid).split()
            os.kill(int(child), signal.SIGKILL)
            server.wait(10)
        with (tmp_path / "probe.log").open("a") as log:
            log.write("probe/1 17")
    assert keys[0] == keys[1]
    assert (
        re.findall(r"127\S+/\d+", (tmp_path / "probe.log").read_text())
        == ["127.0.0.0/24"] * 2 + ["127.0.0.1/32"] * 2
    )
    found = report("probe", "report", "probe.log")
    assert (found["events"], found["damaged_lines"], found["trials"]["unfinished"]) == (4, 2, 2)
    (tmp_path / "notes").write_text("mine")
    refused("probe", "serve", "--zone=a", "--listen=127.0.0.1:0", "--log=notes", says="probe log")
