"""Tests of the binary that `cargo test` built, against software that others wrote."""

import json
import os
import subprocess

import pytest
from daemons import BINARY, ROOT


def pytest_xdist_auto_num_workers():
    """Most tests spend half of their time waiting for a server."""
    return min(2 * len(os.sched_getaffinity(0)), 16)


@pytest.fixture
def run(tmp_path):
    """Runs a program in the test's folder, and returns its standard output.

    dnsgauge ends with status 2 for any unusable input, a mistyped flag included. So a test that
    expects this status must give in `says` a part of the message.
    """

    def run(program, *arguments, status=0, says=None):
        assert says or (program, status) != ("dnsgauge", 2), "name the expected message"
        command = [BINARY if program == "dnsgauge" else program, *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        assert done.returncode == status, done.stdout + done.stderr
        assert not says or says in done.stdout + done.stderr, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def refused(run):
    """Runs dnsgauge, which must refuse with this in its message."""
    return lambda *arguments, says: run("dnsgauge", *arguments, status=2, says=says)


@pytest.fixture
def report(run):
    """Runs dnsgauge, and returns its JSON."""
    return lambda *arguments, **options: json.loads(
        run("dnsgauge", *arguments, "--format", "json", **options)
    )


@pytest.fixture
def lab(run):
    """Runs a shell script inside a lab, and returns its standard output."""

    def lab(script, *flags, **options):
        return run("dnsgauge", "lab", "exec", *flags, "--", "sh", "-c", script, **options)

    return lab


@pytest.fixture
def corpus():
    """The folder of third-party captures and zones, without which the test is skipped."""
    folder = ROOT / os.environ.get("DNSGAUGE_CORPUS", "../shared/corpus")
    if not folder.is_dir():
        pytest.skip("needs the third-party corpus")
    return folder
