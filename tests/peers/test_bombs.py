"""Decompression bombs and absurd lengths, with 1 GB of address space and seconds of CPU."""

import bz2
import gzip
import lzma
import resource
import struct
import subprocess

import cbor2
import pytest
from daemons import BINARY
from matrices import full

PCAP = struct.pack("<IHHIIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 101)
PCAPNG = struct.pack("<IIIHHqI", 0x0A0D0D0A, 28, 0x1A2B3C4D, 1, 0, -1, 28)
DNSTAP = struct.pack("!5I", 0, 34, 2, 1, 22) + b"protobuf:dnstap.Dnstap"
CDNS = b"\x83\x65C-DNS" + cbor2.dumps({0: 1, 1: 0, 3: [{0: {0: 1000}}]}) + b"\x9f"
PROFILE = b'{"format":"dnsgauge-profile","version":1,"profile":'
HUGE = b"\x7f" + b"\xff" * 7
ZONE = b"$ORIGIN a.\n@ 1 SOA a a 1 1 1 1 1\n@ NS a\n"
RATIO = "500 times"
COMPRESSORS = {
    "bzip2": bz2.compress,
    "gzip": gzip.compress,
    "xz": lambda data: lzma.compress(data, preset=0),
    "zstd": lambda data: subprocess.check_output(["zstd", "-c"], input=data),
}


def assert_refused(folder, command, data, cause):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    (folder / "input").write_bytes(data)
    arguments = [BINARY, *command.split(), "input"]
    done = subprocess.run(arguments, cwd=folder, capture_output=True, text=True, preexec_fn=cap)
    assert done.returncode == 2, done.stderr
    assert done.stderr.startswith("error: input: ") and cause in done.stderr


def bomb(compressor, start, filling):
    """64 GiB, as members that follow each other."""
    pack = COMPRESSORS[compressor]
    return pack(start) + pack(filling * ((16 << 20) // len(filling))) * 4096


@pytest.mark.parametrize(
    ("command", "start", "filling", "cause"),
    [
        ("analyze", b"", b"\0", "not pcap"),
        ("analyze", PCAP, b"\0", "only zeros"),
        ("analyze", PCAP, struct.pack("<4I", 1, 0, 16, 16) + bytes(16), RATIO),
        ("analyze", PCAPNG, struct.pack("<3I", 99, 12, 12), RATIO),
        full("analyze", DNSTAP, b"\0\0\0\2\x78\1", RATIO),
        ("analyze", CDNS, b"\xa0", "no preamble"),
        full("analyze", CDNS + b"\xa1\3", b"\x9f", "32 MiB"),
        full("analyze", CDNS + b"\xa1\3\x9f", b"\xa0", "32 MiB"),
        ("analyze", PROFILE, b" ", RATIO),
        ("analyze", PROFILE, b"[", "Profile is damaged"),
        ("model fit", b"", b"\n", RATIO),
        ("zone verify", ZONE, b"\n", RATIO),
        ("zone verify", ZONE, b"a", RATIO),
        ("zone verify", ZONE, b"a A 0.0.0.0\n", RATIO),
        ("zone signing-time --current=rsa2048", b"", b"\n", "5000000 lines"),
        ("probe report", b"", b"x\n", "probe serve --log"),
    ],
    ids=lambda it: it if isinstance(it, str) else it[-6:].hex(),
)
def test_a_bomb_is_refused(tmp_path, command, start, filling, cause):
    assert_refused(tmp_path, command, bomb("zstd", start, filling), cause)


@pytest.mark.full
@pytest.mark.parametrize("compressor", COMPRESSORS)
def test_no_compressor_hides_one(tmp_path, compressor):
    data = bomb(compressor, DNSTAP, b"\0\0\0\2\x78\1")
    assert_refused(tmp_path, "analyze", data, RATIO)
    assert_refused(tmp_path, "analyze", COMPRESSORS["zstd"](data), RATIO)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (PCAP + struct.pack("<4I", 1, 0, 2**32 - 1, 2**32 - 1), "1 MiB"),
        (PCAPNG + struct.pack("<II", 6, 2**32 - 4), "16 MiB"),
        (DNSTAP + b"\xff" * 4, "1 MiB"),
        (DNSTAP + bytes(4) + b"\xff" * 4, "1 MiB"),
        (DNSTAP + b"\0\0\0\x0a\x72" + HUGE[::-1] + b"\1", "no DNS message"),
        (CDNS + b"\xbb" + HUGE, "cut short"),
        (CDNS + b"\xa1\3\x9b" + HUGE, "cut short"),
        (CDNS + b"\xa1\2\x5b" + HUGE, "cut short"),
        # Windows of 2 GiB and more.
        (b"\x28\xb5\x2f\xfd\0\xa8", "256 MiB"),
        (
            lzma.compress(PCAP, filters=[{"id": lzma.FILTER_LZMA2, "dict_size": 1 << 29, "mf": 3}]),
            "256 MiB",
        ),
    ],
    ids=lambda it: it if isinstance(it, str) else it[-10:].hex(),
)
def test_an_absurd_length_is_refused(tmp_path, data, cause):
    assert_refused(tmp_path, "analyze", data + bytes(64), cause)
