"""Forecasts against what NSD, Knot DNS, BIND and PowerDNS send in the lab."""

import json
import sys

import pytest
from daemons import BINARY
from matrices import full
from server_captures import record

SERVERS = ["nsd", "knot", "bind", "pdns"]

# Forecasts a served zone, and asks its server the questions that the forecast gives as examples.
ASK_EXAMPLES = """
import json, os, subprocess, sys
import dns.flags, dns.message, dns.query
sys.path.insert(0, {peers!r})
from server_captures import address_of
zone, found = "zone0.alfa.", []
command = [{binary!r}, "zone", "forecast", f"{{os.environ['DNSGAUGE_LAB']}}/{{zone}}zone"]
command += ["--plan=current", "--server={server}", "--format=json"]
for answers in json.loads(subprocess.check_output(command))["forecasts"][0]["answers"]:
    for example in (answers[key] for key in ("smallest", "median", "largest")):
        query = dns.message.make_query(example["name"], example["type"], flags=0)
        query.use_edns(0, dns.flags.DO, 1232)
        udp, tcp = (ask(query, address_of(zone), 10) for ask in (dns.query.udp, dns.query.tcp))
        found.append([example, bool(udp.flags & dns.flags.TC), len(tcp.wire)])
print(json.dumps(found))
"""


@pytest.mark.parametrize("server", ["bind", *map(full, ["nsd", "knot", "pdns"])])
def test_falcon_is_forecast_by_each_servers_rules(report, tmp_path, server):
    record(server, "ecdsap256", tmp_path / "today.pcap")
    real = record(server, "falcon512", tmp_path / "falcon.pcap")
    found = report("analyze", "today.pcap", "--plan=falcon512")
    assert found["servers"][0]["software"] == server
    assert all(server in it["candidates"] for it in found["servers"])
    for key in ("tcp_fallbacks", "response_bytes"):
        assert found["forecasts"][0]["upstream"][key] == pytest.approx(real[key], rel=0.02)


@pytest.mark.parametrize("server", SERVERS)
def test_a_zone_is_forecast_as_its_server_sends_it(lab, request, tmp_path, server):
    script = ASK_EXAMPLES.format(peers=str(request.path.parent), binary=str(BINARY), server=server)
    (tmp_path / "ask.py").write_text(script)
    found = json.loads(lab(f"{sys.executable} ask.py", "--server", server, "--plan=falcon512"))
    assert len(found) == 9
    for example, is_truncated, size in found:
        assert is_truncated == (example["required_bytes"] > 1232), example
        # Servers differ by a few bytes in which names they compress.
        assert size == pytest.approx(example["bytes"], abs=12), example
