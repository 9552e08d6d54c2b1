"""The forecast of Merkle tree ladders, for a workload whose real figures are published.

The ABHED project patched NSD and Unbound, and asked a cold Unbound 500 questions in three zones
(results/REPORT.md, November 2026). Of its 328 queries to NSD, 8 went over TCP with SigTag, and all
without. The responses took 192 and 1,321 KiB. This repeats the workload with P-256, and forecasts
both from its capture.
"""

import json
import random
from collections.abc import Callable
from pathlib import Path

import pytest

HOSTS = 10_000
ZONE = f"""$ORIGIN mtl.lab.
$TTL 3600
@ SOA ns1 hostmaster 1 7200 3600 1209600 300
@ NS ns1
@ MX 10 mail
@ TXT test
ns1 A 192.0.2.1
www A 192.0.2.2
mail A 192.0.2.3
$GENERATE 1-{HOSTS} host${{0,6,d}} A 192.0.2.4
"""
OTHERS = ["www.mtl.lab A", "mail.mtl.lab A", "mtl.lab MX", "mtl.lab TXT", "mtl.lab NS"]


def questions(count: int) -> list[str]:
    """Addresses of popular hosts, with 10% missing names, 5% missing types and 5% others."""
    chance = random.Random(1)
    hosts = chance.sample(range(1, HOSTS + 1), HOSTS)
    asked = chance.choices(hosts, [rank**-1.01 for rank in range(1, HOSTS + 1)], k=count)
    forms = ["host{:06}.mtl.lab A", "host{:06}x.mtl.lab A", "host{:06}.mtl.lab AAAA", *OTHERS]
    return [chance.choices(forms, [80, 10, 5, 1, 1, 1, 1, 1])[0].format(it) for it in asked]


def test_a_cold_unbound_needs_tcp_as_often_as_the_patched_one_did(
    run: Callable[..., str], lab: Callable[..., str], tmp_path: Path
) -> None:
    (tmp_path / "zone").write_text(ZONE)
    (tmp_path / "questions").write_text("\n".join(questions(500)))
    flags = ["--zone=zone", "--plan=p256", "--resolver=unbound", "--servers=nsd", "--capture=pcap"]
    lab("dig @$DNSGAUGE_RESOLVER -f questions", *flags)

    plans = ["--plan=mtl:mldsa44", "--plan=mtl-full:mldsa44", f"--zone-size={2 * HOSTS + 11}"]
    report = json.loads(run("dnsgauge", "analyze", "pcap", *plans, "--format=json"))
    with_sigtag, without = (it["upstream"] for it in report["forecasts"])
    exchanges = with_sigtag["exchanges"]
    assert exchanges == pytest.approx(328, rel=0.15)
    assert 4 <= with_sigtag["tcp_fallbacks"] <= 16
    assert without["tcp_fallbacks"] == pytest.approx(exchanges, rel=0.02)
    for leg, kibibytes in [(with_sigtag, 192), (without, 1321)]:
        assert leg["response_bytes"] / exchanges == pytest.approx(1024 * kibibytes / 328, rel=0.15)
