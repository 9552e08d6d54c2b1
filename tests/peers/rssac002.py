"""Counts the messages of a capture with tshark, and writes them as RSSAC002 statistics.

    python tests/peers/rssac002.py CAPTURE FOLDER

The files say that the capture is the whole of one day.
"""

import subprocess
import sys
from collections import Counter
from pathlib import Path

FIELDS = ["ip.src", "udp.length", "dns.length", "dns.flags.response", "dns.flags.rcode"]
OPEN_BIN = {"request": 288, "response": 4096}
VERBS = {"request": "queries-received", "response": "responses-sent"}


def write_day(capture: Path, folder: Path, day: str = "2026-09-15") -> None:
    """Writes the metrics traffic-sizes, traffic-volume and rcode-volume."""
    command = ["tshark", "-n", "-r", str(capture), "-Y", "dns && !icmp && !icmpv6", "-T", "fields"]
    command += ["-E", "occurrence=f", *(f"-e{field}" for field in FIELDS)]
    listing = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300)
    sizes = {(over, what): Counter[int]() for over in ("udp", "tcp") for what in OPEN_BIN}
    volume, rcodes = Counter[str](), Counter[str]()
    for line in listing.stdout.splitlines():
        ipv4, udp_length, tcp_length, flag, rcode = line.split("\t")
        over, size = ("udp", int(udp_length) - 8) if udp_length else ("tcp", int(tcp_length))
        what = "response" if flag in ("1", "True") else "request"
        sizes[over, what][min(size // 16 * 16, OPEN_BIN[what])] += 1
        volume[f"dns-{over}-{VERBS[what]}-ipv{4 if ipv4 else 6}"] += 1
        rcodes.update([rcode] * (what == "response"))
    histograms = []
    for (over, what), bins in sizes.items():
        histograms.append(f"{over}-{what}-sizes:")
        for first, count in sorted(bins.items()):
            histograms.append(f"  {first}-{'' if first == OPEN_BIN[what] else first + 15}: {count}")
    keys = [f"dns-{over}-{VERBS[what]}-ipv{family}" for over, what in sizes for family in (4, 6)]
    metrics = {
        "traffic-sizes": histograms,
        "traffic-volume": [f"{key}: {volume[key]}" for key in keys],
        "rcode-volume": [f"{rcode}: {count}" for rcode, count in sorted(rcodes.items())],
    }
    folder.mkdir(parents=True, exist_ok=True)
    for metric, lines in metrics.items():
        head = ["---", "version: rssac002v5", "service: ns.example"]
        head += [f"start-period: '{day}T00:00:00Z'", f"metric: {metric}"]
        (folder / f"{day}-{metric}.yaml").write_text("\n".join([*head, *lines, ""]))


if __name__ == "__main__":
    write_day(Path(sys.argv[1]), Path(sys.argv[2]))
