"""Zones that dnsgauge reads, signs and sizes, against BIND, ldns, dnspython and NSD."""

import re
import socket
import time

import dns.dnssec
import dns.message
import dns.query
import dns.zone
import pytest
from daemons import EXAMPLE, nsd
from matrices import matrix

DENIALS = [[], ["--nsec3"], ["--nsec3", "--opt-out"]]
CLASSIC = ["rsasha1-nsec3", "rsa1024", "rsa2048", "rsasha512", "p256", "p384", "ed25519", "ed448"]


def sign(run, plan, *flags, source=EXAMPLE):
    return run("dnsgauge", "zone", "sign", source, "--plan", plan, *flags, "-o", "signed")


@matrix(
    plan=[*CLASSIC, "csk=p256", "rsa2048+ed25519"],
    denial=[*DENIALS, ["--nsec3", "--salt", "ab12", "--iterations", "3"]],
)
def test_ldns_and_bind_accept_what_we_sign(run, tmp_path, plan, denial):
    (tmp_path / "ds").write_text(sign(run, plan, *denial, "--jitter", "5d"))
    run("ldns-verify-zone", "-Z", "-k", "ds", "signed")
    run("dnssec-verify", *["-z"] * ("csk" in plan), "-o", "example.", "signed")
    run("dnsgauge", "zone", "verify", "signed", "--ds", "ds")


@pytest.mark.full
@pytest.mark.parametrize(("plan", "denial"), [("rsasha1", []), *[("p256", it) for it in DENIALS]])
def test_the_root_zone_is_signed_again(run, report, corpus, tmp_path, plan, denial):
    root = corpus / "zones" / "root-2026-01-05.zone"
    if denial:
        # Before 1.9, ldns can loop forever on ZONEMD with NSEC3.
        lines = [line for line in root.read_text().splitlines() if "ZONEMD" not in line]
        root = tmp_path / "without-digest"
        root.write_text("\n".join(lines))
    made = report("zone", "sign", root, "--plan", plan, *denial, "-o", "signed")
    run("ldns-verify-zone", *["-Z"] * (not denial), "signed")
    run("dnssec-verify", "-o", ".", "signed")
    forecast = report("zone", "forecast", root, "--plan", plan, *denial)["forecasts"][0]
    assert [forecast["signatures"], forecast["records"]] == [made["signatures"], made["records"]]


def test_we_read_the_records_that_bind_reads(run):
    sign(run, "unsigned")
    theirs, ours = (
        run("named-compilezone", "-q", "-i", "none", "-o", "-", "example.", file).splitlines()
        for file in (EXAMPLE, "signed")
    )
    assert len(ours) > 50
    assert [line for line in ours if "ZONEMD" not in line] == [
        line for line in theirs if "ZONEMD" not in line
    ]


def test_dnspython_validates_every_mldsa44_signature(run, report, tmp_path):
    made = report("zone", "sign", EXAMPLE, "--plan", "mldsa44", "--nsec3", "-o", "signed")
    zone = dns.zone.from_file(str(tmp_path / "signed"), "example.", relativize=False)
    keys, count = {zone.origin: zone.find_rdataset(zone.origin, "DNSKEY")}, 0
    for name, signatures in zone.iterate_rdatasets():
        for rrsig in signatures if signatures.covers else []:
            dns.dnssec.validate_rrsig(zone.find_rrset(name, signatures.covers), rrsig, keys)
            count += rrsig.algorithm == 18
    assert count == made["signatures"]
    zone.verify_digest()


@pytest.mark.parametrize(
    "algorithm",
    ["RSASHA1", "RSASHA256", "RSASHA512", "ECDSAP256SHA256", "ECDSAP384SHA384", "ED25519", "ED448"],
)
def test_keys_go_both_ways_between_bind_and_us(run, report, tmp_path, algorithm):
    ours = report("zone", "keygen", "example", "--plan", algorithm, "--key-dir", "ours")["keys"]
    key = f"ours/{ours[0]['file']}"
    assert (tmp_path / f"{key}.private").stat().st_mode & 0o777 == 0o600
    assert run("dnssec-dsfromkey", "-2", f"{key}.key").split() == ours[0]["ds"].split()
    lines = EXAMPLE.read_text()
    (tmp_path / "plain").write_text(re.sub(r"\tZONEMD[^)]*\)", "", lines))
    run("dnssec-signzone", "-S", "-K", "ours", "-o", "example.", "-f", "by-bind", "plain")
    run("dnsgauge", "zone", "verify", "by-bind", "--ds", ours[0]["ds"])

    (tmp_path / "theirs").mkdir()
    ksk = run("dnssec-keygen", "-K", "theirs", "-a", algorithm, "-f", "KSK", "example.").strip()
    run("dnssec-keygen", "-K", "theirs", "-a", algorithm, "example.")
    sign(run, algorithm, "--key-dir", "theirs")
    run("ldns-verify-zone", "-k", f"theirs/{ksk}.key", "signed")


@pytest.mark.parametrize("flags", [["-3", "-"], ["-3", "ab", "-H", "2", "-A"]])
def test_we_accept_the_nsec3_chains_of_bind(run, tmp_path, flags):
    run("dnsgauge", "zone", "keygen", "example", "--plan", "p256", "--key-dir", ".")
    (tmp_path / "plain").write_text(re.sub(r"\tZONEMD[^)]*\)", "", EXAMPLE.read_text()))
    made = run("dnssec-signzone", "-t", "-S", *flags, "-o", "example.", "-f", "by-bind", "plain")
    run("dnsgauge", "zone", "verify", "by-bind")
    (tmp_path / "log").write_text(made)
    count = re.search(r"Signatures generated: +(\d+)", made)[1]
    flags = ["--current=p256", "--host=reference"]
    report = run("dnsgauge", "zone", "signing-time", "log", *flags)
    assert f"made {count} signatures" in " ".join(report.split())


def size(port, name, rtype):
    query = dns.message.make_query(name, rtype, want_dnssec=True)
    with socket.create_connection(("127.0.0.1", port), 10) as connection:
        dns.query.send_tcp(connection, query, time.time() + 10)
        return int.from_bytes(connection.recv(2))


@matrix(
    zone=["example", "root-2026-01-05", "nlnetlabs.nl-2014-axfr"],
    plan=["rsa2048", "p256"],
    denial=DENIALS,
)
def test_forecast_sizes_are_what_nsd_sends(request, report, tmp_path, zone, plan, denial):
    source = EXAMPLE
    if zone != "example":
        source = request.getfixturevalue("corpus") / "zones" / f"{zone}.zone"
    forecast = report("zone", "forecast", source, "--plan", plan, *denial)["forecasts"][0]
    made = report("zone", "sign", source, "--plan", plan, *denial, "-o", "signed")
    assert forecast["signatures"] == made["signatures"]
    assert forecast["text_bytes"] == pytest.approx((tmp_path / "signed").stat().st_size, rel=0.02)
    assert forecast["wire_bytes"] == report("zone", "verify", "signed")["zone"]["wire_bytes"]
    assert len(forecast["answers"]) >= 3
    with nsd(tmp_path, {made["origin"]: "signed"}) as port:
        assert size(port, made["origin"], "DNSKEY") == forecast["dnskey_answers"][0]["bytes"]
        for answers in forecast["answers"]:
            for example in (answers[key] for key in ("smallest", "median", "largest")):
                assert size(port, example["name"], example["type"]) == example["bytes"], example
