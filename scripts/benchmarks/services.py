"""`serve` against NSD and `resolve` against Unbound: each on core 0, with dnsperf on core 1.

The measurements run inside `lab exec`, which gives them zones and a network of their own.
"""

import contextlib
import os
import random
import re
import shutil
import signal
import socket
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from common import DNSGAUGE, ROOT, Checks

from .timing import Command

HOSTS = 20_000
PORT = 5353
MIN_OF_NSD = 1.0
MIN_OF_UNBOUND = 1.0

NSD = f"""server:
ip-address: 127.0.0.1@{PORT}
username: ""
database: ""
pidfile: ""
xfrdfile: ""
xfrdir: .
zonesdir: ""
zonelistfile: list
logfile: /dev/null
minimal-responses: yes
rrl-ratelimit: 0
rrl-whitelist-ratelimit: 0
remote-control:
control-enable: no
zone:
name: zone0.alfa.
zonefile: zone0.alfa.zone
"""
UNBOUND = f"""server:
interface: 127.0.0.1@{PORT}
do-ip6: no
username: ""
chroot: ""
directory: ""
pidfile: ""
use-syslog: no
root-hints: root.hints
trust-anchor-file: root.ds
trust-anchor-signaling: no
module-config: "validator iterator"
msg-cache-size: 32m
rrset-cache-size: 32m
remote-control:
control-enable: no
"""


@dataclass
class Run:
    per_second: float
    cpu_microseconds: float
    unanswered: int


def cpu_seconds(group: int) -> float:
    """Of every thread of a process group, as NSD answers from a child."""
    total = 0
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_text().rsplit(")")[-1].split()[2]) == group:
                threads = stat.parent.glob("task/*/schedstat")
                total += sum(int(thread.read_text().split()[0]) for thread in threads)
    return total / 1e9


@contextlib.contextmanager
def running(command: Command, port: int = PORT) -> Iterator[int]:
    program = shutil.which(command[0]) or f"/usr/sbin/{command[0]}"
    pinned: Command = ["taskset", "-c", "0", program, *command[1:]]
    with subprocess.Popen(pinned, stderr=subprocess.DEVNULL, start_new_session=True) as process:
        try:
            dig = f"dig -p {port} +tries=1 +time=1 @127.0.0.1 zone0.alfa. SOA".split()
            if all(subprocess.run(dig, capture_output=True).returncode for _ in range(500)):
                raise SystemExit(f"{program} does not answer")
            yield process.pid
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    # Until the kernel has closed the sockets of its children.
    time.sleep(0.2)


def dnsperf(group: int, flags: str, port: int = PORT) -> Run:
    command = f"dnsperf -s 127.0.0.1 -p {port} -d questions -D {flags}".split()
    before = cpu_seconds(group)
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    labels = ("Queries sent:", "NOERROR", "Queries per second:")
    sent, good, rate = (float(re.findall(rf"{label} +([\d.]+)", text)[0]) for label in labels)
    return Run(rate, (cpu_seconds(group) - before) * 1e6 / good, int(sent - good))


def misbehave(stop: threading.Event) -> None:
    """Sends 2,000 malformed datagrams a second, and holds more dripping connections than fit."""
    chance, udp, slow = random.Random(1), socket.socket(type=socket.SOCK_DGRAM), []
    while not stop.wait(0.01):
        for _ in range(20):
            udp.sendto(chance.randbytes(chance.randrange(100)), ("127.0.0.1", PORT))
        slow += [socket.create_connection(("127.0.0.1", PORT), 5) for _ in range(5)]
        del slow[:-800]
        for connection in slow[-5:] + chance.sample(slow, 5):
            with contextlib.suppress(OSError):
                connection.send(b"\xff")


def compare(checks: Checks, name: str, least: float, pairs: list[tuple[Run, Run]]) -> None:
    ratio = statistics.median(ours.per_second / theirs.per_second for theirs, ours in pairs)
    rates = [statistics.median(pair[at].per_second for pair in pairs) for at in (0, 1)]
    costs = [statistics.median(pair[at].cpu_microseconds for pair in pairs) for at in (0, 1)]
    checks.add(
        ratio >= least and not any(ours.unanswered for _, ours in pairs),
        f"{name}: {ratio:.2f}x, {rates[1]:,.0f} against {rates[0]:,.0f} queries/s, "
        f"{costs[1]:.1f} against {costs[0]:.1f} us of CPU each",
    )


def inside(part: str, runs: int) -> int:
    os.chdir(os.environ["DNSGAUGE_LAB"])
    Path("questions").write_text("".join(f"host{it}.zone0.alfa. A\n" for it in range(HOSTS)))
    Path("peer.conf").write_text(NSD if part == "serve" else UNBOUND)
    peer: Command = ["nsd" if part == "serve" else "unbound", "-d", "-c", "peer.conf"]
    flags = {
        "serve": "zone0.alfa.zone --minimal-responses",
        "resolve": "--root-hints root.hints --trust-anchor root.ds",
    }
    ours: Command = [DNSGAUGE, part, *flags[part].split(), "--listen", f"127.0.0.1:{PORT}"]

    def measure(command: Command) -> tuple[Run, Run]:
        with running(command) as group:
            return dnsperf(group, "-n 1"), dnsperf(group, "-l 3")

    checks, rounds = Checks(), [(measure(peer), measure(ours)) for _ in range(runs)]
    first, again = ([(theirs[at], mine[at]) for theirs, mine in rounds] for at in (0, 1))
    if part == "serve":
        compare(checks, "serve against NSD", MIN_OF_NSD, again)
    else:
        compare(checks, "resolve against Unbound, uncached", MIN_OF_UNBOUND, first)
        compare(checks, "resolve against Unbound, cached", MIN_OF_UNBOUND, again)
    with running(ours) as group:
        stop = threading.Event()
        nuisance = threading.Thread(target=misbehave, args=[stop])
        nuisance.start()
        try:
            lost = [dnsperf(group, f"-l 4 -m {mode}").unanswered for mode in ("udp", "tcp")]
            is_alive = nuisance.is_alive()
        finally:
            stop.set()
            nuisance.join()
    text = f"{part}, with malformed packets and slow clients: {lost} lost over UDP and TCP"
    checks.add(is_alive and not any(lost), text)
    return checks.failed


def in_lab(checks: Checks, part: str, runs: int) -> None:
    command: Command = ["taskset", "-c", "1", DNSGAUGE, "lab", "exec", "--servers", "nsd"]
    command += ["--zones", "1", "--hosts", str(HOSTS), "--"]
    command += [sys.executable, "-m", "benchmarks.services", part, str(runs)]
    checks.add(subprocess.run(command, cwd=ROOT / "scripts").returncode == 0, f"{part}, in all")


def serve(checks: Checks, runs: int, _scratch: Path) -> None:
    in_lab(checks, "serve", runs)


def resolve(checks: Checks, runs: int, _scratch: Path) -> None:
    in_lab(checks, "resolve", runs)


if __name__ == "__main__":
    sys.exit(inside(sys.argv[1], int(sys.argv[2])))
