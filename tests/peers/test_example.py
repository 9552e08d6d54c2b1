"""The example program, which uses the library from outside the workspace and without features."""

import os
import re
import shutil
import subprocess

import pytest
from daemons import ROOT, TARGET

EXAMPLE = ROOT / "examples" / "forecast"


def cargo(*arguments):
    # This pins the example to the versions that the workspace is tested with.
    shutil.copy(ROOT / "Cargo.lock", EXAMPLE)
    environment = os.environ | {"CARGO_TARGET_DIR": str(TARGET.resolve() / "example")}
    environment |= {"CARGO_PROFILE_DEV_DEBUG": "false"}
    command = ["cargo", *arguments, "--manifest-path", EXAMPLE / "Cargo.toml"]
    return subprocess.check_output(command, cwd=ROOT, env=environment, text=True, timeout=1200)


def test_it_needs_no_command_line_network_or_signer():
    packages = [line.split()[0] for line in cargo("tree", "--prefix=none").splitlines()]
    unwanted = ("clap", "tokio", "aws-lc", "dnsgauge-signing", "dnsgauge-net")
    assert "dnsgauge" in packages and [it for it in packages if it.startswith(unwanted)] == []


@pytest.mark.full
def test_it_forecasts_traffic_and_a_zone():
    printed = cargo("run", "--example=forecast")
    assert re.search(r"traffic under mldsa44: 4\d\d\d of", printed)
    assert "zone example. under mldsa44:" in printed
