"""`bench` against `openssl speed`."""

import statistics
import subprocess
from pathlib import Path

from common import Checks, report

MIN_RATIO = 0.8
# Two runs of `openssl speed` on a shared machine differ by this much.
NOISE = 0.15
NAMES = ["rsa2048", "ecdsap256", "ed25519"]


def openssl_rate(name: str) -> float:
    """Verifications a second, read here so that dnsgauge's own reader is checked too."""
    command = ["openssl", "speed", "-seconds", "1", name]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    at = next(at for at, line in enumerate(lines) if "verify/s" in line)
    from_end = lines[at].split()[::-1].index("verify/s")
    return float(lines[at + 1].split()[::-1][from_end])


def run(checks: Checks, runs: int, _scratch: Path) -> None:
    for name in NAMES:
        agreement, ratios, rates = [], [], []
        for _ in range(runs):
            flags = ["--seconds", "0.3", "--runs", "1", "--threads", "1", "--openssl", "openssl"]
            results = report("bench", name, *flags)["results"]
            rate = {"OpenSSL" in it["implementation"]: it["verify_per_second"] for it in results}
            rates.append(openssl_rate(name))
            agreement.append(rate[True] / rates[-1])
            ratios.append(rate[False] / rates[-1])
        same, ratio, peer = map(statistics.median, (agreement, ratios, rates))
        checks.add(abs(same - 1) <= NOISE, f"{name}: --openssl gives {same:.2f}x `openssl speed`")
        checks.add(ratio >= MIN_RATIO, f"{name}: verifies {ratio:.2f}x OpenSSL's {peer:,.0f}/s")
