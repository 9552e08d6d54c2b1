#!/usr/bin/env python3
"""Measures dnsgauge against its peers in the same run. Exits with 1 if a target is missed.

Needs a release build, ../shared, and about 3.5 GB of temporary space.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from common import DNSGAUGE, ROOT, SHARED, Checks

Command = list[str | Path]

MAX_RATIO = 2.5
MAX_MEGABYTES = 256
# Time per packet at ten times the length, with room for noise.
MAX_SLOWDOWN = 1.3


@dataclass
class Timing:
    seconds: list[float]
    megabytes: float

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    def __str__(self) -> str:
        return f"{self.median:.3f} s ({min(self.seconds):.3f} to {max(self.seconds):.3f})"


def race(commands: list[Command], runs: int, scratch: Path) -> list[Timing]:
    """Runs the commands in turn, so that a busy moment costs all of them alike."""
    timings = [Timing([], 0) for _ in commands]
    memory = scratch / "memory"
    for run in range(runs + 1):
        for command, timing in zip(commands, timings, strict=True):
            measured: Command = ["time", "-f", "%M", "-o", memory, *command]
            start = time.perf_counter()
            subprocess.run(measured, check=True, capture_output=True)
            # The first round only warms the page cache.
            if run > 0:
                timing.seconds.append(time.perf_counter() - start)
            timing.megabytes = max(timing.megabytes, int(memory.read_text()) * 1024 / 1e6)
    return timings


def analyze(checks: Checks, runs: int, scratch: Path) -> None:
    ratios = []
    for millions in (2, 20):
        capture = scratch / "tiled.pcap"
        tile: Command = [sys.executable, SHARED / "tools" / "tile_capture.py"]
        tile += [ROOT / "assets" / "demo.pcap.zst", capture, "--packets", str(millions * 10**6)]
        subprocess.run(tile, check=True, capture_output=True)
        subprocess.run(["sync", capture], check=True)
        peer: Command = ["dnsjit", SHARED / "tools" / "count_rrsigs.lua", capture]
        theirs, ours = race([peer, [DNSGAUGE, "analyze", capture]], runs, scratch)
        ratios.append(ours.median / theirs.median)
        name = f"analyze, {millions} million packets:"
        checks.add(ratios[-1] <= MAX_RATIO, f"{name} {ours}, {ratios[-1]:.2f}x dnsjit's {theirs}")
        checks.add(ours.megabytes < MAX_MEGABYTES, f"{name} {ours.megabytes:.0f} MB")
    # dnsjit keeps no state and so is linear, which takes the machine's drift out of this.
    slowdown = ratios[1] / ratios[0]
    checks.add(slowdown <= MAX_SLOWDOWN, f"analyze, time per packet grows {slowdown:.2f}x")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9, help="timed runs of each command")
    arguments = parser.parse_args()
    if not SHARED.is_dir():
        parser.error(f"{SHARED} is absent, and holds the baseline and the capture generator")
    checks = Checks()
    with tempfile.TemporaryDirectory() as scratch:
        analyze(checks, arguments.runs, Path(scratch))
    return checks.status()


if __name__ == "__main__":
    sys.exit(main())
