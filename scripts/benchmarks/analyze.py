"""`analyze` against a dnsjit script that only counts RRSIGs."""

import json
import os
import subprocess
import sys
from pathlib import Path

from common import DNSGAUGE, ROOT, Checks

from .timing import Command, Timing, race

LOOKUPS = 500_000
# Its cache fills, so ten times the packets take more than ten times the lookups.
MORE_LOOKUPS = 6_950_000
TILED_PACKETS = 20_000_000
SWEEP_POINTS = 50

MAX_OF_DNSJIT_DIVERSE = 2.5
MAX_OF_DNSJIT_TILED = 1.5
MIN_SPEED_UP = 1.7
MAX_TIME_FOR_TEN_TIMES = 11
MAX_MEGABYTES = 256


def run(checks: Checks, runs: int, scratch: Path) -> None:
    capture, large = scratch / "capture.pcap", scratch / "large.pcap"
    packets = write_diverse(capture, LOOKUPS)
    against_dnsjit(checks, "diverse", capture, MAX_OF_DNSJIT_DIVERSE, runs)
    two_cores_against_one(checks, capture, runs)
    sweeps(checks, capture, runs)

    multiple = write_diverse(large, MORE_LOOKUPS) / packets
    once, ten_times = race([analyze(capture), analyze(large)], min(runs, 3), scratch)
    ratio = ten_times.median / once.median
    name = f"analyze, {multiple:.1f}x the {packets:,} packets"
    checks.add(
        multiple >= 10 and ratio <= MAX_TIME_FOR_TEN_TIMES,
        f"{name}: {ten_times}, {ratio:.1f}x the time; target {MAX_TIME_FOR_TEN_TIMES}x",
    )
    check_memory(checks, name, ten_times)

    source = ROOT / "tests/data/runs/resolvers/unbound-p256/capture.pcap.zst"
    tile: Command = [sys.executable, ROOT / "scripts/tile_capture.py", source, large]
    subprocess.run([*tile, f"--packets={TILED_PACKETS}"], check=True, capture_output=True)
    subprocess.run(["sync", large], check=True)
    against_dnsjit(checks, "tiled", large, MAX_OF_DNSJIT_TILED, runs)


def write_diverse(capture: Path, lookups: int) -> int:
    """Returns the number of packets."""
    generate: Command = ["go", "run", ROOT / "scripts/diverse_capture.go", "-n", str(lookups)]
    with capture.open("wb") as output:
        done = subprocess.run(generate, check=True, stdout=output, stderr=subprocess.PIPE)
        os.fsync(output.fileno())
    return int(json.loads(done.stderr)["packets"])


def analyze(*arguments: str | Path, cores: int = 2) -> Command:
    """The targets are for two cores, however many the machine has."""
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    return ["taskset", "--cpu-list", allowed, DNSGAUGE, "analyze", *arguments]


def check_memory(checks: Checks, name: str, timing: Timing) -> None:
    checks.add(timing.megabytes < MAX_MEGABYTES, f"{name}: {timing.megabytes:.0f} MB")


def against_dnsjit(checks: Checks, kind: str, capture: Path, most: float, runs: int) -> None:
    peer: Command = ["dnsjit", Path(__file__).with_name("count_rrsigs.lua"), capture]
    theirs, ours = race([peer, analyze(capture)], runs, capture.parent)
    ratio, name = ours.median / theirs.median, f"analyze, {kind}"
    checks.add(ratio <= most, f"{name}: {ours}, {ratio:.2f}x dnsjit's {theirs}; target {most}x")
    check_memory(checks, name, ours)


def two_cores_against_one(checks: Checks, capture: Path, runs: int) -> None:
    one, two = race([analyze(capture, cores=1), analyze(capture)], runs, capture.parent)
    speed_up = one.median / two.median
    # Amdahl's law, solved for the share of the work that does not run side by side.
    serial = min(max(2 / speed_up - 1, 0), 1)
    checks.add(
        speed_up >= MIN_SPEED_UP,
        f"analyze, two cores: {speed_up:.2f}x as fast as one, which takes {one}; "
        f"target {MIN_SPEED_UP}x; serial fraction {serial:.2f}",
    )


def sweeps(checks: Checks, capture: Path, runs: int) -> None:
    profile = capture.with_suffix(".profile")
    subprocess.run(analyze(capture, "--save", profile), check=True, capture_output=True)
    axes, points = ["signature", "adoption", "growth"], f"--sweep-points={SWEEP_POINTS}"
    commands = [analyze(profile, "--plan=mldsa44", f"--sweep={axis}", points) for axis in axes]
    reading = analyze(capture, "--plan=current")
    read, *swept = race([reading, *commands], min(runs, 3), capture.parent)
    for axis, timing in zip(axes, swept, strict=True):
        ratio = timing.median / read.median
        name = f"analyze, {SWEEP_POINTS} points by {axis} from a Profile"
        checks.add(ratio <= 1, f"{name}: {timing}, {ratio:.2f}x reading its capture; target 1x")
