"""Keys out of band: their delay against the thesis, and a resolver whose fetches stall."""

import os
import socket
import statistics
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from common import DNSGAUGE, ROOT, Checks, report

from .services import HOSTS, PORT, dnsperf, running
from .timing import Command

THESIS_BEST_MS = 177
MAX_WARM_MS = 1
STALLED = 100
MIN_OF_USUAL = 0.9


def stalling_zones(port: int) -> list[str]:
    """Writes zones whose keys are at a port, with their DS records as trust anchors."""
    names = [f"stall{number}." for number in range(STALLED)]
    with Path("stall.ds").open("w") as anchors:
        for name in names:
            text = f"$TTL 600\n{name} SOA ns. a. 1 1 1 1 60\n{name} NS ns.\n"
            flags = ["--plan=oob:p256", f"--key-url=http://127.0.0.1:{port}", "-o", name]
            command: Command = [DNSGAUGE, "zone", "sign", "-", *flags]
            done = subprocess.run(command, input=text, text=True, capture_output=True, check=True)
            anchors.write(done.stdout)
    return names


def stall(stack: ExitStack, silent: socket.socket, names: list[str]) -> list[socket.socket]:
    """Asks for each zone, and takes the connection of its fetch."""
    client, connections = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)), []
    for name in names:
        label = name.rstrip(".").encode()
        header = bytes([0, 0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0, len(label)])
        client.sendto(header + label + bytes([0, 0, 6, 0, 1]), ("127.0.0.1", PORT))
        connections.append(stack.enter_context(silent.accept()[0]))
        connections[-1].recv(9999)
    return connections


def is_open(connection: socket.socket) -> bool:
    try:
        return bool(connection.recv(1, socket.MSG_DONTWAIT))
    except BlockingIOError:
        return True


def inside(runs: int) -> int:
    os.chdir(os.environ["DNSGAUGE_LAB"])
    Path("questions").write_text("".join(f"host{it}.zone0.alfa. A\n" for it in range(HOSTS)))
    silent = socket.create_server(("127.0.0.1", 0))
    silent.settimeout(10)
    names = stalling_zones(silent.getsockname()[1])
    # One server stands in for the root, and has every zone.
    Path("hints").write_text(". NS ns.\nns. A 127.0.0.2\n")
    zones = ["_root.zone", "alfa.zone", "zone0.alfa.zone", *names]
    server = subprocess.Popen(
        [DNSGAUGE, "serve", *zones, "--listen=127.0.0.2:53"], stderr=subprocess.PIPE
    )
    # A long round trip gives each fetch a minute.
    flags = "--root-hints=hints --trust-anchor=root.ds --trust-anchor=stall.ds --expected-rtt=2000"
    resolver: Command = [DNSGAUGE, "resolve", *flags.split(), "--allow-key-address=127.0.0.1"]

    def measure(stalled: list[str]) -> tuple[float, float]:
        with running([*resolver, f"--listen=127.0.0.1:{PORT}"]) as group, ExitStack() as stack:
            connections = stall(stack, silent, stalled)
            first, again = dnsperf(group, "-n 1"), dnsperf(group, "-l 3")
            if first.unanswered or again.unanswered or not all(map(is_open, connections)):
                raise SystemExit("queries were lost, or the fetches did not stall")
            return first.per_second, again.per_second

    try:
        if server.stderr:
            server.stderr.readline()
        checks, rounds = Checks(), [(measure([]), measure(names)) for _ in range(runs)]
    finally:
        server.terminate()
    for at, kind in enumerate(["uncached", "cached"]):
        ratio = statistics.median(stalled[at] / usual[at] for usual, stalled in rounds)
        checks.add(ratio >= MIN_OF_USUAL, f"{STALLED} stalled fetches, {kind}: {ratio:.2f}x usual")
    return checks.failed


def run(checks: Checks, runs: int, _scratch: Path) -> None:
    flags = ["--plan=oob:p256", "--key-transport=https,http3", "--key-rtt=10"]
    for result in report("lab", "run", "out-of-band", *flags)["results"]:
        cold, warm = (result[it]["added_median_ms"] for it in ("cold", "warm"))
        text = f"keys over {result['transport']}: {cold:+.1f} ms cold, {warm:+.2f} ms warm"
        checks.add(cold < THESIS_BEST_MS and warm < MAX_WARM_MS, text)
    command: Command = ["taskset", "-c", "1", DNSGAUGE, "lab", "exec", "--zones=1"]
    command += [f"--hosts={HOSTS}", "--", sys.executable, "-m", "benchmarks.keys", str(runs)]
    checks.add(subprocess.run(command, cwd=ROOT / "scripts").returncode == 0, "stalls, in all")


if __name__ == "__main__":
    sys.exit(inside(int(sys.argv[1])))
