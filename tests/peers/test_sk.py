"""SK-DNSSEC, with a client that follows its specification and shares no code with dnsgauge."""

import base64
import hashlib
import hmac
import os
import re
import shutil
import socket
import struct
import subprocess
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor

import dns.dnssec
import dns.edns
import dns.flags
import dns.message
import dns.name
import dns.query
import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import mlkem, padding
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from daemons import BINARY, ROOT, ours
from labs import DIG, outcomes, results

OPTION = 65053
ZONE = "$ORIGIN example.\n@ 60 SOA ns a 1 1 1 1 60\n@ NS ns\nwww A 192.0.2.1\nsub NS ns.\n"
ROOT_ZONE = "$TTL 60\n. SOA ns. a. 1 1 1 1 60\n. NS ns.\nns. A 127.0.0.1\n"
MASTER = """schema = "dnsgauge.sk-key/1"\nzone = "example."\nsuite = "{}"
[master]\nid = 7\nactivate = 0\noverlap = 0\nsecret = "{}"\n"""


class Modern:
    number, name, fresh, flags = 1, "modern", 24, []

    @staticmethod
    def mac(key, data):
        return hmac.digest(key, data, "sha256")[:16]

    @staticmethod
    def cipher(under, salt):
        return AESGCM(HKDF(hashes.SHA256(), 32, salt, b"dnsgauge sk 1").derive(under))

    def seal(self, under, terms, key, salt):
        return salt + self.cipher(under, salt).encrypt(bytes(12), key, terms)

    def open(self, under, terms, sealed):
        return self.cipher(under, sealed[:24]).decrypt(bytes(12), sealed[24:], terms)

    @staticmethod
    def encapsulate(public):
        return mlkem.MLKEM768PublicKey.from_public_bytes(public).encapsulate()


class Paper:
    number, name, fresh, flags = 2, "paper", 16, ["--sk-paper-suite"]

    @staticmethod
    def mac(key, data):
        return hmac.digest(key[16:], data, "md5")

    def seal(self, under, terms, key, iv):
        encryptor = Cipher(algorithms.AES(under[:16]), modes.CBC(iv)).encryptor()
        return iv + encryptor.update(key + self.mac(under, b"\xff" + terms + key))

    def open(self, under, terms, sealed):
        decryptor = Cipher(algorithms.AES(under[:16]), modes.CBC(sealed[:16])).decryptor()
        plain = decryptor.update(sealed[16:])
        assert plain[32:] == self.mac(under, b"\xff" + terms + plain[:32])
        return plain[:32]

    @staticmethod
    def encapsulate(public):
        key = os.urandom(32)
        return key, serialization.load_der_public_key(public).encrypt(key, padding.PKCS1v15())


def wire(name):
    return dns.name.from_text(name).to_wire()


def query_bytes(name, rtype, option):
    options = [dns.edns.GenericOption(OPTION, option)]
    return dns.message.make_query(
        name, rtype, use_edns=0, payload=1232, options=options, id=1, flags=0
    ).to_wire()


def ask(port, suite, key, query):
    """The reply's bytes and its option, once its MAC is checked."""
    with dns.query.make_socket(2, 2) as client:
        client.settimeout(10)
        client.sendto(query, ("127.0.0.1", port))
        reply = client.recv(4096)
    covered = wire("example.") + struct.pack(">H", len(query)) + query + reply[:-16]
    assert reply[-16:] == suite.mac(key, covered)
    return reply, dns.message.from_wire(reply).options[-1].data[:-16]


def open_grant(suite, key, option, zone):
    assert option[:2] == b"\x03\x02" and option[23:].startswith(wire(zone))
    terms = option[2 : 23 + len(wire(zone))]
    end = 2 + len(terms) + suite.fresh + 48
    return terms, option[2:end], suite.open(key, terms, option[end:])


def vectors(suite):
    master, key = bytes(range(32)), bytes(range(32, 64))
    terms = struct.pack(">BIII", suite.number, 7, 0, 2**32 - 1) + b"resolver" + wire("example.")
    certificate = terms + suite.seal(master, terms, key, b"\x55" * suite.fresh)
    query = query_bytes("www.example.", "A", b"\x01" + b"\xaa" * 16 + certificate)
    return master, key, certificate, query


@pytest.mark.parametrize("suite", [Modern(), Paper()])
def test_the_vectors_of_the_manual_are_what_the_server_sends(tmp_path, suite):
    master, key, certificate, query = vectors(suite)
    (tmp_path / "zone").write_text(ZONE)
    (tmp_path / "key.sk").write_text(MASTER.format(suite.name, base64.b64encode(master).decode()))
    flags = ["--sk-key-dir", ".", "--minimal-responses", *suite.flags]
    with ours(tmp_path, "serve", "zone", *flags) as server:
        reply, option = ask(server.port, suite, key, query)
    assert option == b"\x03\x00"
    manual = re.sub(r"\s", "", (ROOT / "docs" / "research" / "sk-format.md").read_text())
    assert f"certificate{certificate.hex()}reply{reply.hex()}" in manual
    assert suite.name == "paper" or query[: -len(certificate)].hex() in manual


@pytest.mark.parametrize("suite", [Modern(), Paper()])
def test_another_client_gets_certificates_under_our_keys(run, report, tmp_path, suite):
    (tmp_path / "zone").write_text(ZONE)
    made = [
        report("sk", "keygen", *zone, "--key-dir", "keys", *suite.flags)["keys"]
        for zone in (["Example", "--bootstrap"], ["sub.example"])
    ]
    files = [tmp_path / "keys" / key["file"] for keys in made for key in keys]
    assert [file.stat().st_mode & 0o777 for file in files] == [0o600] * 3
    with ours(tmp_path, "serve", "zone", "--sk-key-dir", "keys", *suite.flags) as server:
        asked = dns.message.make_query("example.", "DNSKEY", use_edns=0, payload=4096)
        assert len(dns.query.udp(asked, "127.0.0.1", 10, server.port).to_wire()) <= 512
        dnskey = dns.query.tcp(asked, "127.0.0.1", 10, server.port).answer[0][0]
        digest = dns.dnssec.make_ds("example.", dnskey, "SHA256").digest.hex()
        assert made[0][1]["ds"].lower().endswith(f" 253 2 {digest}")
        assert dnskey.key[:5] == wire("sk.") + bytes([suite.number])

        temporary, ciphertext = suite.encapsulate(dnskey.key[5:])
        query = query_bytes("example.", "SOA", b"\x02" + os.urandom(16) + ciphertext)
        option = ask(server.port, suite, temporary, query)[1]
        terms, certificate, key = open_grant(suite, temporary, option, "example.")
        assert struct.unpack(">I", terms[9:13])[0] == pytest.approx(
            time.time() + 30 * 86400, abs=60
        )

        query = query_bytes("x.sub.example.", "A", b"\x01" + os.urandom(16) + certificate)
        option = ask(server.port, suite, key, query)[1]
    child_terms, child_certificate, child_key = open_grant(suite, key, option, "sub.example.")
    master = base64.b64decode(tomllib.loads(files[2].read_text())["master"]["secret"])
    assert (
        suite.open(master, child_terms, child_certificate[len(child_terms) :]) == child_key != key
    )
    assert child_terms[13:21] == terms[13:21]


def test_keys_are_rolled_and_never_replaced(run, refused, report, tmp_path):
    (tmp_path / "zone").write_text(ZONE)
    place = ["example", "--key-dir", "keys"]
    run("dnsgauge", "sk", "keygen", "other", "--key-dir", "keys")
    refused("sk", "roll", *place, says="no master key of example.")
    refused("serve", "zone", "--sk-key-dir", "keys", says="no master key")
    run("dnsgauge", "sk", "keygen", *place, "--sk-paper-suite")
    refused("sk", "keygen", *place, says="keys of example.")
    (key,) = report("sk", "roll", *place, "--overlap", "2h")["keys"]
    assert key["suite"] == "paper" and key["overlap_ends"] - key["activate"] == 7200
    assert key["activate"] == pytest.approx(time.time() + 3600, abs=60)
    refused("sk", "roll", *place, "--activate-in", "1m", says="later --activate-in")
    refused("serve", "zone", "--sk-key-dir", "keys", says="--sk-paper-suite")
    assert len(list((tmp_path / "keys").iterdir())) == 3


@pytest.mark.parametrize("suite", [Modern(), Paper()])
def test_a_request_says_which_bootstrap_key_it_is_under(run, report, tmp_path, suite):
    (tmp_path / "zone").write_text(ZONE)
    place = ["example", "--key-dir", "keys"]
    made = report("sk", "keygen", *place, "--bootstrap", *suite.flags)["keys"][1:]
    made += report("sk", "roll", *place, "--bootstrap")["keys"]
    assert report("sk", "ds", *place)["keys"] == made[::-1]
    with ours(tmp_path, "serve", "zone", "--sk-key-dir", "keys", *suite.flags) as server:
        asked = dns.message.make_query("example.", "DNSKEY")
        keys = dns.query.tcp(asked, "127.0.0.1", 10, server.port).answer[0]
        digests = {dns.dnssec.make_ds("example.", it, "SHA256").digest.hex() for it in keys}
        assert digests == {it["ds"].split()[-1].lower() for it in made} and len(digests) == 2
        for dnskey in keys:
            temporary, ciphertext = suite.encapsulate(dnskey.key[5:])
            head = b"\x02" + hashlib.sha256(dnskey.to_wire()).digest()[:8] + os.urandom(8)
            query = query_bytes("example.", "SOA", head + ciphertext)
            open_grant(suite, temporary, ask(server.port, suite, temporary, query)[1], "example.")


def is_secure(folder, port, anchor, *flags):
    start = ["--root-hints=root", f"--trust-anchor={anchor}", f"--server-port={port}"]
    with ours(folder, "resolve", *start, *flags) as resolver:
        query = dns.message.make_query("ns.", "A", want_dnssec=True)
        return bool(dns.query.udp(query, "127.0.0.1", 20, resolver.port).flags & dns.flags.AD)


def test_a_bootstrap_key_of_the_first_release_rolls_with_both_anchors_working(run, tmp_path):
    shutil.copytree(ROOT / "tests" / "data" / "formats" / "1" / "sk", tmp_path / "keys")
    (tmp_path / "root").write_text(ROOT_ZONE)
    place = [".", "--key-dir=keys"]
    old = run("dnsgauge", "sk", "ds", *place)
    assert old.splitlines()[-1] == (tmp_path / "keys" / "ds").read_text().splitlines()[-1]
    (tmp_path / "old").write_text(old)
    (tmp_path / "new").write_text(run("dnsgauge", "sk", "roll", *place, "--bootstrap"))
    (tmp_path / "both").write_text(run("dnsgauge", "sk", "ds", *place))

    def working():
        with ours(tmp_path, "serve", "root", "--sk-key-dir=keys") as server:
            return [it for it in ("old", "new", "both") if is_secure(tmp_path, server.port, it)]

    assert working() == ["old", "new", "both"]
    (tmp_path / "keys" / "K.+bootstrap.sk").unlink()
    assert working() == ["new", "both"]


def test_only_bootstrap_keys_have_a_ds_and_their_number_is_limited(run, refused, tmp_path):
    place = ["example", "--key-dir=keys"]
    run("dnsgauge", "sk", "keygen", *place)
    refused("sk", "ds", *place, says="no bootstrap key")
    refused("sk", "roll", "other", "--key-dir=keys", "--bootstrap", says="no master key of other.")
    for _ in range(8):
        run("dnsgauge", "sk", "roll", *place, "--bootstrap")
    refused("sk", "roll", *place, "--bootstrap", says="8 bootstrap keys")
    assert run("dnsgauge", "sk", "ds", *place).count(" DS ") == 8


def test_the_true_reply_counts_after_a_damaged_one(run, tmp_path):
    """A relay stands for the server. It sends each reply that has a MAC twice, first damaged."""
    (tmp_path / "root").write_text(ROOT_ZONE)
    (tmp_path / "ds").write_text(run("dnsgauge", "sk", "keygen", ".", "--key-dir=keys"))

    def relay(front, port):
        """It takes no TCP, so it gives the DNSKEY over UDP, and no retry can hide a failure."""
        for _ in range(3):
            query, client = front.recvfrom(4096)
            with socket.create_connection(("127.0.0.1", port), 10) as back:
                back.sendall(struct.pack(">H", len(query)) + query)
                with back.makefile("rb") as stream:
                    reply = stream.read(int.from_bytes(stream.read(2)))
            if dns.message.from_wire(reply).options:
                front.sendto(reply[:-1] + bytes([reply[-1] ^ 1]), client)
            front.sendto(reply, client)

    with (
        ours(tmp_path, "serve", "root", "--sk-key-dir=keys") as server,
        socket.socket(type=socket.SOCK_DGRAM) as front,
        ThreadPoolExecutor() as pool,
    ):
        front.bind(("127.0.0.1", 0))
        front.settimeout(20)
        relayed = pool.submit(relay, front, server.port)
        assert is_secure(tmp_path, front.getsockname()[1], "ds", "--expected-rtt=2000")
        relayed.result()


def test_the_server_says_which_children_it_protects(run, tmp_path):
    cuts = ["signed NS ns.", f"signed DS 1 13 2 {'0' * 64}", "hidden.sub NS ns."]
    cuts += [f"c{it:02} NS ns." for it in range(22)]
    (tmp_path / "zone").write_text(ZONE + "\n".join(cuts))
    (tmp_path / "root").write_text(ROOT_ZONE)
    for zone in ("example", "sub.example", "hidden.sub.example"):
        run("dnsgauge", "sk", "keygen", zone, "--key-dir=keys")
    with ours(tmp_path, "serve", "zone", "root", "--sk-key-dir=keys") as server:
        said = [it.strip().removeprefix("sk: ") for it in server.said if it.startswith("sk: ")]
    named = " ".join(f"c{it:02}.example." for it in range(20))
    assert said == [
        ". has no master key here, and is served without MACs",
        "example. is served with MACs; children protected: 1 of 24",
        "example. protects sub.example.",
        "example. has a DS, and no master key, for signed.example.",
        f"example. has neither a master key nor a DS, and so leaves insecure: {named} and 2 more",
    ]


@pytest.mark.parametrize(
    "flags", ["sk", "sk --sk-paper-suite", "hybrid:ecdsap256", "hybrid:mldsa44 --full-responses"]
)
def test_dig_gets_ad_and_only_hybrids_have_signatures(run, lab, flags):
    ask = f"{DIG} +dnssec www.zone1.bravo a.b.host0.zone0.alfa"
    printed = lab(ask, "--plan", *flags.split(), "--capture", "pcap")
    assert outcomes(printed) == [("NOERROR", True), ("NOERROR", True), ("NXDOMAIN", True)]
    signed = run("tshark", "-n", "-r", "pcap", "-Y", "dns.resp.type == 46")
    assert bool(signed) == flags.startswith("hybrid")


@pytest.mark.parametrize("plan", ["sk", "hybrid:ecdsap256"])
def test_unbound_resolves_through_our_servers_as_plain_dns(lab, tmp_path, plan):
    (tmp_path / "conf").write_text(
        'server:\ninterface: 127.0.0.1@54\nusername: ""\nchroot: ""\npidfile: ""\ndo-ip6: no\n'
        'directory: ""\nuse-syslog: no\nroot-hints: root.hints\ntrust-anchor-file: root.ds\n'
        'trust-anchor-signaling: no\nmodule-config: "validator iterator"\n'
        "remote-control:\ncontrol-enable: no\n"
    )
    start = f"cd $DNSGAUGE_LAB; /usr/sbin/unbound -d -c {tmp_path}/conf 2>&1"
    ask = "dig -p 54 @127.0.0.1 $DNSGAUGE_NAME alfa. SOA"
    printed = lab(f"({start} &) | (grep -m1 -q 'start of service'; {ask})", "--plan", plan)
    assert outcomes(printed) == [("NOERROR", False), ("NOERROR", plan != "sk")]


def test_a_zone_on_nsd_resolves_below_a_parent_that_speaks_the_protocol(lab, tmp_path):
    soa = "@ 60 SOA ns a 1 1 1 1 60\n@ NS ns\n"
    child = "ns A 127.0.0.3\n"
    (tmp_path / "root").write_text(f"$ORIGIN .\n{soa}ns A 127.0.0.2\n$ORIGIN c.\n@ NS ns\n{child}")
    (tmp_path / "child").write_text(f"$ORIGIN c.\n{soa}{child}")
    (tmp_path / "conf").write_text(
        'server:\nip-address: 127.0.0.3\nusername: ""\ndatabase: ""\npidfile: ""\nxfrdfile: ""\n'
        'xfrdir: .\nzonesdir: ""\nzonelistfile: list\nlogfile: /dev/stderr\n'
        "remote-control:\ncontrol-enable: no\nzone:\nname: c.\nzonefile: child\n"
    )
    resolve = "resolve --listen 127.0.0.4 --root-hints root --trust-anchor anchor"
    script = f"""{BINARY} sk keygen . --key-dir keys > anchor
        (/usr/sbin/nsd -d -c conf & {BINARY} serve root --listen 127.0.0.2 --sk-key-dir keys &
        {BINARY} {resolve} &) 2>&1 |
        (grep -m3 -E 'listening|nsd started'; dig @127.0.0.4 ns. ns.c. no.c.)"""
    assert outcomes(lab(script)) == [("NOERROR", True), ("NOERROR", False), ("NXDOMAIN", False)]


def test_sizes_are_forecast_from_a_capture(report):
    flags = ["--plan", "sk", "--repeats", 1, "--queries", 1500]
    found = results(report("lab", "run", "check-forecast", *flags))
    for quantity in ("upstream_response_bytes", "upstream_total_bytes", "client_response_bytes"):
        assert abs(found["sk", quantity]["error"]) < 0.05
    assert found["sk", "verifications"]["mean"] == found["sk", "verifications"]["forecast"] == 0


@pytest.mark.full
def test_the_comparison_measures_every_quantity_and_needs_no_tcp(report, tmp_path):
    flags = ["--plan", "sk", "--hosts", 300, "--repeats", 1, "--rtt", 5, "--html", "html"]
    whole = report("lab", "run", "compare", *flags)
    found = results(whole)
    assert found["sk", "mix_upstream_tcp_fallbacks"]["mean"] == 0
    assert 1.2 < found["sk", "mix_upstream_bytes_per_query"]["of_unsigned"] < 3
    assert found["sk", "first_certificate_queries_per_second"]["mean"] > 0
    assert len(found) == 2 * 18 + 2 and len(whole["curves"]) == 6
    assert (tmp_path / "html").read_text().count("<svg") == 20 + 3


def test_other_commands_refuse_the_plan():
    for command in ["zone sign - -o - --plan sk", "model home --queries 1 --plan hybrid:p256"]:
        done = subprocess.run([BINARY, *command.split()], input="", capture_output=True, text=True)
        assert done.returncode == 2 and "`analyze` and the lab" in done.stderr
