"""What the recorders share: a network namespace, child processes and DNS queries."""

import os
import random
import re
import signal
import socket
import struct
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

TYPES = dict(A=1, NS=2, SOA=6, MX=15, TXT=16, AAAA=28, SRV=33, DS=43, DNSKEY=48, ANY=255)
TC = 0x02


def run(*command: str | Path) -> str:
    streams = subprocess.PIPE, subprocess.STDOUT
    done = subprocess.run(command, text=True, stdout=streams[0], stderr=streams[1], timeout=300)
    if done.returncode:
        sys.exit(f"{command}: {done.stdout}")
    return done.stdout.strip()


def version_of(program: str) -> str:
    flag = {"nsd": "-v", "pdns_server": "--version", "pdns_recursor": "--version"}.get(
        program, "-V"
    )
    done = subprocess.run([program, flag], text=True, capture_output=True, check=False)
    return str(re.findall(r"\d+\.\d+\.\d+", done.stdout + done.stderr)[0])


def isolate() -> None:
    """Starts this script again in a new network namespace, from which no packet can leave."""
    # `exec` keeps the process ID, which tells the second start from the first.
    if os.environ.get("RECORDER_PID") != str(os.getpid()):
        os.environ["RECORDER_PID"] = str(os.getpid())
        os.execvp("unshare", ["unshare", "--net", sys.executable, *sys.argv])
    # An orderly exit stops the children too.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
    set_up_loopback()


def set_up_loopback() -> None:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("the namespace has an interface other than lo, so nothing was started")
    for scope in ("all", "default"):
        Path(f"/proc/sys/net/ipv6/conf/{scope}/disable_ipv6").write_text("1")
    # TCP segments should have the size that they have on a wire.
    run("ip", "link", "set", "lo", "up", "mtu", "1500", "gso_max_segs", "1")


class Children(ExitStack):
    """Processes that log to NAME.log, and are stopped on leaving the `with` block."""

    def start(self, name: str, command: Sequence[str], **variables: str) -> subprocess.Popen[bytes]:
        log = self.enter_context(Path(f"{name}.log").open("w"))  # noqa: SIM115
        child = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | variables)
        self.callback(stop, child)
        return child


def stop(child: subprocess.Popen[bytes]) -> None:
    child.terminate()
    try:
        child.wait(20)
    except subprocess.TimeoutExpired:
        child.kill()


def wait_until(is_ready: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 60
    while not is_ready():
        if time.monotonic() > deadline:
            sys.exit(f"{what} did not start; see the logs in {Path.cwd()}")
        time.sleep(0.1)


@contextmanager
def capturing(*selection: str) -> Iterator[None]:
    """Writes capture.pcap, and exits if tcpdump has missed a packet."""
    log = Path("tcpdump.log")
    with Children() as children:
        command = ["tcpdump", "-n", "-B", "32768", "-Z", "root", "-w", "capture.pcap", *selection]
        children.start("tcpdump", command)
        wait_until(lambda: "listening on" in log.read_text(), "tcpdump")
        yield
        # The kernel hands packets to tcpdump once a second.
        time.sleep(1.5)
    if "\n0 packets dropped by kernel" not in log.read_text():
        sys.exit(log.read_text())


def random_label(chance: random.Random) -> str:
    syllables = range(chance.randint(3, 6))
    return "".join(chance.choice("bdfgklmnprstvz") + chance.choice("aeiou") for _ in syllables)


def wire_name(name: str) -> bytes:
    return b"".join(bytes([len(it)]) + it.encode() for it in name.split(".") if it) + b"\0"


def query(number: int, name: str, rtype: str, edns_size: int, *, do: bool, rd: bool) -> bytes:
    """An EDNS buffer size of 0 stands for a query without EDNS."""
    header = struct.pack("!6H", number % 65536, rd << 8, 1, 0, 0, edns_size > 0)
    opt = struct.pack("!BHHIH", 0, 41, edns_size, do << 15, 0) if edns_size else b""
    return header + wire_name(name) + struct.pack("!HH", TYPES[rtype], 1) + opt


def ask_over_tcp(message: bytes, client: str, server: str, timeout: float) -> bytes:
    """Returns no bytes if there is no response."""
    try:
        with socket.create_connection((server, 53), timeout, (client, 0)) as connection:
            connection.sendall(len(message).to_bytes(2) + message)
            with connection.makefile("rb") as stream:
                return stream.read(int.from_bytes(stream.read(2)))
    except OSError:
        return b""
