"""C-DNS against the packets that it was made from."""

import re
import subprocess

import cbor2
import cdns
import pytest
from daemons import LAB_RUN


@pytest.fixture
def rows(tmp_path):
    capture = subprocess.check_output(["zstd", "-dc", LAB_RUN])
    rows = [row for row in cdns.exchanges(capture) if not row[3][1][2] & 2][:2500]
    timed = [(row[2 + side][0], row[0][side]) for row in rows for side in (0, 1)]
    records = (record for _, record in sorted(timed, key=lambda it: it[0]))
    (tmp_path / "pcap").write_bytes(capture[:24] + b"".join(records))
    return rows


def test_it_gives_the_forecast_of_its_packets(report, rows, tmp_path):
    (tmp_path / "cdns").write_bytes(cdns.write(rows))
    packets, logged = (report("analyze", name, "--resolver=unbound") for name in ("pcap", "cdns"))
    assert logged["observed"] == packets["observed"] and packets["observed"]["rrsig_records"] > 999
    for ours, theirs in zip(logged["forecasts"], packets["forecasts"], strict=True):
        assert ours["verifications"] == pytest.approx(theirs["verifications"], rel=0.01)
        for leg in ("upstream", "client"):
            assert ours[leg]["tcp_fallbacks"] == theirs[leg]["tcp_fallbacks"]
            assert ours[leg]["response_bytes"] == theirs[leg]["response_bytes"]
    assert len(report("model", "fit", "cdns", "--holdout=0")["stages"]) == 4


def test_without_records_signatures_are_unknown_and_not_absent(
    run, refused, report, rows, tmp_path
):
    (tmp_path / "cdns").write_bytes(cdns.write(rows, has_records=False))
    packets, logged = report("analyze", "pcap"), report("analyze", "cdns", "--save=saved")
    unknown = dict.fromkeys(["responses_with_rrsig", "rrsig_records", "dnskey_records"])
    assert logged["observed"] == packets["observed"] | unknown
    assert any("cannot show signatures" in it for it in logged["warnings"])
    assert {(it["verdict"], it["verifications"]) for it in logged["forecasts"][1:]} == {
        ("unknown", None)
    }
    assert report("analyze", "saved") == logged
    refused("model", "fit", "cdns", "--holdout=0", says="without the records")
    assert ",,,true," in run("dnsgauge", "export", "cdns", "-o", "-")
    assert "≥0%" in run("dnsgauge", "analyze", "cdns")


@pytest.mark.parametrize("name", ["draft-0.5", "rfc8618"])
def test_a_compactors_file_loses_its_signatures_with_its_records(report, corpus, tmp_path, name):
    path = corpus / "cdns" / f"server-4945-items-{name}.cdns"
    whole = cbor2.loads(path.read_bytes())
    # The hints still claim them.
    for item in (item for block in whole[2] for item in block[3]):
        item.pop(12 if name == "rfc8618" else 13, None)
    (tmp_path / "cdns").write_bytes(cbor2.dumps(whole))
    found = report("analyze", "cdns")
    assert found["observed"]["rrsig_records"] is None
    assert found["observed"]["response_bytes"] == 3433509


def without(corpus, tmp_path, key):
    whole = cbor2.loads((corpus / "cdns/server-4945-items-rfc8618.cdns").read_bytes())
    for signature in (it for block in whole[2] for it in block[2][3]):
        signature.pop(key, None)
    (tmp_path / "cdns").write_bytes(cbor2.dumps(whole))
    return "cdns"


def test_a_field_that_was_not_stored_is_not_zero(refused, report, corpus, tmp_path):
    whole, sizeless = (
        report("analyze", without(corpus, tmp_path, key), "--plan=falcon512") for key in (99, 14)
    )
    fallbacks = [it["forecasts"][0]["upstream"]["tcp_fallbacks"] for it in (sizeless, whole)]
    assert fallbacks[0] <= fallbacks[1]
    assert any(re.search(r"EDNS size is unknown: \d{4}", it) for it in sizeless["warnings"])
    for flags in (2, 6):
        refused("analyze", without(corpus, tmp_path, flags), says="qr-dns-flags")


def test_the_stored_size_holds_where_a_server_compressed_more(report, rows, tmp_path):
    whole = cbor2.loads(cdns.write(rows))
    signed = [it for block in whole[2] for it in block[3] if it[9] > 300]
    for item in signed:
        item[9] -= 30
    (tmp_path / "cdns").write_bytes(cbor2.dumps(whole))
    expected = report("analyze", "pcap")["observed"]
    expected["response_bytes"] -= 30 * len(signed)
    assert report("analyze", "cdns", "--save=saved")["observed"] == expected
    assert report("analyze", "saved")["observed"] == expected
