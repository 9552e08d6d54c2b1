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
TURNS = 20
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


def inside() -> int:
    os.chdir(os.environ["DNSGAUGE_LAB"])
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

    ratios: dict[str, list[float]] = {"uncached": [], "cached": []}
    with ExitStack() as stack:
        stack.callback(server.terminate)
        if server.stderr:
            server.stderr.readline()
        groups = {
            port: stack.enter_context(running([*resolver, f"--listen=127.0.0.1:{port}"], port))
            for port in (PORT, PORT + 1)
        }
        connections = stall(stack, silent, names)
        # The machine's speed drifts, so the two resolvers take short turns.
        for turn in range(TURNS):
            hosts = range(turn, HOSTS, TURNS)
            Path("questions").write_text("".join(f"host{it}.zone0.alfa. A\n" for it in hosts))
            for kind, load in [("uncached", "-n 1"), ("cached", "-n 15")]:
                order = sorted(groups, reverse=turn % 2 == 1)
                runs = {port: dnsperf(groups[port], load, port) for port in order}
                if any(it.unanswered for it in runs.values()):
                    raise SystemExit("queries were lost")
                ratios[kind].append(runs[PORT].per_second / runs[PORT + 1].per_second)
        if not all(map(is_open, connections)):
            raise SystemExit("the fetches did not stall throughout")
    checks = Checks()
    for kind, ratio in ((kind, statistics.median(each)) for kind, each in ratios.items()):
        checks.add(ratio >= MIN_OF_USUAL, f"{STALLED} stalled fetches, {kind}: {ratio:.2f}x usual")
    return checks.failed


def run(checks: Checks, _runs: int, _scratch: Path) -> None:
    flags = ["--plan=oob:p256", "--key-transport=https,http3", "--key-rtt=10"]
    for result in report("lab", "run", "out-of-band", *flags)["results"]:
        cold, warm = (result[it]["added_median_ms"] for it in ("cold", "warm"))
        text = f"keys over {result['transport']}: {cold:+.1f} ms cold, {warm:+.2f} ms warm"
        checks.add(cold < THESIS_BEST_MS and warm < MAX_WARM_MS, text)
    command: Command = ["taskset", "-c", "1", DNSGAUGE, "lab", "exec", "--zones=1"]
    command += [f"--hosts={HOSTS}", "--", sys.executable, "-m", "benchmarks.keys"]
    checks.add(subprocess.run(command, cwd=ROOT / "scripts").returncode == 0, "stalls, in all")


if __name__ == "__main__":
    sys.exit(inside())
