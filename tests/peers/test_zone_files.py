"""Files that real tools write: zone transfers that break off, private keys and access lists."""

import contextlib
import os
import pty
import signal
import socket
import subprocess
import threading

import dns.message
import dns.query
import dns.rrset
import pytest
from daemons import BINARY, EXAMPLE
from matrices import matrix

SOA = dns.rrset.from_text("example.", 300, "IN", "SOA", "ns.example.net. h.example. 1 2 3 4 5")
HOSTS = [dns.rrset.from_text(f"a{n}.example.", 300, "IN", "A", "192.0.2.1") for n in range(4)]
TOOLS = {
    "dig": "dig @127.0.0.1 -p {} example. axfr",
    "dig, answers alone": "dig @127.0.0.1 -p {} +noall +answer -t AXFR example.",
    "dig, several lines": "dig @127.0.0.1 -p {} +multiline +comments +question example. axfr",
    "kdig": "kdig @127.0.0.1 -p {} example. AXFR",
    "kdig, answers alone": "kdig @127.0.0.1 -p {} +noall +answer example. AXFR",
}


@contextlib.contextmanager
def primary(ending):
    """Yields the port of a server that sends half of a zone, and then the rest or not."""
    listener = socket.create_server(("127.0.0.1", 0))

    def serve():
        with contextlib.suppress(OSError, EOFError):
            for _ in range(10):
                with listener.accept()[0] as connection:
                    query = dns.query.receive_tcp(connection)[0]
                    first, last = (dns.message.make_response(query) for _ in range(2))
                    first.answer = [SOA, *HOSTS[:2]]
                    last.answer = [*HOSTS[2:], SOA] * (ending == "whole")
                    last.set_rcode(2 * (ending == "servfail"))
                    for message in [first, last][: 1 if ending == "closed" else 2]:
                        dns.query.send_tcp(connection, message)

    thread = threading.Thread(target=serve)
    thread.start()
    with listener:
        try:
            yield listener.getsockname()[1]
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            thread.join()


def dnsgauge(folder, *arguments):
    command = [BINARY, *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)


@matrix(tool=list(TOOLS), ending=["whole", "closed", "servfail"])
def test_only_a_whole_transfer_is_a_zone(tmp_path, tool, ending):
    with primary(ending) as port, (tmp_path / "z").open("w") as file:
        errors = subprocess.STDOUT if tool == "kdig, answers alone" else subprocess.DEVNULL
        subprocess.run(TOOLS[tool].format(port).split(), stdout=file, stderr=errors, timeout=60)
    done = dnsgauge(tmp_path, "zone", "sign", "z", "--plan=unsigned", "-o-")
    dump = (tmp_path / "z").read_text()
    if ending == "whole":
        assert len(done.stdout.splitlines()) == 5, done.stderr + dump
    else:
        assert done.returncode == 2 and "broke off" in done.stderr, done.stderr + dump


@pytest.mark.parametrize(
    "making",
    [
        "cp key.pem it",
        "openssl pkey -in key.pem -outform DER -out it",
        "openssl pkcs8 -topk8 -nocrypt -in key.pem -outform DER -out it",
        "openssl pkcs8 -topk8 -passout pass:test -in key.pem -outform DER -out it",
        "openssl pkcs12 -export -nocerts -passout pass:test -inkey key.pem -out it",
        "openssl genpkey -algorithm RSA -outform DER -out it",
        "/usr/sbin/tsig-keygen >it",
    ],
)
def test_the_keys_of_other_tools_are_never_replaced(run, tmp_path, making):
    run("openssl", "ecparam", "-genkey", "-name", "prime256v1", "-out", "key.pem")
    run("sh", "-c", making)
    done = dnsgauge(tmp_path, "zone", "sign", EXAMPLE, "--plan=unsigned", "-oit")
    assert done.returncode == 2 and "a private key" in done.stderr

    run(
        "openssl",
        "req",
        "-x509",
        "-key",
        "key.pem",
        "-subj",
        "/CN=a",
        "-outform",
        "DER",
        "-out",
        "it",
    )
    run("dnsgauge", "zone", "sign", EXAMPLE, "--plan=unsigned", "-oit")


def test_an_access_control_list_is_kept(run, tmp_path):
    (tmp_path / "signed").touch(0o600)
    if subprocess.run(["setfacl", "-m", "u:53:r", tmp_path / "signed"]).returncode:
        pytest.skip("this file system has no access control lists")
    before = run("getfacl", "-n", "signed")
    run("dnsgauge", "zone", "sign", EXAMPLE, "--plan=unsigned", "-osigned")
    assert run("getfacl", "-n", "signed") == before


def test_a_zone_may_include_the_chunks_of_its_own_keys(run, tmp_path):
    url = "--key-url=dns://keys.example."
    run("dnsgauge", "zone", "keygen", "example.", "--plan=oob:p256", url, "--key-dir=keys")
    (tmp_path / "z").write_text("example. 60 SOA a. b. 1 2 3 4 5\n")
    run("dnsgauge", "zone", "sign", "z", "--key-dir=keys", "-osigned")
    (chunks,) = tmp_path.glob("signed.keys/*.chunks")
    (tmp_path / "z").write_text(f"example. 60 SOA a. b. 1 2 3 4 5\n$INCLUDE {chunks}\n")
    run("dnsgauge", "zone", "sign", "z", "--key-dir=keys", "-osigned")
    assert "\tTXT\t" in (tmp_path / "signed").read_text()


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGINT, signal.SIGTERM])
def test_a_signal_still_ends_a_command_that_has_written_a_file(tmp_path, number):
    (tmp_path / "z").write_text("a. 60 SOA a. b. 1 2 3 4 5\n$GENERATE 1-9999 $.a. A 192.0.2.1\n")
    command = [BINARY, "zone", "sign", "z", "--plan=oob:mldsa44", "-osigned"]
    with subprocess.Popen(
        command, cwd=tmp_path, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as process:
        # The key file is written before the zone is signed.
        while process.poll() is None and not any(tmp_path.glob("signed.keys/[!.]*")):
            os.sched_yield()
        process.send_signal(number)
    assert process.returncode == -number
    assert not any(tmp_path.rglob(".*")) and not (tmp_path / "signed").exists()


def test_a_zone_that_is_long_in_coming_shows_progress(tmp_path):
    terminal, its_end = pty.openpty()
    os.set_blocking(terminal, False)
    command, shown = [BINARY, "zone", "verify", "-"], b""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": its_end}
    with subprocess.Popen(command, env={**os.environ, "TERM": "xterm"}, **pipes) as process:
        for _ in range(1_000_000):
            process.stdin.write(b"; " + b"x" * 4000 + b"\n")
            with contextlib.suppress(BlockingIOError):
                shown += os.read(terminal, 1000)
            if b"reading" in shown:
                break
        process.kill()
        with contextlib.suppress(BrokenPipeError):
            process.stdin.close()
    os.close(terminal), os.close(its_end)
    assert b"reading" in shown


def test_measuring_this_machine_shows_progress(tmp_path):
    (tmp_path / "zone").write_text("example. 60 SOA a. b. 1 2 3 4 5\n")
    terminal, its_end = pty.openpty()
    # Each algorithm is measured for a fixed time, so this is long on any machine.
    plans = [f"--plan={it}" for it in ("p256", "p384", "ed25519", "mldsa44", "mldsa65", "rsa2048")]
    command = [BINARY, "zone", "forecast", tmp_path / "zone", "--host=here", *plans]
    streams = {"stdout": subprocess.DEVNULL, "stderr": its_end}
    with subprocess.Popen(command, env={**os.environ, "TERM": "xterm"}, **streams):
        os.close(its_end)
        shown = b""
        with contextlib.suppress(OSError):
            while part := os.read(terminal, 1000):
                shown += part
    os.close(terminal)
    assert b"measuring this machine" in shown
