"""Tests of the binary that `cargo test` built, against software that others wrote."""

import json
import os
import subprocess

import pytest
from daemons import BINARY, ROOT


@pytest.fixture
def run(tmp_path):
    """Runs a program in the test's folder, and returns what it printed."""

    def run(program, *arguments, status=0):
        command = [BINARY if program == "dnsgauge" else program, *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def report(run):
    """Runs dnsgauge, and returns its JSON."""
    return lambda *arguments, **options: json.loads(
        run("dnsgauge", *arguments, "--format", "json", **options)
    )


@pytest.fixture
def shared():
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        assert "CI" not in os.environ, "CI needs ../shared"
        pytest.skip("../shared is absent")
    return folder


@pytest.fixture
def lab(run):
    def lab(script, *flags, **options):
        return run("dnsgauge", "lab", "exec", *flags, "--", "sh", "-c", script, **options)

    return lab
