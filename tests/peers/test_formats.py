"""Files that a release stored, which every later one must read. Add samples; never change one."""

import json
import shutil
import subprocess

import pytest
from daemons import BINARY, EXAMPLE, ROOT
from labs import outcomes
from matrices import full

FIRST = ROOT / "tests" / "data" / "formats" / "1"
SECOND = FIRST.with_name("2")
KEYS = "rsa2048 ecdsap256 ed25519 ed448 mldsa44 falcon512 mayo1-r2 oob"


def holds(new, old):
    if isinstance(old, dict):
        # Version 2 stores the head of a layout as a list, which begins with the same fields.
        new = dict(zip(old, new, strict=False)) if isinstance(new, list) else new
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_a_profile_opens_whole(run, report, tmp_path):
    # What tshark counted in its capture.
    observed = report("analyze", FIRST / "profile")["observed"]
    assert list(observed.values()) == [751, 749, 0, 0, 298, 507, 70, 151298]
    run("dnsgauge", "merge", FIRST / "profile", "-o", "again")
    old, new = (
        json.loads(subprocess.check_output(["zstd", "-dc", it]))["profile"]
        for it in (FIRST / "profile", tmp_path / "again")
    )
    assert holds(new, old)


def test_a_profile_of_version_2_keeps_its_servers_and_its_resolver(report):
    old, new = (report("analyze", it / "profile", "--plan=mldsa44") for it in (FIRST, SECOND))
    # Both are of one capture.
    assert new["observed"] == old["observed"]
    assert [it["forecasts"][0]["upstream"]["tcp_fallbacks"] for it in (old, new)] == [258, 258]
    for found, software in ((old, [None, None]), (new, ["nsd", "unbound"])):
        assert [found[key][0]["software"] for key in ("servers", "resolvers")] == software


def test_a_model_and_a_host_give_their_prediction(report):
    flags = ["--model", FIRST / "model", "--host", FIRST / "host", "--plan=mldsa44"]
    (found,) = report("model", "predict", *flags, "--queries=1000")["scenarios"]
    verifications = ((1000 * 0.513514 - 2.16216) * 1.915254 + 5.55932) * 0.787037 - 0.675926
    assert found["verifications_per_second"] == pytest.approx(verifications, rel=1e-5)
    assert found["cpu_share"] == pytest.approx(verifications / 16742.9, rel=1e-5)
    assert found["verifications_interval"] == pytest.approx([536.366, 1021.884])
    assert found["peak_today_verifications_per_second"] == 184


def test_a_probe_log_gives_its_user(report):
    found = report("probe", "report", FIRST / "probe.log")
    assert found["damaged_lines"] == 0
    assert [it["supporting"] for it in found["results"]] == [1, 0, 1, 1, 1]


@pytest.mark.parametrize("name", [*KEYS.split(), full("slhdsa128f"), full("sqisign1")])
def test_keys_sign_what_their_ds_vouches_for(run, report, name):
    folder = FIRST / "keys" / name
    run("dnsgauge", "zone", "sign", EXAMPLE, "--key-dir", folder, "-o", "signed")
    assert report("zone", "verify", "signed", "--ds", folder / "ds")["outcome"] == "valid"


def test_keys_of_sk_dnssec_serve_a_resolver_that_has_their_anchor(lab, tmp_path):
    shutil.copytree(FIRST / "sk", tmp_path / "sk")
    (tmp_path / "root").write_text("$ORIGIN .\n@ 60 SOA ns a 1 1 1 1 60\n@ NS ns\nns A 127.0.0.2\n")
    script = f"""({BINARY} serve root --listen 127.0.0.2 --sk-key-dir sk &
        {BINARY} resolve --listen 127.0.0.4 --root-hints root --trust-anchor sk/ds &) 2>&1 |
        (grep -m2 listening; dig @127.0.0.4 ns.)"""
    assert outcomes(lab(script)) == [("NOERROR", True)]
