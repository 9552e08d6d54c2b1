"""The memory of `watch` on diverse traffic, replayed onto the loopback of a network of its own."""

import fcntl
import itertools
import json
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

import pcap
from common import DNSGAUGE, ROOT, Checks

from .analyze import MAX_MEGABYTES, write_diverse
from .timing import Command

LOOKUPS = 1_780_000
PACKETS_PER_SECOND = 60_000
PACKETS_PER_BURST = 300
INTERVAL_SECONDS = 15

# From netdevice(7).
SIOCSIFFLAGS = 0x8914
IFF_UP = 1


def run(checks: Checks, _runs: int, scratch: Path) -> None:
    packets = write_diverse(scratch / "capture.pcap", LOOKUPS)
    command: Command = ["unshare", "--map-root-user", "--net", sys.executable]
    command += ["-m", "benchmarks.watch", scratch, str(packets // PACKETS_PER_SECOND + 3)]
    subprocess.run(command, cwd=ROOT / "scripts", check=True)
    megabytes = int((scratch / "memory").read_text()) * 1024 / 1e6
    last = json.loads((scratch / "forecasts").read_text().splitlines()[-1])
    seen = last["traffic"]["packets"]
    checks.add(
        megabytes < MAX_MEGABYTES and seen == packets,
        f"watch, {seen:,} of {packets:,} packets at {PACKETS_PER_SECOND:,} a second: "
        f"{megabytes:.0f} MB (target {MAX_MEGABYTES} MB)",
    )


def inside(scratch: Path, seconds: str) -> int:
    capture = pcap.read(scratch / "capture.pcap")
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    command: Command = ["time", "-f", "%M", "-o", scratch / "memory", DNSGAUGE, "watch", "-i", "lo"]
    command += [f"--interval={INTERVAL_SECONDS}", "--window=1440", f"--duration={seconds}"]
    with (
        (scratch / "forecasts").open("w") as forecasts,
        subprocess.Popen(
            [*command, "--format=json"], stdout=forecasts, stderr=subprocess.PIPE, text=True
        ) as watch,
    ):
        first_message = watch.stderr.readline() if watch.stderr else ""
        if not first_message.startswith("listening"):
            raise SystemExit(first_message)
        replay(capture)
        watch.communicate()
    return watch.returncode


def replay(capture: bytes) -> None:
    records = pcap.records(capture)
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as link:
        link.bind(("lo", 0))
        due = time.monotonic()
        while burst := list(itertools.islice(records, PACKETS_PER_BURST)):
            for _, start, end in burst:
                link.send(capture[start + pcap.RECORD_HEADER_BYTES : end])
            due += PACKETS_PER_BURST / PACKETS_PER_SECOND
            time.sleep(max(0, due - time.monotonic()))


if __name__ == "__main__":
    sys.exit(inside(Path(sys.argv[1]), sys.argv[2]))
