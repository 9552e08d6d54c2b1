"""Wall time and peak memory of commands."""

import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

Command = list[str | Path]

# Cost per item at ten times the size, with room for noise.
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


def race(commands: list[Command], runs: int, scratch: Path, warm: bool = True) -> list[Timing]:
    """Runs the commands in turn, so that a busy moment costs all of them alike."""
    timings = [Timing([], 0) for _ in commands]
    memory = scratch / "memory"
    for run in range(-warm, runs):
        for command, timing in zip(commands, timings, strict=True):
            measured: Command = ["time", "-f", "%M", "-o", memory, *command]
            start = time.perf_counter()
            subprocess.run(measured, check=True, capture_output=True)
            # The first round only warms the page cache.
            if run >= 0:
                timing.seconds.append(time.perf_counter() - start)
            timing.megabytes = max(timing.megabytes, int(memory.read_text()) * 1024 / 1e6)
    return timings
