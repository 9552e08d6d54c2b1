"""`watch` beside real resolvers, by dnstap and on an interface."""

import ipaddress
import json
import lzma
import os
import re
import signal
import socket
import struct
import subprocess
import sys
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import dns.message
import pytest
from daemons import BINARY, ROOT, free_port, running

SCENARIO = f"{sys.executable} {Path(__file__).with_name('watchers.py')}"
WATCH = [BINARY, "watch", "--dnstap=tap", "--save=saved", "--format=json"]
SAMPLE = ROOT / "tests" / "data" / "cases" / "tapboth.dnstap"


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


@pytest.mark.parametrize("name", [None, "bind-twelve-message-types.dnstap"])
def test_the_handshake_and_a_bad_sender(request, report, name, tmp_path):
    sample = request.getfixturevalue("corpus") / "dnstap" / name if name else SAMPLE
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


SENDER = """
import socket, sys
with socket.socket(socket.AF_UNIX) as sender:
    sender.connect("tap")
    sender.sendall(sys.stdin.buffer.read())
    sender.recv(99)
"""


def unnamed_log():
    """The start of a resolver's log without an identity: one response from upstream."""
    reply = dns.message.make_response(dns.message.make_query("a.", "A")).to_wire()
    message = bytes([8, 4, 14 << 3 | 2, len(reply)]) + reply
    frame = bytes([14 << 3 | 2, len(message)]) + message
    return struct.pack("!IIII", 0, 4, 2, len(frame)) + frame


@pytest.mark.parametrize("configs", [["a.conf", "b.conf"], ["a.conf", "a.conf"]])
def test_senders_without_an_identity_are_known_by_their_command(configs, tmp_path):
    log = unnamed_log() + struct.pack("!III", 0, 4, 3)
    with running(WATCH, tmp_path, "listening:") as watch:
        for config in configs:
            command = [sys.executable, "-c", SENDER, config]
            subprocess.run(command, input=log, cwd=tmp_path, check=True, timeout=60)
        watch.terminate()
        assert len(json.loads(watch.stdout.read())["resolvers"]) == len(set(configs))


def test_connections_that_cannot_be_told_apart_draw_a_warning(tmp_path):
    with (
        running([*WATCH, "--interval=0.2"], tmp_path, "listening:") as watch,
        socket.socket(socket.AF_UNIX) as first,
        socket.socket(socket.AF_UNIX) as second,
    ):
        for sender in (first, second):
            sender.connect(str(tmp_path / "tap"))
            sender.sendall(unnamed_log())
        assert any("taken as one resolver" in line for line in watch.stderr)


def test_two_signals_at_once_lose_nothing(report, tmp_path):
    with running(WATCH, tmp_path, "listening:") as watch:
        send(SAMPLE, tmp_path)
        # Two kinds, sent while it is held, are sure to arrive both and together.
        for it in (signal.SIGSTOP, signal.SIGINT, signal.SIGTERM, signal.SIGCONT):
            os.killpg(watch.pid, it)
        printed = watch.stdout.read()
        assert watch.wait(30) == 0
    assert json.loads(printed) == report("analyze", "saved")


def test_a_later_signal_ends_it_when_nobody_reads(report, full_pipe, tmp_path):
    with subprocess.Popen(WATCH, cwd=tmp_path, stdout=full_pipe, stderr=subprocess.PIPE) as watch:
        try:
            assert any(b"listening:" in line for line in watch.stderr)
            send(SAMPLE, tmp_path)
            for _ in range(100):
                watch.terminate()
                with suppress(subprocess.TimeoutExpired):
                    watch.wait(0.2)
            assert watch.returncode == -signal.SIGTERM
        finally:
            watch.kill()
    assert report("analyze", "saved")["observed"] == report("analyze", SAMPLE)["observed"]


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    """One field of a protocol buffer."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def write_dnstap(path, messages):
    frames = (field(14, message) + field(15, 1) for message in messages)
    start = struct.pack("!IIIII", 0, 34, 2, 1, 22) + b"protobuf:dnstap.Dnstap"
    framed = b"".join(struct.pack("!I", len(frame)) + frame for frame in frames)
    path.write_bytes(start + framed + struct.pack("!III", 0, 4, 3))


def send_answers(folder, count):
    """Sends this many AUTH_RESPONSE messages."""
    answer = dns.message.make_response(dns.message.make_query("example.", "A")).to_wire()
    message = field(1, 2) + field(3, 1) + field(12, 100) + field(14, answer)
    write_dnstap(folder / "answers", [message] * count)
    send(folder / "answers", folder)


@contextmanager
def watching(folder, *flags, **streams):
    """Yields a `watch` with the URL of its metrics."""
    address = f"127.0.0.1:{free_port()}"
    command = [*WATCH, f"--metrics={address}", "--plan=mldsa44", *flags]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    with subprocess.Popen(command, cwd=folder, text=True, **streams) as watch:
        try:
            watch.url = f"http://{address}/metrics"
            yield watch
        finally:
            watch.kill()


@pytest.fixture
def full_pipe():
    unread, full = os.pipe2(os.O_NONBLOCK)
    os.write(full, bytes(1 << 21))
    os.set_blocking(full, True)
    yield full
    os.close(unread)
    os.close(full)


def until(stream, text):
    return next(line for line in stream if text in line)


def counter(watch, name):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    page = opener.open(watch.url, timeout=10).read().decode()
    return int(re.search(rf"(?m)^dnsgauge_watch_{name}_total (\d+)", page)[1])


def test_a_stalled_standard_output_holds_up_nothing(report, full_pipe, tmp_path):
    with watching(tmp_path, "--interval=0.1", "--window=1", stdout=full_pipe) as watch:
        until(watch.stderr, "listening:")
        for sent in range(1, 6):
            send_answers(tmp_path, 1)
            assert any(counter(watch, "responses") == sent for _ in watch.stderr)
        assert report("analyze", "saved")["observed"]["responses"] == 5
        # One signal is enough.
        watch.terminate()
        assert "was not printed" in watch.stderr.read() and watch.wait(30) == 2


def test_a_stalled_standard_error_holds_up_nothing(report, full_pipe, tmp_path):
    with watching(tmp_path, "--interval=0.1", "--window=1000", stderr=full_pipe) as watch:
        for _ in range(300):
            with suppress(subprocess.TimeoutExpired):
                watch.wait(0 if (tmp_path / "tap").exists() else 0.1)
        for sent in range(1, 4):
            send_answers(tmp_path, 1)
            assert any(json.loads(it)["observed"]["responses"] == sent for it in watch.stdout)
            assert counter(watch, "responses") == sent
        watch.terminate()
        watch.stdout.read()
        assert watch.wait(30) == 0
    assert report("analyze", "saved")["observed"]["responses"] == 3


@pytest.mark.parametrize("action", [signal.SIG_DFL, signal.SIG_IGN])
def test_a_hangup_ends_it_with_the_interval_saved_unless_ignored(report, tmp_path, action):
    with watching(tmp_path, preexec_fn=lambda: signal.signal(signal.SIGHUP, action)) as watch:
        until(watch.stderr, "listening:")
        send_answers(tmp_path, 3)
        watch.send_signal(signal.SIGHUP)
        if action == signal.SIG_IGN:
            status = Path(f"/proc/{watch.pid}/status").read_text()
            assert int(re.search(r"SigIgn:\s*(\w+)", status)[1], 16) & 1
            watch.terminate()
        watch.stdout.read()
        assert watch.wait(30) == 0
    assert report("analyze", "saved")["observed"]["responses"] == 3


def test_a_full_standard_output_ends_no_collecting(report, tmp_path):
    flags = ["--interval=0.1", "--window=1000"]
    with Path("/dev/full").open("w") as full, watching(tmp_path, *flags, stdout=full) as watch:
        until(watch.stderr, "listening:")
        send_answers(tmp_path, 1)
        until(watch.stderr, "collecting goes on")
        for sent in (2, 3):
            send_answers(tmp_path, 1)
            assert any(counter(watch, "responses") == sent for _ in watch.stderr)
        watch.terminate()
        assert "was not printed" in watch.stderr.read() and watch.wait(30) == 2
    assert report("analyze", "saved")["observed"]["responses"] == 3


def test_a_closed_pipe_ends_it_with_the_running_interval_saved(report, tmp_path):
    with watching(tmp_path, "--interval=86400") as watch:
        until(watch.stderr, "listening:")
        send_answers(tmp_path, 7)
        watch.stdout.close()
        assert watch.wait(30) == 0
    assert report("analyze", "saved")["observed"]["responses"] == 7
    assert not (tmp_path / "tap").exists()


def test_a_failed_save_shows_in_the_exit_status_though_later_ones_work(report, tmp_path):
    with watching(tmp_path, "--interval=0.1", "--window=1", stdout=subprocess.DEVNULL) as watch:
        until(watch.stderr, "listening:")
        (tmp_path / "saved").rmdir()
        send_answers(tmp_path, 1)
        until(watch.stderr, "cannot be written")
        (tmp_path / "saved").mkdir()
        send_answers(tmp_path, 2)
        watch.terminate()
        assert re.search(r"error: saved: 1 of \d+ intervals could not", watch.stderr.read())
        assert watch.wait(30) == 2
    assert report("analyze", "saved")["observed"]["responses"] == 2


def test_traffic_leaves_the_window_after_the_stated_intervals(tmp_path):
    flags = ["--interval=0.2", "--window=5"]
    with watching(tmp_path, *flags, stderr=subprocess.STDOUT) as watch:
        until(watch.stdout, "listening:")
        send_answers(tmp_path, 1)
        lines = [until(watch.stdout, '"observed"')]
        while not lines[-1].startswith("waiting:"):
            lines.append(next(watch.stdout))
    counts = [json.loads(it)["observed"]["responses"] for it in lines if it.startswith("{")]
    # On a busy machine, intervals share a forecast. The unit tests of the window pin its edges.
    assert set(counts) == {1} and len(counts) <= 5


def test_the_window_is_kept_in_files_that_a_kill_leaves_nothing_of(tmp_path, monkeypatch):
    folder = tmp_path / "window"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    with watching(tmp_path, "--interval=0.1", "--window=1440") as watch:
        until(watch.stderr, "listening:")
        for sent in range(1, 6):
            send_answers(tmp_path, 1)
            until(watch.stdout, f'"responses": {sent},')
        watch.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, watch.pid, os.WSTOPPED)
        files = Path(f"/proc/{watch.pid}/fd").iterdir()
        sizes = [it.stat().st_size for it in files if it.readlink().parent == folder]
    assert len(sizes) == 2 and all(sizes) and not any(folder.iterdir())


def test_csv_has_one_header(tmp_path):
    command = [*WATCH[:-1], "--format=csv", "--interval=0.1", "--window=1000", "--plan=mldsa44"]
    with running(command, tmp_path, "listening:") as watch:
        send_answers(tmp_path, 1)
        header, *rows = (next(watch.stdout) for _ in range(10))
    assert "plan" in header.strip().split(",") and header not in rows
    assert sum("mldsa44" in it for it in rows) > 1


def test_a_folder_that_cannot_hold_the_window_is_named(tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path / "missing")}
    done = subprocess.run(WATCH, cwd=tmp_path, env=environment, capture_output=True, timeout=30)
    assert done.returncode == 2 and re.search(b"missing: .* set TMPDIR", done.stderr)


def test_it_replaces_no_file_and_names_the_interfaces(refused, lab, tmp_path):
    (tmp_path / "file").write_text("kept")
    refused("watch", "--dnstap=file", says="Address already in use")
    assert (tmp_path / "file").read_text() == "kept"
    lab(f"{BINARY} watch --interface none", status=2, says="the choices are lo")


def logged_messages(capture):
    """The AUTH messages that a server would have logged for a capture, as tshark reads it."""
    names = "frame.time_epoch _ws.col.Source _ws.col.Destination udp.srcport udp.dstport "
    names += "tcp.srcport tcp.dstport udp.payload tcp.payload"
    command = ["tshark", "-n", "-r-", "-Ydns && !icmp && !icmpv6", "-Tfields"]
    command += [f"-e{name}" for name in names.split()]
    rows = subprocess.run(command, input=capture, capture_output=True, check=True).stdout
    for row in rows.decode().splitlines():
        time, source, target, *ports, udp, tcp = row.split("\t")
        wire = bytes.fromhex(udp or tcp[4:])
        if tcp and len(wire) != int(tcp[:4], 16):
            continue
        ends = [ipaddress.ip_address(it).packed for it in (source, target)]
        ends = list(zip(ends, (int(it) for it in ports if it), strict=True))
        is_response = wire[2] >> 7
        client, server = reversed(ends) if is_response else ends
        seconds, nanoseconds = map(int, time.split("."))
        fields = {1: 1 + is_response, 2: 1 + (len(client[0]) == 16), 3: 1 + bool(tcp)}
        fields |= {4: client[0], 5: server[0], 6: client[1], 7: server[1]}
        at = 12 if is_response else 8
        fields |= {at: seconds, at + 2: wire}
        fixed = varint(at + 1 << 3 | 5) + struct.pack("<I", nanoseconds)
        yield b"".join(field(*it) for it in fields.items()) + fixed


def take_replayed(forecast):
    """Removes what follows from the order of events, and returns its main figures."""
    failures, advice = forecast.pop("failures"), [it["setting"] for it in forecast.pop("advice")]
    connections = forecast["upstream"].pop("connections")
    del forecast["with_advice"], forecast["breaks_at_growth"]
    return failures, [connections["opened"], connections["peak_open"]], advice


@pytest.mark.full
def test_a_root_servers_intervals_open_and_equal_its_whole_log(report, corpus, tmp_path):
    capture = corpus / "captures" / "root-server-nsd-2016-60s.pcapng.xz"
    messages = list(logged_messages(lzma.decompress(capture.read_bytes())))
    with watching(tmp_path, "--interval=0.1") as watch:
        until(watch.stderr, "listening")
        for start in range(0, len(messages), 3000):
            write_dnstap(tmp_path / "part", messages[start : start + 3000])
            send(tmp_path / "part", tmp_path)
            until(watch.stdout, "observed")
        watch.terminate()
        assert watch.communicate() and watch.returncode == 0
    files = sorted((tmp_path / "saved").iterdir())
    alone = [report("analyze", file, "--plan=current")["observed"] for file in files]
    assert sum(it["responses"] > 0 for it in alone) > 2
    write_dnstap(tmp_path / "whole", messages)
    saved, whole = (report("analyze", it, "--plan=mldsa44") for it in ("saved", "whole"))
    assert whole["observed"]["responses_tc"] > 100
    # An interval cannot know whether a client retries in a later one, and it splits bursts.
    ours, theirs = ([it["today"], *it["forecasts"]] for it in (saved, whole))
    for one, other in zip(ours, theirs, strict=True):
        (failures, connections, advice), expected = take_replayed(one), take_replayed(other)
        assert expected[0]["low"] <= failures["share"] <= 2 * expected[0]["share"]
        assert (connections, advice) == (pytest.approx(expected[1], rel=0.2), expected[2])
    for key in ("observed", "today", "forecasts", "servers"):
        assert saved[key] == whole[key], key
