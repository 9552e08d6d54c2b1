"""Waiting for what the threads of this process do, for the scripts that test the Python module."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.01)


def threads():
    return len(os.listdir("/proc/self/task"))


def bytes_read():
    return int(Path("/proc/self/io").read_text().split()[1])


def is_idle():
    """Whether all other threads are asleep. One that waits for a core is not."""
    states = []
    for task in Path("/proc/self/task").iterdir():
        with suppress(OSError):
            if int(task.name) != threading.get_native_id():
                states.append((task / "stat").read_text().rpartition(")")[2].split()[0])
    return set(states) <= {"S"}
