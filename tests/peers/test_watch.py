"""`watch` beside real resolvers, by dnstap and on an interface."""

import json
import socket
import struct
import sys
from pathlib import Path

import pytest
from daemons import BINARY, running

SCENARIO = f"{sys.executable} {Path(__file__).with_name('watchers.py')}"


@pytest.mark.parametrize("resolver", ["unbound", "bind"])
def test_dnstap_and_packets_agree_and_survive_a_kill(lab, report, resolver):
    flags = ["--dnstap", "--resolver", resolver, "--plan=rsa4096"]
    done = json.loads(lab(f"{SCENARIO} resolve", *flags))
    saved = [report("analyze", it, "--plan=mldsa44") for it in ("dnstap", "interface")]
    for found, metrics in zip(saved, done["metrics"], strict=True):
        client, (forecast,) = found["today"]["client"], found["forecasts"]
        assert (client["exchanges"], client["response_bytes"]) == (40, sum(done["sizes"]))
        share = forecast["client"]["tcp_fallback_share"]
        assert metrics['tcp_fallback_share{plan="mldsa44",leg="client"}'] == share > 0
        assert metrics['verifications{plan="today"}'] > 0 == metrics["watch_dropped_total"]
        # The look-ups took a part of the window, and the mean is over all of it.
        rate = metrics['response_bytes_per_second{plan="today",leg="client"}']
        assert 0 < rate <= sum(done["sizes"]) / (0.3 * metrics["watch_intervals_total"])
        assert found["today"]["upstream"]["tcp_fallbacks"] > 0
    # The two start a moment apart, while the resolver may still be priming.
    logged, captured = (it["forecasts"][0] for it in saved)
    for key in ("exchanges", "tcp_fallbacks"):
        assert logged["upstream"][key] == pytest.approx(captured["upstream"][key], abs=3)
    assert logged["verifications"] == pytest.approx(captured["verifications"], abs=4)


def test_drops_are_counted(lab, report):
    done = json.loads(lab(f"{SCENARIO} flood"))
    dropped, seen = (done["metrics"][f"watch_{it}_total"] for it in ("dropped", "responses"))
    assert dropped > 0 and seen > 0 and dropped + seen == done["sent"]
    found = report("analyze", "interface")
    assert found["traffic"]["damaged"]["dropped"] == dropped
    assert any("too low" in it for it in found["warnings"])


def test_the_handshake_and_a_bad_sender(report, shared, tmp_path):
    sample = shared / "corpus" / "dnstap" / "bind-twelve-message-types.dnstap"
    content = struct.pack("!II", 1, 22) + b"protobuf:dnstap.Dnstap"
    command = [BINARY, "watch", "--dnstap=tap", "--save=saved", "--format=json"]
    with running(command, tmp_path, "listening:") as watch:
        for junk in (b"GET / HTTP/1.1\r\n\r\n", None):
            with socket.socket(socket.AF_UNIX) as sender:
                sender.connect(str(tmp_path / "tap"))
                sender.sendall(junk or struct.pack("!III", 0, 34, 4) + content)
                if junk:
                    assert sender.recv(1) == b""
                    continue
                assert sender.recv(99) == struct.pack("!III", 0, 34, 1) + content
                sender.sendall(sample.read_bytes())
                assert sender.recv(99) == struct.pack("!III", 0, 4, 5)
        watch.terminate()
        live = json.loads(watch.stdout.read())
    assert live["observed"] == report("analyze", sample)["observed"]
    assert live == report("analyze", "saved") and not (tmp_path / "tap").exists()


def test_it_replaces_no_file_and_names_the_interfaces(run, lab, tmp_path):
    (tmp_path / "file").write_text("kept")
    run("dnsgauge", "watch", "--dnstap=file", status=2)
    assert (tmp_path / "file").read_text() == "kept"
    assert "the choices are lo" in lab(f"{BINARY} watch --interface none 2>&1", status=2)
