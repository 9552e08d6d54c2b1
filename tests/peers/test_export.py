"""`export`, read by DuckDB, against `analyze` and tshark."""

import re
import struct
import subprocess

import dns.message
import dns.reversename
import dns.rrset
import duckdb
import pytest
from daemons import BINARY, LAB_RUN, ROOT

PLANS = ["--plan=mldsa44", "--plan=falcon512"]


@pytest.fixture
def sql(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        yield lambda query: connection.sql(query).fetchall()


def test_the_queries_of_the_manual_give_the_forecast(run, report, sql):
    run("dnsgauge", "export", LAB_RUN, *PLANS, "-o", "dns.parquet")
    queries = re.findall(r"```sql\n(.*?)```", (ROOT / "docs" / "export.md").read_text(), re.S)
    legs, servers, busiest = map(sql, queries)
    mldsa, falcon = report("analyze", LAB_RUN, *PLANS, "--set=rrset-cache-size=1g")["forecasts"]
    keys = ["exchanges", "tcp_fallbacks", "response_bytes"]
    assert legs == [(leg, *map(mldsa[leg].get, keys)) for leg in ("client", "upstream")]
    # What NSD truncated when the same queries met ML-DSA-44.
    assert sum(it[1] for it in servers) == 1911
    peak = falcon["upstream"]["response_bytes_per_second"]["peak"]
    assert busiest[0][1] == pytest.approx(peak, rel=0.25)


@pytest.mark.parametrize(
    "name",
    [
        "captures/root-server-nsd-2016-60s.pcapng.xz",
        "cdns/server-4945-items-rfc8618.cdns",
        "dnstap/bind-twelve-message-types.dnstap",
    ],
)
@pytest.mark.parametrize("only", [[], ["--only=root"]])
def test_sums_equal_those_of_analyze(run, report, sql, corpus, name, only):
    flags = [corpus / name, "--plan=ecdsap256+mldsa44", "--plan=csk=ed25519", *only]
    run("dnsgauge", "export", *flags, "-o", "dns.parquet")
    found = report("analyze", *flags)
    columns = ["observed", "ecdsap256_and_mldsa44", "csk_ed25519"]
    for column, it in zip(columns, [found["today"], *found["forecasts"]], strict=True):
        sums = f"count(*), count_if({column}_fallback), sum({column}_bytes)"
        keys = ["exchanges", "tcp_fallbacks", "response_bytes"]
        expected = tuple((it["upstream"][key] or 0) + (it["client"][key] or 0) for key in keys)
        assert sql(f"SELECT {sums} FROM 'dns.parquet'") == [expected], column


def test_rows_are_those_of_tshark_with_clients_only_if_asked(run, sql, corpus, tmp_path):
    capture = corpus / "captures" / "rawip-ipv6-signed-responses-only.pcap"
    fields = ["frame.time_epoch", "ipv6.dst", "ipv6.src", "dns.qry.name", "udp.length"]
    flags = ["-Y", "dns.flags.response==1", "-T", "fields", *(f"-e{it}" for it in fields)]
    lines = run("tshark", "-n", "-r", capture, *flags).splitlines()
    expected = [
        (
            round(float(time) * 1e6),
            client,
            server,
            name.replace("<Root>", "") + ".",
            int(length) - 8,
        )
        for time, client, server, name, length in map(str.split, lines)
    ]
    assert expected
    for name in ("dns.parquet", "dns.csv"):
        run("dnsgauge", "export", capture, "--client-addresses", "-o", name)
        columns = "epoch_us(time), client, server, name, observed_size"
        assert sql(f"SELECT {columns} FROM '{name}'") == expected
        run("dnsgauge", "export", capture, "-o", name)
        assert expected[0][1] not in str(sql(f"SELECT * EXCLUDE time FROM '{name}'"))


@pytest.mark.full
def test_many_groups_of_rows_come_through_a_pipe(sql):
    packets = subprocess.check_output(["zstd", "-dc", LAB_RUN])
    data = packets + packets[24:] * 9
    for name in ("dns.parquet", "dns.csv"):
        subprocess.run([BINARY, "export", "-", *PLANS, "-o", name], input=data, check=True)
    totals = "SELECT count(*), count_if(leg = 'upstream' AND mldsa44_fallback) FROM "
    ((rows, fallbacks),) = sql(totals + "'dns.parquet'")
    assert rows > 1 << 16 and fallbacks == 19110
    assert sql(totals + "'dns.csv'") == [(rows, fallbacks)]


def test_what_cannot_be_exported_leaves_no_file(run, refused, tmp_path):
    run("dnsgauge", "analyze", "--demo", "--save", "profile")
    refused("export", "profile", "-o", "dns.csv", says="is a Profile")
    refused("export", LAB_RUN, "-o", "dns.txt", says="neither .parquet nor .csv")
    refused("export", LAB_RUN, "--port=1", "-o", "dns.csv", says="try --port 53")
    assert [it.name for it in tmp_path.iterdir()] == ["profile"]


def signed_reverse_answer(name):
    """An IP packet with a PTR record, from a zone that holds only this name."""
    reply = dns.message.make_response(dns.message.make_query(name, "PTR", want_dnssec=True))
    signature = f"PTR 13 6 60 20300101000000 20200101000000 1 {name} {'A' * 86}=="
    for rtype, data in [("PTR", "host.example."), ("RRSIG", signature)]:
        reply.answer.append(dns.rrset.from_text(name, 60, "IN", rtype, data))
    wire = reply.to_wire()
    ends = bytes([198, 51, 100, 1, 192, 0, 2, 77])
    header = struct.pack("!BxHIBBxx", 0x45, 28 + len(wire), 0, 64, 17) + ends
    return header + struct.pack("!HHHxx", 53, 999, 8 + len(wire)) + wire


def test_reverse_names_are_cut_as_in_a_profile_unless_clients_are_asked_for(run, sql, tmp_path):
    host6, network6 = dns.reversename.from_address("2001:db8:5::77"), "5.0.0.0.8.b.d.0.1.0.0.2"
    cut = {
        "77.2.0.192.IN-ADDR.arpa.": "2.0.192.in-addr.arpa.",
        "77.64/26.2.0.192.in-addr.arpa.": "2.0.192.in-addr.arpa.",
        str(host6): f"{network6}.ip6.arpa.",
        "77.2.0.192.in-addr.arpa.corp.example.": "2.0.192.in-addr.arpa.corp.example.",
        f"{host6}lan.": f"{network6}.ip6.arpa.lan.",
        str(host6).replace("arpa", "int"): f"{network6}.ip6.int.",
        "a.b.c.d.in-addr.arpanet.": "a.b.c.d.in-addr.arpanet.",
        "0.192.in-addr.arpa.": "0.192.in-addr.arpa.",
        "a.b.c.d.e.home.arpa.": "a.b.c.d.e.home.arpa.",
    }
    capture = struct.pack("<IHHIIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 101)
    for second, packet in enumerate(map(signed_reverse_answer, cut), 1_800_000_000):
        capture += struct.pack("<IIII", second, 0, len(packet), len(packet)) + packet
    (tmp_path / "pcap").write_bytes(capture)
    for file in ("dns.parquet", "dns.csv"):
        for flags, names in [([], cut.values()), (["--client-addresses"], map(str.lower, cut))]:
            run("dnsgauge", "export", "pcap", *flags, "-o", file)
            assert sql(f"SELECT name, signer FROM '{file}'") == [(it, it) for it in names]
    run("dnsgauge", "analyze", "pcap", "--save=profile")
    profile = run("zstd", "-dc", "profile")
    assert all(f'"{it}"' in profile for it in cut.values())
