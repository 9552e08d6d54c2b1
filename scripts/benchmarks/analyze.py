"""`analyze` against a dnsjit script that only counts RRSIGs."""

import subprocess
import sys
from pathlib import Path

from common import DNSGAUGE, ROOT, Checks

from .timing import MAX_SLOWDOWN, Command, race

MAX_RATIO = 1.5
MAX_MEGABYTES = 256


def run(checks: Checks, runs: int, scratch: Path) -> None:
    ratios = []
    for millions in (2, 20):
        capture = scratch / "tiled.pcap"
        tile: Command = [sys.executable, ROOT / "scripts" / "tile_capture.py"]
        tile += [
            ROOT / "tests/data/runs/resolvers/unbound-p256/capture.pcap.zst",
            capture,
            "--packets",
            str(millions * 10**6),
        ]
        subprocess.run(tile, check=True, capture_output=True)
        subprocess.run(["sync", capture], check=True)
        peer: Command = ["dnsjit", Path(__file__).with_name("count_rrsigs.lua"), capture]
        theirs, ours = race([peer, [DNSGAUGE, "analyze", capture]], runs, scratch)
        ratios.append(ours.median / theirs.median)
        name = f"analyze, {millions} million packets:"
        checks.add(ratios[-1] <= MAX_RATIO, f"{name} {ours}, {ratios[-1]:.2f}x dnsjit's {theirs}")
        checks.add(ours.megabytes < MAX_MEGABYTES, f"{name} {ours.megabytes:.0f} MB")
    capture.unlink()
    # dnsjit keeps no state and so is linear, which takes the machine's drift out of this.
    slowdown = ratios[1] / ratios[0]
    checks.add(slowdown <= MAX_SLOWDOWN, f"analyze, time per packet grows {slowdown:.2f}x")
