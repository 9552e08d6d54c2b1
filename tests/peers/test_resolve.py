"""`dnsgauge resolve` against Unbound, and as an operator starts it."""

import json
import resource
import socket
import sys
import urllib.request
from pathlib import Path

import dns.flags
import dns.message
import dns.query
import pytest
from daemons import ours, program_id
from labs import DIG, outcomes

ROOT = "$TTL 60\n. SOA ns. a. 1 1 1 1 60\n. NS ns.\nns. {}\nwww. A 192.0.2.1\n"


def ask(resolver, name):
    query = dns.message.make_query(name, "A", want_dnssec=True)
    return dns.query.udp_with_fallback(query, "127.0.0.1", 20, resolver.port)[0]


def outcome(resolver, name):
    reply = ask(resolver, name)
    return "AD" if reply.flags & dns.flags.AD else reply.rcode().name


@pytest.mark.full
def test_answers_agree_with_unbound(run):
    script = Path(__file__).with_name("hierarchy.py")
    found = json.loads(run("dnsgauge", "lab", "exec", "--", sys.executable, "-B", script, 3000))
    assert found["differences"] == []
    assert found["kinds"].keys() == {"0 True", "0 False", "2 False", "3 True", "3 False"}
    assert min(found["kinds"].values()) > 200


@pytest.mark.parametrize(("address", "record"), [("127.0.0.1", "A 127.0.0.1"), ("::1", "AAAA ::1")])
def test_it_resolves_from_the_usual_files_and_counts(run, tmp_path, address, record):
    (tmp_path / "plain").write_text(ROOT.format(record))
    run("dnsgauge", "zone", "sign", "plain", "--plan", "mldsa44", "-o", "signed")
    keys = [line for line in (tmp_path / "signed").open() if "\tDNSKEY\t257" in line]
    (tmp_path / "anchor").write_text(
        f"; autotrust trust anchor file\n{keys[0].strip()} ;{{id = 1}}"
    )
    (tmp_path / "hints").write_text(
        f"; hints\r\n.   3600000  NS  NS.\r\nNS.  3600000  {record}\r\n"
    )
    listen = f"[{address}]:0" if ":" in address else f"{address}:0"
    with ours(tmp_path, "serve", "signed", address=listen) as server:
        flags = ["--root-hints", "hints", "--trust-anchor", "anchor", "--metrics", "127.0.0.1:0"]
        flags += ["--server-port", server.port]
        with ours(tmp_path, "resolve", *flags, address=listen) as resolver:
            query = dns.message.make_query("WwW.", "A", want_dnssec=True)
            for _ in range(2):
                answer, over_tcp = dns.query.udp_with_fallback(query, address, 10, resolver.port)
                assert over_tcp and answer.flags & dns.flags.AD and len(answer.answer) == 2
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            page = opener.open(resolver.said[0].split()[1], timeout=10).read().decode()
            for name, count in [("queries", 4), ("cache_hits", 3), ("verifications", 2)]:
                assert f"\ndnsgauge_resolver_{name}_total {count}\n" in page
            resolver.terminate()
            assert resolver.wait(10) == 0
        with ours(tmp_path, "resolve", *flags, "--allow", "192.0.2.0/24") as closed:
            assert dns.query.udp(query, "127.0.0.1", 10, closed.port).rcode() == 5


def test_it_starts_only_with_servers_and_keys(refused, tmp_path):
    (tmp_path / "hints").write_text(". NS ns.\nns. A 127.0.0.1\n")
    (tmp_path / "ds").write_text(". DS 1 13 2 00\n")
    refused("resolve", "--trust-anchor", "ds", says="--root-hints")
    refused("resolve", "--root-hints", "ds", "--trust-anchor", "ds", says="no root server")
    refused("resolve", "--root-hints", "hints", "--trust-anchor", "hints", says="no DS or DNSKEY")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listen = ["--listen", f"127.0.0.1:{taken.getsockname()[1]}"]
        refused(
            "resolve", "--root-hints", "hints", "--no-validation", *listen, says="cannot listen"
        )


@pytest.mark.parametrize(
    ("flags", "expected"),
    [([], "SERVFAIL"), (["--require-post-quantum"], "SERVFAIL"), (["--accept-any-path"], "AD")],
)
def test_a_classical_path_alone_counts_only_if_asked_for(run, tmp_path, flags, expected):
    (tmp_path / "plain").write_text(ROOT.format("A 127.0.0.1"))
    ds = run("dnsgauge", "zone", "sign", "plain", "--plan=ecdsap256+mldsa44", "-o", "signed")
    (tmp_path / "ds").write_text(ds)
    lines = (tmp_path / "signed").read_text().splitlines(keepends=True)
    kept = [it for it in lines if not (it.startswith("www.") and "\tRRSIG\tA 18 " in it)]
    assert len(kept) == len(lines) - 1
    (tmp_path / "signed").write_text("".join(kept))
    with ours(tmp_path, "serve", "signed") as server:
        start = ["--root-hints=plain", "--trust-anchor=ds", f"--server-port={server.port}"]
        with ours(tmp_path, "resolve", *start, *flags) as resolver:
            assert [outcome(resolver, it) for it in ("www.", "ns.")] == [expected, "AD"]
            reasons = [it.text for it in ask(resolver, "www.").extended_errors()]
            assert reasons == ["the post-quantum path is missing"] * (expected != "AD")


def test_the_lab_can_still_try_a_classical_zsk_under_a_post_quantum_ksk(lab):
    plan = "--plan=ksk=mldsa44,zsk=ecdsap256"
    assert outcomes(lab(DIG, plan)) == [("NOERROR", True)]
    lab(DIG, plan, "--require-post-quantum", status=2, says="does not validate")


def test_it_says_once_that_descriptors_have_run_out(tmp_path):
    (tmp_path / "root").write_text(ROOT.format("A 127.0.0.1"))
    with ours(tmp_path, "serve", "root") as server:
        start = ["--root-hints=root", "--no-validation", f"--server-port={server.port}"]
        with ours(tmp_path, "resolve", *start) as resolver:
            pid = program_id(resolver)
            usual = resource.prlimit(pid, resource.RLIMIT_NOFILE)
            resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, usual[1]))
            for name in ("a.", "b.", "c."):
                reply = ask(resolver, name)
                assert reply.rcode().name == "SERVFAIL"
                assert "out of sockets" in reply.extended_errors()[0].text
            resource.prlimit(pid, resource.RLIMIT_NOFILE, usual)
            assert outcome(resolver, "www.") == "NOERROR"
            resolver.terminate()
            (line,) = resolver.stderr
    assert line.startswith("warning: ") and "limit of 3 open files" in line
