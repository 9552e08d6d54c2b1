"""Fixtures for the Python module, which they put together from what Cargo has built already.

`make packages` checks the wheel itself.
"""

import importlib
import os
import shutil
import struct
import subprocess
import sys
import textwrap

import pytest
from daemons import BINARY, ROOT

NATIVE = BINARY.with_name("libdnsgauge_python.so")
DEMO = ROOT / "assets" / "demo.pcap.zst"


def write_repeated(path, times):
    """Writes the demo's packets as a pcap file, once for each of so many hours."""
    data = subprocess.check_output(["zstd", "-dc", DEMO])
    with path.open("wb") as capture:
        capture.write(data[:24])
        for hour in range(times):
            at = 24
            while at < len(data):
                seconds, _, length = struct.unpack_from("<3I", data, at)
                capture.write(
                    struct.pack("<I", seconds + 3600 * hour) + data[at + 4 : at + 16 + length]
                )
                at += 16 + length


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A folder from which `dnsgauge` can be imported."""
    assert NATIVE.exists(), "build the module first, with `make test-programs`"
    folder = tmp_path_factory.mktemp("site")
    package = folder / "dnsgauge"
    shutil.copytree(ROOT / "python/dnsgauge", package, ignore=shutil.ignore_patterns("*.so"))
    (package / "_native.abi3.so").symlink_to(NATIVE)
    return folder


@pytest.fixture
def dnsgauge(site, tmp_path, monkeypatch):
    """The module, working in the same folder as the programs that `run` starts."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(site)
    return importlib.import_module("dnsgauge")


@pytest.fixture
def python(site, tmp_path):
    """Runs a script in an interpreter of its own, and returns its standard output."""

    def python(script, *arguments):
        command = [sys.executable, "-B", "-c", textwrap.dedent(script), *map(str, arguments)]
        paths = {"PYTHONPATH": f"{site}:{ROOT / 'tests/peers'}"}
        options = {"cwd": tmp_path, "env": os.environ | paths, "timeout": 300}
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == 0 and "panicked" not in done.stderr, done.stdout + done.stderr
        return done.stdout

    return python
