"""Starting DNS programs on loopback."""

import itertools
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
BINARY = Path(os.environ.get("DNSGAUGE", TARGET / "debug" / "dnsgauge")).resolve()
LAB_RUN = ROOT / "tests/data/runs/resolvers/unbound-p256/capture.pcap.zst"
EXAMPLE = ROOT / "tests" / "data" / "example.zone"

# Each process of pytest has its own ports, below those that the kernel hands out by itself.
FIRST_PORT = 20_000 + 100 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
PORTS = itertools.cycle(range(FIRST_PORT, FIRST_PORT + 100))


def free_port():
    """A port for a server that cannot choose its own. No other test takes it in the meantime."""
    for port in itertools.islice(PORTS, 100):
        with (
            suppress(OSError),
            socket.socket() as tcp,
            socket.socket(type=socket.SOCK_DGRAM) as udp,
        ):
            tcp.bind(("127.0.0.1", port))
            udp.bind(("127.0.0.1", port))
            return port
    raise AssertionError(f"100 ports from {FIRST_PORT} are all in use")


@contextmanager
def running(command, folder, ready):
    """Yields the process once it has written `ready`, with what followed that on its line."""
    program = shutil.which(command[0]) or f"/usr/sbin/{command[0]}"
    arguments = ["timeout", "300", program, *map(str, command[1:])]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(arguments, cwd=folder, text=True, **pipes) as process:
        try:
            process.said = []
            for line in process.stderr:
                process.said.append(line)
                if ready in line:
                    break
            assert process.said and ready in process.said[-1], process.said
            process.detail = process.said[-1].split(ready)[1].strip()
            yield process
        finally:
            process.terminate()


def program_id(process):
    """The ID of the program that `running` started, which is a child of `timeout`."""
    return int(subprocess.check_output(["pgrep", "-P", str(process.pid)]))


@contextmanager
def ours(folder, *arguments, address="127.0.0.1:0"):
    """Yields `dnsgauge serve` or `resolve`, with its port."""
    with running([BINARY, *arguments, "--listen", address], folder, "listening:") as process:
        process.port = int(process.detail.rsplit(":")[-1])
        yield process


@contextmanager
def nsd(folder, zones, address="127.0.0.1", port=None, minimal=True):
    """Yields the port of an NSD that serves files by their origins."""
    port = port or free_port()
    lines = ["server:", f"ip-address: {address}@{port}", "logfile: /dev/stderr"]
    lines += [f'{option}: ""' for option in ("database", "username", "pidfile", "xfrdfile")]
    lines += [f'{option}: "{folder}"' for option in ("xfrdir", "zonesdir")]
    lines += [f"minimal-responses: {'yes' if minimal else 'no'}", "zonelistfile: list"]
    lines += ["rrl-ratelimit: 0", "rrl-whitelist-ratelimit: 0"]
    lines += ["remote-control:", "control-enable: no"]
    lines += [f'zone:\nname: "{origin}"\nzonefile: "{file}"' for origin, file in zones.items()]
    config = Path(folder) / f"nsd-{address}.conf"
    config.write_text("\n".join(lines) + "\n")
    with running(["nsd", "-d", "-c", config], folder, "nsd started"):
        yield port
