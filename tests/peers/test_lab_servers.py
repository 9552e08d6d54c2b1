"""The lab with each installed authoritative server."""

import re
import subprocess

import pytest
from daemons import BINARY, EXAMPLE
from labs import DIG, QUESTIONS, outcomes, results
from matrices import full, matrix
from server_captures import record

SERVERS = ["nsd", "knot", "bind", "pdns"]
NSEC3 = ["--nsec3"]
ASK_FOR_HOST = "dig +norec +dnssec +nocookie +ignore @$SERVER $DNSGAUGE_NAME"
SERVER = "SERVER=$(dig +short @$DNSGAUGE_RESOLVER ns.zone0.alfa)"


@matrix(
    server=SERVERS,
    validation=[
        ("unbound", "rsa2048", []),
        ("bind", "ed25519", NSEC3),
        ("builtin", "falcon512", [*NSEC3, "--opt-out"]),
        ("builtin", "mldsa44", []),
    ],
)
def test_each_serves_every_kind_of_answer_to_a_validator(run, lab, server, validation):
    resolver, plan, denial = validation
    run("dnsgauge", "zone", "sign", EXAMPLE, "--plan", "p256", *denial, "-o", "zone")
    flags = ["--zone=zone", "--server", server, "--resolver", resolver, "--plan", plan]
    expected = [(status, ad or "--opt-out" not in denial) for status, ad in QUESTIONS.values()]
    assert outcomes(lab("dig @$DNSGAUGE_RESOLVER " + " ".join(QUESTIONS), *flags)) == expected


@pytest.mark.parametrize("server", SERVERS)
def test_each_serves_the_salt_and_iterations_of_a_zone(run, lab, server):
    run("ldns-keygen", "-a", "ECDSAP256SHA256", "example.")
    zone = "example. 60 SOA ns.example. a. 1 1 1 1 60\\nexample. 60 NS ns.example.\\n"
    run(
        "sh",
        "-ec",
        f"printf '{zone}' > zone; ldns-signzone -n -s 0aff -t 3 zone $(basename K*.key .key)",
    )
    printed = lab(
        "dig +dnssec @$DNSGAUGE_RESOLVER x.example", "--zone=zone.signed", "--server", server
    )
    assert outcomes(printed) == [("NXDOMAIN", True)] and "1 0 3 0AFF" in printed


@matrix(server=SERVERS, plan=["unsigned", "ed448", "mldsa87", "sqisign1", "oob:mldsa44"])
def test_each_serves_algorithms_that_it_does_not_know(lab, server, plan):
    printed = lab(f"{DIG} missing.zone0.alfa", "--server", server, "--plan", plan, "--zones=1")
    assert outcomes(printed) == [("NOERROR", plan != "unsigned"), ("NXDOMAIN", plan != "unsigned")]


@pytest.mark.parametrize(
    ("flags", "has_ns_set"),
    [
        ("--server nsd", True),
        ("--server bind", True),
        ("--server knot", False),
        ("--server pdns", False),
        ("--server builtin", False),
        ("--server nsd --minimal-responses", False),
        ("--server bind --minimal-responses", False),
        ("--servers nsd", False),
        ("--servers bind", False),
        ("--servers nsd --full-responses", True),
        ("--servers bind --full-responses", True),
    ],
)
def test_responses_are_the_softwares_own_unless_they_are_chosen(lab, flags, has_ns_set):
    printed = lab(f"{SERVER}; {ASK_FOR_HOST}", *flags.split())
    assert f"ANSWER: 2, AUTHORITY: {2 if has_ns_set else 0}," in printed


@pytest.mark.parametrize("server", SERVERS)
def test_only_bind_truncates_an_address_under_falcon(lab, server):
    printed = lab(f"{SERVER}; {ASK_FOR_HOST}", "--server", server, "--plan", "falcon512")
    assert re.findall(r"flags: (qr[\w ]+);", printed) == [
        "qr aa tc" if server == "bind" else "qr aa"
    ]


@pytest.mark.parametrize("server", ["nsd", *map(full, ["knot", "bind", "pdns"])])
def test_a_capture_of_each_holds_what_its_client_counted(report, tmp_path, server):
    counts = record(server, "falcon512", tmp_path / "pcap")
    observed = report("analyze", "pcap")["observed"]
    assert observed["queries"] == counts["exchanges"] + counts["tcp_fallbacks"]
    assert observed["response_bytes"] == counts["response_bytes"] and counts["tcp_fallbacks"] > 100


@pytest.mark.parametrize("server", ["pdns", *map(full, ["nsd", "knot", "bind"])])
def test_experiments_take_each(report, tmp_path, server):
    (tmp_path / "mine").write_text('kind = "check-forecast"\nservers = "nsd"\nzones = 4')
    small = ["--plan=mldsa44", "--queries=100", "--repeats=1"]
    found = report("lab", "run", "mine", "--server", server, *small)
    assert (found["settings"]["servers"], found["settings"]["default_responses"]) == (server, True)
    assert (
        found["warnings"] == [] and results(found)["mldsa44", "upstream_tcp_fallbacks"]["mean"] > 20
    )


def refusal(folder, *flags):
    command = [BINARY, "lab", "exec", *flags, "--", "true"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2
    return done.stderr


def test_a_zone_that_the_server_refuses_is_named(tmp_path):
    zone = "$ORIGIN mine.\n@ 60 SOA ns a 1 1 1 1 60\n@ NS ns\nns A 192.0.2.1\n*.a NS ns\n"
    (tmp_path / "zone").write_text(zone)
    said = refusal(tmp_path, "--server=bind", "--zone=zone")
    assert "BIND does not serve mine." in said and "not loaded" in said


def test_full_responses_are_refused_where_the_software_has_none(tmp_path):
    assert "Knot DNS never sends" in refusal(tmp_path, "--server=knot", "--full-responses")
