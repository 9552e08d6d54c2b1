"""The lab, with real resolvers and clients in it."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from daemons import BINARY, EXAMPLE, ROOT
from labs import DIG, QUESTIONS, outcomes, results
from matrices import full, matrix

CLASSIC = ["rsasha1-nsec3", "rsa2048", "rsasha512", "p256", "p384", "ed25519", "ed448"]

CHAIN = """
import os, dns.dnssec, dns.message, dns.name, dns.query, dns.zonefile
def ask(name, rtype):
    query = dns.message.make_query(name, rtype, want_dnssec=True, flags=0x110)
    answer = dns.query.tcp(query, os.environ["DNSGAUGE_RESOLVER"], 10).answer
    assert answer[1][0].algorithm == 18
    return answer
name = dns.name.from_text(os.environ["DNSGAUGE_NAME"])
ds = dns.zonefile.read_rrsets(open(os.environ["DNSGAUGE_LAB"] + "/root.ds").read(), rdclass=None)[0]
for depth in (1, 2, 3):
    zone = name.split(depth)[1]
    keys, signatures = ask(zone, "DNSKEY")
    named = [key for key in keys if dns.dnssec.make_ds(zone, key, "SHA256") in ds]
    dns.dnssec.validate(keys, signatures, {zone: dns.rdataset.from_rdata_list(0, named)})
    ds, signatures = ask(name.split(depth + 1)[1], "DS" if depth < 3 else "A")
    dns.dnssec.validate(ds, signatures, {zone: keys})
print(ds)
"""


@matrix(
    resolver=["unbound", "bind", "builtin"],
    plan=CLASSIC,
    denial=["nsec", "nsec3", "opt-out", "compact"],
)
def test_resolvers_validate_what_we_serve(run, lab, resolver, plan, denial):
    if resolver == "builtin" and plan != "p256":
        plan = {"rsa2048": "mldsa44", "ed25519": "falcon512"}.get(plan, f"csk={plan}")
    flags = {"nsec3": ["--nsec3"], "opt-out": ["--nsec3", "--opt-out"]}.get(denial, [])
    run("dnsgauge", "zone", "sign", EXAMPLE, "--plan", "p256", *flags, "-o", "zone")
    flags = ["--sign-on-the-fly"] * (denial == "compact")
    flags += ["--zone", "zone", "--resolver", resolver, "--plan", plan]
    expected = [
        ("NOERROR" if denial == "compact" else status, is_secure or denial != "opt-out")
        for status, is_secure in QUESTIONS.values()
    ]
    assert outcomes(lab("dig @$DNSGAUGE_RESOLVER " + " ".join(QUESTIONS), *flags)) == expected


@pytest.mark.parametrize(
    "flags",
    [
        "--plan mldsa44",
        "--plan falcon512 --servers nsd --full-responses",
        full("--plan slhdsa128f"),
        "--resolver knot",
        "--resolver pdns --servers nsd",
    ],
)
def test_dig_gets_an_authenticated_answer(lab, flags):
    assert outcomes(lab(DIG, *flags.split())) == [("NOERROR", True)]


@matrix(
    origin=["mine.test", "10.in-addr.arpa"], resolver=["builtin", "unbound", "bind", "knot", "pdns"]
)
def test_no_resolver_answers_special_use_names_locally(lab, tmp_path, resolver, origin):
    (tmp_path / "zone").write_text("@ 60 SOA ns a 1 1 1 1 60\n@ NS ns\nns A 192.0.2.1\n")
    flags = ["--zone", "zone", "--origin", origin, "--resolver", resolver]
    assert outcomes(lab(DIG, *flags)) == [("NOERROR", True)]


def test_a_negative_response_to_a_ds_query_comes_with_its_soa(lab):
    ask = "dig @$DNSGAUGE_RESOLVER host0.zone1.bravo A zone1.bravo DS"
    assert "SOA" in lab(ask, "--signed-share", "0")


def test_a_cname_that_is_signed_on_the_fly_has_its_own_nsec(lab):
    printed = lab("dig @$DNSGAUGE_RESOLVER www.zone0.alfa NSEC", "--sign-on-the-fly")
    assert outcomes(printed) == [("NOERROR", True)] and "CNAME RRSIG NSEC" in printed


def test_a_replay_leaves_unsigned_zones_unsigned(lab, report):
    ask = "dig +norec +dnssec +nocookie @198.19.4.1 host0.zone0.alfa host1.zone1.bravo"
    lab(ask, "--plan", "unsigned", "--capture", "pcap")
    found = report("lab", "run", "replay", "pcap", "--plan", "mldsa44", "--repeats", 1)["results"]
    assert [(it["mean"] > 0, it["error"]) for it in found] == [(False, 0), (True, 0)]


def test_dnspython_validates_the_chain_of_algorithm_18(run):
    printed = run("dnsgauge", "lab", "exec", "--plan", "mldsa44", "--", sys.executable, "-c", CHAIN)
    assert " IN A 192.0.2." in printed


def test_a_resolver_that_does_not_validate_is_an_error(lab):
    assert (
        lab(
            "echo ran",
            "--plan",
            "mldsa44",
            "--resolver",
            "unbound",
            status=2,
            says="does not validate mldsa44",
        )
        == ""
    )


def test_the_command_has_no_route_out_and_its_status_passes(lab):
    routes = lab("cat /proc/thread-self/net/route; exit 7", status=7).splitlines()[1:]
    assert [route.split()[:3] for route in routes] == [["near0", "000012C6", "00000000"]]


def test_handshakes_pay_the_round_trip_and_the_capture_is_whole(run, lab):
    lab(DIG, "--plan", "mldsa44", "--rtt", "40", "--capture", "pcap")
    checks = ["-o", "tcp.check_checksum:TRUE", "-o", "udp.check_checksum:TRUE"]
    fields = ["-T", "fields", "-e", "tcp.analysis.initial_rtt"]
    trips = run("tshark", "-n", "-r", "pcap", "-Y", "dns && tcp", *fields).split()
    assert len(trips) == 12 and min(map(float, trips)) >= 0.04
    damaged = "tcp.checksum.status == 0 || udp.checksum.status == 0 || tcp.analysis.lost_segment"
    assert run("tshark", "-n", "-r", "pcap", *checks, "-Y", f"{damaged} || frame.len > 1514") == ""


def test_unbound_answers_over_a_long_path(lab):
    said = lab(f"{DIG} +tries=1 +time=20", "--plan", "p256", "--resolver", "unbound", "--rtt", 350)
    assert outcomes(said) == [("NOERROR", True)]
    assert int(said.split("Query time:")[1].split()[0]) > 1900


def test_loss_acts_on_packets(lab):
    ask = "dig +tries=1 +time=1 +norec @$DNSGAUGE_ROOT_SERVER . SOA"
    assert outcomes(lab(ask, "--rtt", "1")) == [("NOERROR", False)]
    assert "timed out" in lab(ask, "--loss", "100%", status=9)


def test_a_socket_on_all_addresses_answers_from_the_one_that_was_asked(lab):
    serve = f"{BINARY} serve {EXAMPLE} --listen 0.0.0.0:54 --listen [::]:54 2>&1"
    ask = "for at in 127.0.0.9 ::1; do dig -p 54 +tries=1 @$at example. SOA; done"
    printed = lab(f"({serve} &) | (read a; read b; {ask})")
    assert outcomes(printed) == [("NOERROR", False)] * 2


def test_an_ordinary_user_can_run_it_and_a_kill_leaves_nothing():
    user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        command = [shutil.copy(BINARY, folder), "lab", "exec", "--rtt", "2", "--capture", "pcap"]
        command += ["--", "sh", "-c", f"{DIG} | grep flags:.qr; setsid sleep 100 & sleep 100"]
        environment = {"PATH": "/usr/bin:/bin", "TMPDIR": folder}
        options = {"cwd": folder, "env": environment, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, **options, **user) as process:
            assert " ad;" in process.stdout.readline()
            process.kill()
            # The pipe ends only when all that hold it are gone, process 1 of the lab among them.
            process.communicate(timeout=20)
        assert os.listdir(folder) == ["dnsgauge"]


def test_without_user_namespaces_it_says_what_to_do(lab):
    forbid = "echo 0 > /proc/sys/user/max_pid_namespaces"
    printed = lab(f"{forbid} && {BINARY} lab exec -- true 2>&1", status=2, says="user namespaces")
    assert "sysctl" in printed


@pytest.mark.parametrize("flags", [[], full(["--servers", "nsd", "--full-responses"])])
def test_forecasts_of_post_quantum_plans_come_true(report, tmp_path, flags):
    found = report("lab", "run", "check-forecast", "--repeats", 1, "--html", "html", *flags)
    assert len(found["results"]) == 10 == 2 * (tmp_path / "html").read_text().count("<svg")
    for result in found["results"]:
        assert result["mean"] > 100 and abs(result["error"]) <= 0.05, result


@pytest.mark.full
def test_a_replay_gives_what_nsd_really_sent(run, refused, report):
    demo = ROOT / "tests/data/runs/resolvers/unbound-p256/capture.pcap.zst"
    found = results(report("lab", "run", "replay", demo, "--plan", "mldsa44", "--repeats", 1))
    assert found["mldsa44", "upstream_tcp_fallbacks"]["mean"] == pytest.approx(1911, rel=0.01)
    assert len(found) == 4 and all(abs(it["error"]) < 0.03 for it in found.values())
    run("dnsgauge", "analyze", demo, "--save", "profile")
    refused("lab", "run", "replay", "profile", says="is a Profile")


@pytest.mark.full
def test_a_root_server_is_replayed(report, corpus):
    capture = corpus / "captures" / "root-server-nsd-2016-60s.pcapng.xz"
    found = report("lab", "run", "replay", capture, "--plan", "mldsa44", "--repeats", 1)["results"]
    assert len(found) == 2 and all(abs(it["error"]) < 0.03 for it in found)


@pytest.mark.full
def test_the_timed_experiments_measure_every_plan(report, tmp_path):
    small = ["--queries", 200, "--repeats", 2, "--plan", "p384"]
    times = results(report("lab", "run", "validation-time", *small))
    assert times["unsigned", "factor_of_unsigned"]["mean"] == pytest.approx(1)
    assert len(times["ecdsap384", "elapsed_seconds"]["runs"]) == 2

    (tmp_path / "mine").write_text(
        '\ufeffkind = "cpu-starvation"\r\nzones = 2\r\nsign_on_the_fly = true'
    )
    load = results(report("lab", "run", "mine", *small))
    assert load["ecdsap384", "missing_verifications_per_query"]["mean"] == pytest.approx(
        1, abs=0.05
    )
    assert load["unsigned", "missing_verifications_per_query"]["mean"] == 0

    report("lab", "run", "calibrate", *small, "--resolver", "unbound", "--save", "host")
    rates = report("analyze", "--demo", "--plan", "p384", "--host", "host")["host"]["verify_rates"]
    assert json.dumps(rates).count('"Unbound ') == 1


@pytest.mark.full
def test_every_missing_name_costs_a_verification(report):
    flags = ["--plan=ed25519", "--plan=sk", "--queries=2000", "--repeats=1"]
    found = report("lab", "run", "cpu-starvation", *flags)
    assert [found["settings"][it] for it in ("zones", "hosts")] == [1, 2000]
    each = {
        (plan, names): results(found)[plan, f"{names}_verifications_per_query"]["mean"]
        for plan in ("ed25519", "sk")
        for names in ("normal", "existing", "missing")
    }
    assert each["ed25519", "missing"] == pytest.approx(1, abs=0.01) and found["warnings"] == []
    assert each["ed25519", "existing"] == pytest.approx(1, abs=0.01)
    assert each["ed25519", "normal"] < 0.5 and each["sk", "missing"] == 0


@pytest.mark.parametrize(
    ("flags", "sizes", "warning"),
    [
        ("--hosts=30", [4, 30], None),
        ("--zones=3", [3, 34], None),
        ("--zones=2 --hosts=5", [2, 5], "fewer hosts than queries"),
        ("--plan=sk --server=nsd", [1, 100], "SK-DNSSEC is left out"),
    ],
)
def test_starvation_has_a_host_for_each_query_or_says_so(report, flags, sizes, warning):
    small = ["--plan=p256", "--queries=100", "--repeats=1"]
    found = report("lab", "run", "cpu-starvation", *small, *flags.split())
    assert [found["settings"][it] for it in ("zones", "hosts")] == sizes
    assert [warning in it for it in found["warnings"]] == [True] * bool(warning)


@pytest.mark.parametrize(
    ("resolver", "program", "version", "line"),
    [
        ("pdns", "pdns_recursor", "5.1.9", "local-address=198.18.0.1"),
        ("pdns", "pdns_recursor", "5.2.0", "  listen: ['198.18.0.1:53']"),
        ("pdns", "pdns_recursor", "5.10.0", "  listen: ['198.18.0.1:53']"),
        ("knot", "kresd", "5.7.5", "net.listen('198.18.0.1', 53)"),
        ("knot", "kresd", "6.0.15", "    - interface: 198.18.0.1"),
    ],
)
def test_the_installed_version_decides_the_syntax(
    lab, tmp_path, monkeypatch, resolver, program, version, line
):
    """The stand-ins keep what they are given. The other tests run whichever version is on PATH."""
    keep = f"case $1 in -V|--version) echo {version};; *) cp recursor.conf {tmp_path};; esac"
    for name, script in [(program, keep), ("kresctl", 'cat "$2"')]:
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    lab("true", "--resolver", resolver, status=2, says="is not running")
    assert line in (tmp_path / "recursor.conf").read_text().splitlines()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('kind = "calibrate"\nrepeat = 2', "line 2: unknown field `repeat`"),
        ("zones = 2", "no `kind`"),
        ('kind = "replay"', "needs a capture"),
        ('kind = "check-forecast"\nzones = 0', "zones is 0"),
        ('schema = "dnsgauge.experiment/2"', "upgrade"),
        ('kind = "cpu-starvation"\nzones = 0', "zones is 0"),
        ('kind = "cpu-starvation"\nhosts = 0', "hosts is 0"),
        ('kind = "calibrate"\nserver = "nsd"\nservers = "bind"', "keep `server`"),
    ],
)
def test_a_bad_experiment_is_refused(text, words):
    done = subprocess.run([BINARY, "lab", "run", "-"], input=text, capture_output=True, text=True)
    assert done.returncode == 2 and words in done.stderr
