"""Puts real DNS software under load, and reads its CPU time.

A shared machine's speed changes from second to second. So the programs that are compared all run
at once, each on a Bench of its own, and take short turns under load.
"""

import ctypes
import json
import os
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

import recording
from recording import Children, run

SOURCES = Path(__file__).resolve().parent
TURN_SECONDS = 0.25
CLONE_FS, CLONE_NEWNET = 0x200, 0x40000000
MEASURED_CORE, *OTHER_CORES = sorted(os.sched_getaffinity(0))

# What a program did, by the name of the cost that it is charged at. Beside those, `cpu` is its CPU
# time in seconds, `seconds` the time that passed, and `failed` the queries without a good answer.
Counts = dict[str, float]
Result = TypeVar("Result")


@dataclass(frozen=True)
class Pace:
    # A multiple of the program's usual rate of queries.
    factor: float
    # Whether to send each turn's queries as fast as they are answered instead.
    saturates: bool

    def argument(self, usual_rate: float) -> str:
        """The rate, for the load generator."""
        return "1e9" if self.saturates else str(usual_rate * self.factor)

    def turn_of(self, queries: list[bytes], turn: int, usual_rate: float) -> list[bytes]:
        """The queries of one turn. The list starts again when it runs out."""
        count = int(usual_rate * self.factor * TURN_SECONDS)
        return [queries[it % len(queries)] for it in range(turn * count, (turn + 1) * count)]


class Bench:
    """A thread with its own network namespace and working folder, which its children inherit."""

    def __init__(self, folder: Path) -> None:
        self.children = Children()
        self.thread = ThreadPoolExecutor(1)
        self.pid = 0
        self.do(lambda: enter(folder))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.do(self.children.close)
        self.thread.shutdown()

    def begin(self, job: Callable[[], Result]) -> Future[Result]:
        return self.thread.submit(job)

    def do(self, job: Callable[[], Result]) -> Result:
        return self.begin(job).result()

    def start_measured(self, command: list[str], **variables: str) -> None:
        """Starts the program whose CPU time counts, on a core of its own. Call it in a job."""
        pinned = ["taskset", "--cpu-list", str(MEASURED_CORE), *command]
        self.pid = self.children.start("measured", pinned, **variables).pid

    def load(self, arguments: Sequence[str | Path], queries: list[bytes], linger: float) -> Counts:
        """Runs the load generator, and then gives the program `linger` seconds to tidy up."""
        framed = b"".join(len(it).to_bytes(2) + it for it in queries)
        before = cpu_seconds(self.pid)
        printed = self.do(lambda: subprocess.check_output(arguments, input=framed, timeout=120))
        time.sleep(linger)
        cpu = cpu_seconds(self.pid) - before
        return {**json.loads(printed), "cpu": cpu, "loop": reference_loop(), "turns": 1}


def enter(folder: Path) -> None:
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_FS | CLONE_NEWNET):
        raise SystemExit(f"cannot make a network namespace: {os.strerror(ctypes.get_errno())}")
    folder.mkdir(parents=True)
    os.chdir(folder)
    recording.set_up_loopback()
    # One client would otherwise run out of ports.
    Path("/proc/sys/net/ipv4/tcp_max_tw_buckets").write_text("0")
    os.sched_setaffinity(0, OTHER_CORES or [MEASURED_CORE])
    os.setpriority(os.PRIO_PROCESS, 0, -20)


def compiled(name: str, folder: Path, *flags: str) -> Path:
    """Compiles one of the C files beside this one."""
    run("cc", "-O2", "-o", folder / name, SOURCES / f"{name}.c", *flags)
    return folder / name


def cpu_seconds(pid: int) -> float:
    """User and system time of a process and its descendants, with threads that have ended."""
    # This is the clock that clock_getcpuclockid(3) returns.
    total = time.clock_gettime(~pid << 3 | 2)
    for task in Path(f"/proc/{pid}/task").iterdir():
        with suppress(OSError):
            total += sum(cpu_seconds(int(it)) for it in (task / "children").read_text().split())
    return total


def reference_loop() -> float:
    """The CPU seconds of a fixed computation on the measured core, which show the noise."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [MEASURED_CORE])
    start = time.thread_time()
    sum(it * it % 7 for it in range(100_000))
    seconds = time.thread_time() - start
    os.sched_setaffinity(0, cores)
    return seconds


def total(turns: Iterable[Counts]) -> Counts:
    sums: Counts = defaultdict(float)
    for counts in turns:
        for name, count in counts.items():
            sums[name] += count
    return dict(sums)
