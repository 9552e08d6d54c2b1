"""`dnsgauge serve` against NSD, and under clients that misbehave."""

import random
import signal
import socket
import struct

import dns.dnssec
import dns.flags
import dns.message
import dns.name
import dns.query
import dns.rcode
import dns.rdatatype
import dns.zone
import pytest
from daemons import EXAMPLE, nsd, ours
from matrices import matrix

OTHER = """$ORIGIN other.
@ 60 SOA ns a 1 1 1 1 30
@ 60 NS ns
ns 60 A 192.0.2.1
here 60 CNAME ns1.example.
nowhere 60 CNAME absent.example.
*.star 60 CNAME here
moved 60 DNAME example.
one 60 CNAME two
two 60 CNAME one
"""
TYPES = ["A", "AAAA", "NS", "DS", "SOA", "MX", "TXT", "CNAME", "DNAME", "DNSKEY", "NSEC", "SRV"]


def ask(port, name, rtype, address="127.0.0.1", via=dns.query.udp, **options):
    query = dns.message.make_query(name, rtype, **options)
    return via(query, address, port=port, timeout=10)


def questions(zones, count):
    chance = random.Random(1)
    names = sorted({parent for zone in zones for name in zone for parent in (name, name.parent())})
    # NSD takes the owner of an NSEC3 for a name that exists, against RFC 5155 §7.2.8.
    names = [name for name in names if len(name[0]) != 32]
    for _ in range(count):
        name = chance.choice(names)
        labels = [b"q" if label == b"*" else label for label in name.labels]
        for _ in range(chance.choice([0, 0, 0, 1, 1, 2])):
            labels.insert(0, chance.choice([b"a", b"WWW", b"ns1", b"zz", b"0"]))
        yield dns.name.Name(labels), chance.choice(TYPES)


def required(response):
    """All but an NS set beside an answer, and addresses that are no in-domain glue."""
    is_referral = not response.flags & dns.flags.AA
    cuts = [it.name for it in response.authority if it.rdtype == dns.rdatatype.NS and is_referral]
    glue = [it for it in response.additional if any(map(it.name.is_subdomain, cuts))]
    proofs = [it for it in response.authority if dns.rdatatype.NS not in (it.rdtype, it.covers)]
    sections = response.answer, proofs, glue
    lines = [{line for it in sets for line in str(it).lower().split("\n")} for sets in sections]
    return response.rcode(), dns.flags.to_text(response.flags), response.ednsflags, cuts, lines


@matrix(denial=[[], ["--nsec3"], ["--nsec3", "--opt-out"]], minimal=[True, False])
def test_answers_agree_with_nsd(run, tmp_path, denial, minimal):
    (tmp_path / "plain").write_text(OTHER)
    files, zones = {"example.": "a", "other.": "b"}, []
    for source, (origin, file) in zip((EXAMPLE, "plain"), files.items(), strict=True):
        run("dnsgauge", "zone", "sign", source, "--plan", "rsa2048", *denial, "-o", file)
        zones.append(dns.zone.from_file(str(tmp_path / file), origin, relativize=False))
    flags, seen = ["--minimal-responses"] * minimal, set()
    with (
        nsd(tmp_path, files, minimal=minimal) as port,
        ours(tmp_path, "serve", "a", "b", *flags) as server,
    ):
        for number, (name, rtype) in enumerate(questions(zones, 700)):
            options = [{"want_dnssec": True}, {"want_dnssec": True, "payload": 700}, {}][number % 3]
            theirs, mine = (ask(it, name, rtype, **options) for it in (port, server.port))
            seen |= {theirs.rcode(), dns.flags.to_text(theirs.flags)}
            types = {it.rdtype for it in theirs.answer}
            if theirs.rcode() == 3 and (dns.rdatatype.DNAME in types or "here.ex" in str(name)):
                # NSD's proof lacks a record after a DNAME, and below a name that opt-out left out.
                assert mine.rcode() == 3
                continue
            if theirs.flags & dns.flags.TC:
                assert mine.flags == theirs.flags, (name, rtype)
                options = {**options, "via": dns.query.tcp}
                theirs, mine = (ask(it, name, rtype, **options) for it in (port, server.port))
            assert required(mine) == required(theirs), (name, rtype)
    assert seen >= {0, 3, 5, "QR RD", "QR AA RD", "QR AA TC RD"}


def test_compact_denial_of_existence_is_that_of_rfc_9824(tmp_path):
    with ours(tmp_path, "serve", EXAMPLE, "--sign-on-the-fly", "--plan", "mldsa44") as server:
        secure = {"via": dns.query.tcp, "want_dnssec": True}
        keys = ask(server.port, "example.", "DNSKEY", **secure).answer[0]
        ds = [str(dns.dnssec.make_ds(keys.name, key, "SHA256")) for key in keys if key.flags & 1]
        assert server.stdout.readline().lower().split()[3:] == ds[0].split()
        response = ask(server.port, "No.example.", "A", **secure)
        nsec, signatures = response.authority[2:]
        dns.dnssec.validate(nsec, signatures, {keys.name: keys})
        assert (response.rcode(), len(response.authority)) == (0, 4)
        assert str(nsec[0]).replace("TYPE128", "NXNAME") == r"\000.no.example. RRSIG NSEC NXNAME"
        compact_ok = ask(server.port, "no.example.", "A", ednsflags=0x4000, use_edns=0, **secure)
        assert (compact_ok.rcode(), compact_ok.ednsflags) == (3, 0xC000)
        assert ask(server.port, "no.example.", "A").rcode() == 3
        assert ask(server.port, "no.example.", 128).rcode() == dns.rcode.FORMERR


def test_queries_that_cannot_be_served_get_the_right_error(tmp_path):
    with ours(tmp_path, "serve", EXAMPLE) as server:
        assert ask(server.port, "example.", "A", use_edns=1).rcode() == dns.rcode.BADVERS
        assert ask(server.port, "example.", "TXT", rdclass="CH").rcode() == dns.rcode.REFUSED
        assert ask(server.port, "example.", "AXFR", via=dns.query.tcp).rcode() == dns.rcode.REFUSED
        assert ask(server.port, "example.", "SOA", flags=4 << 11).rcode() == dns.rcode.NOTIMP


def test_idle_and_dripping_clients_make_way(tmp_path):
    with ours(tmp_path, "serve", EXAMPLE, "--tcp-connections", "4") as server:
        slow = [socket.create_connection(("127.0.0.1", server.port), 10) for _ in range(8)]
        assert slow[0].recv(1) == b""
        slow[-1].send(b"\xff")
        assert ask(server.port, "example.", "SOA", via=dns.query.tcp).answer
    with ours(tmp_path, "serve", EXAMPLE, "--tcp-idle", "0.2") as server:
        client = socket.create_connection(("127.0.0.1", server.port), 10)
        wire = dns.message.make_query("example.", "SOA").to_wire()
        client.sendall(3 * (struct.pack("!H", len(wire)) + wire) + b"\0")
        assert all(dns.query.receive_tcp(client)[0].answer for _ in range(3))
        assert client.recv(1) == b""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_cleanly(tmp_path, stop):
    with ours(tmp_path, "serve", EXAMPLE) as server:
        server.send_signal(stop)
        assert server.wait(10) == 0
