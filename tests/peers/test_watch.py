"""`watch` beside real resolvers, by dnstap and on an interface."""

import json
import os
import signal
import socket
import struct
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from daemons import BINARY, running

SCENARIO = f"{sys.executable} {Path(__file__).with_name('watchers.py')}"
WATCH = [BINARY, "watch", "--dnstap=tap", "--save=saved", "--format=json"]


@pytest.fixture
def sample(shared):
    return shared / "corpus" / "dnstap" / "bind-twelve-message-types.dnstap"


def send(sample, folder):
    """Sends a dnstap file as a server would, and checks both ends of the handshake."""
    content = struct.pack("!II", 1, 22) + b"protobuf:dnstap.Dnstap"
    with socket.socket(socket.AF_UNIX) as sender:
        sender.connect(str(folder / "tap"))
        sender.sendall(struct.pack("!III", 0, 34, 4) + content)
        assert sender.recv(99) == struct.pack("!III", 0, 34, 1) + content
        sender.sendall(sample.read_bytes())
        assert sender.recv(99) == struct.pack("!III", 0, 4, 5)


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


def test_the_handshake_and_a_bad_sender(report, sample, tmp_path):
    with running(WATCH, tmp_path, "listening:") as watch:
        with socket.socket(socket.AF_UNIX) as sender:
            sender.connect(str(tmp_path / "tap"))
            sender.sendall(b"GET / HTTP/1.1\r\n\r\n")
            assert sender.recv(1) == b""
        send(sample, tmp_path)
        watch.terminate()
        live = json.loads(watch.stdout.read())
    assert live["observed"] == report("analyze", sample)["observed"]
    assert live == report("analyze", "saved") and not (tmp_path / "tap").exists()


def test_two_signals_at_once_lose_nothing(report, sample, tmp_path):
    with running(WATCH, tmp_path, "listening:") as watch:
        send(sample, tmp_path)
        # Two kinds, sent while it is held, are sure to arrive both and together.
        for it in (signal.SIGSTOP, signal.SIGINT, signal.SIGTERM, signal.SIGCONT):
            os.killpg(watch.pid, it)
        printed = watch.stdout.read()
        assert watch.wait(30) == 0
    assert json.loads(printed) == report("analyze", "saved")


def test_a_later_signal_ends_it_when_nobody_reads(report, sample, tmp_path):
    unread, full = os.pipe2(os.O_NONBLOCK)
    os.write(full, bytes(1 << 21))
    os.set_blocking(full, True)
    with subprocess.Popen(WATCH, cwd=tmp_path, stdout=full, stderr=subprocess.PIPE) as watch:
        try:
            assert any(b"listening:" in line for line in watch.stderr)
            send(sample, tmp_path)
            for _ in range(100):
                watch.terminate()
                with suppress(subprocess.TimeoutExpired):
                    watch.wait(0.2)
            assert watch.returncode == -signal.SIGTERM
        finally:
            watch.kill()
            os.close(unread)
            os.close(full)
    assert report("analyze", "saved")["observed"] == report("analyze", sample)["observed"]


def test_it_replaces_no_file_and_names_the_interfaces(run, lab, tmp_path):
    (tmp_path / "file").write_text("kept")
    run("dnsgauge", "watch", "--dnstap=file", status=2)
    assert (tmp_path / "file").read_text() == "kept"
    assert "the choices are lo" in lab(f"{BINARY} watch --interface none 2>&1", status=2)
