"""`probe report` on ten million events, against awk counting them by trial."""

import zlib
from pathlib import Path

from common import DNSGAUGE, Checks, report

from .timing import Command, race

EVENTS = 10_000_000
MAX_OF_AWK = 2
CASES = ["ecdsap256", "mldsa44", "ed25519", "padded", "stripped"]


def write_log(path: Path) -> int:
    """Returns the number of trials, which all support every case."""
    events = [f"start {','.join(CASES)}", "dns control 1 udp 1232", "web control"]
    for case in CASES:
        events += [
            f"dns {case}-{it} {rtype} udp 1232" for it in ("good", "bad") for rtype in (1, 43, 48)
        ]
        events.append(f"web {case}-good")
    events.append("done")
    trials = EVENTS // len(events) + 1
    with path.open("wb") as log:
        for trial in range(trials):
            network = f"10.{trial % 251}.{trial % 241}.0/24"
            start = (
                f"probe/1 {1_798_156_800_000 + 9000 * trial} {trial * 2_654_435_761:016x} {network}"
            )
            lines = (f"{start} {event}".encode() for event in events)
            log.writelines(b"%b %08x\n" % (line, zlib.crc32(line)) for line in lines)
    return trials


def run(checks: Checks, runs: int, scratch: Path) -> None:
    log, networks = scratch / "probe.log", scratch / "ip2asn.tsv"
    trials = write_log(log)
    networks.write_text(
        "".join(f"10.{it}.0.0\t10.{it}.255.255\t{64500 + it}\tNL\tx\n" for it in range(251))
    )
    found = report("probe", "report", log)["results"]
    checks.add(all(it["supporting"] == trials for it in found), "probe report counts every trial")
    commands: list[Command] = [
        [DNSGAUGE, "probe", "report", log, "--networks", networks],
        ["awk", "{ count[$3]++ } END { print length(count) }", log],
    ]
    ours, awk = race(commands, min(runs, 3), scratch)
    ratio = ours.median / awk.median
    checks.add(
        ratio <= MAX_OF_AWK,
        f"probe report: {ours}, {ours.megabytes:.0f} MB, {ratio:.2f}x the time of awk",
    )
