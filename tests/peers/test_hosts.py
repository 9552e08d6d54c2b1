"""The Host `here` with a real OpenSSL, with one that never answers, and with none."""

import json
import os
import subprocess

import pytest
from daemons import BINARY


def rates(path):
    """The rates that a forecast for the demo takes from this machine, with this search path."""
    command = [BINARY, "analyze", "--demo", "--host=here", "--plan=rsa2048", "--plan=mldsa44"]
    printed = subprocess.check_output([*command, "--format=json"], env={"PATH": path}, timeout=60)
    return {it["algorithm"]: it for it in json.loads(printed)["host"]["verify_rates"]}


def test_the_machines_openssl_is_timed():
    version = subprocess.check_output(["openssl", "version"], text=True).split("Library: ")[-1]
    found = rates(os.environ["PATH"])
    for name in ("ecdsap256", "rsa2048"):
        assert found[name]["source"] == "measured"
        assert found[name]["implementation"].split() == version.split()[:2]
    assert found["rsa2048"]["per_second"] > found["ecdsap256"]["per_second"]
    assert found["mldsa44"]["implementation"].startswith("OpenSSL")


@pytest.mark.parametrize("speed", [None, "echo Unknown algorithm; exit 1", "exec /bin/sleep 600"])
def test_an_openssl_that_gives_no_rate_is_scaled(tmp_path, speed):
    if speed:
        version = '[ "$1" = version ] && echo OpenSSL 3.0.1 && exit'
        (tmp_path / "openssl").write_text(f"#!/bin/sh\n{version}\n{speed}\n")
        (tmp_path / "openssl").chmod(0o755)
    found = rates(str(tmp_path))
    assert len(found) == 3
    for rate in found.values():
        assert rate["source"] == "assumed"
        assert rate["implementation"].startswith("OpenSSL, scaled from AWS-LC")
