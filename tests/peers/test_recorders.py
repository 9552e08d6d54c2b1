"""The scripts that record real software, and the one that shrinks what they record."""

import json
import os
import sys

import pytest
from daemons import ROOT

SCRIPTS = ROOT / "scripts"
pytestmark = [pytest.mark.full, pytest.mark.skipif(os.geteuid() != 0, reason="needs root")]


@pytest.fixture
def record(run, report, tmp_path):
    """Returns a new run's true figures, and the analysis of its capture after shrinking."""

    def record(script, *flags):
        run(sys.executable, "-B", SCRIPTS / "recorders" / script, "run", *flags)
        files = ["run/capture.pcap.zst", "small.xz"]
        run(sys.executable, "-B", SCRIPTS / "shrink_capture.py", *files)
        whole, small = (report("analyze", it, "--plan=mldsa44") for it in files)
        assert small["observed"] == whole["observed"]
        return json.loads((tmp_path / "run" / "meta.json").read_text()), small

    return record


@pytest.mark.parametrize("server", ["nsd", "knot", "bind", "pdns"])
def test_a_servers_capture_holds_what_its_client_counted(record, server):
    meta, found = record("record_server.py", "--server", server, "--queries=400")
    assert found["observed"]["responses_tc"] == meta["truncated"] > 0
    assert found["observed"]["response_bytes"] == meta["response_bytes"]


def test_a_resolvers_verifications_are_inferred_as_they_were_counted(record):
    meta, found = record("record_resolver.py", "--queries=1000", "--seconds=5")
    assert found["today"]["upstream"]["response_bytes"] == meta["upstream"]["response_bytes"]
    assert found["verifications"]["estimate"] == pytest.approx(meta["verifications"], rel=0.15)
