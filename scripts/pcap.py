"""Reads the captures that the recorders write: little-endian pcap, plain or compressed."""

import lzma
import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path

FILE_HEADER_BYTES = 24
RECORD_HEADER_BYTES = 16
# By link type: Ethernet, and the two versions of Linux's `any` device.
LINK_HEADER_BYTES = {1: 14, 113: 16, 276: 20}


def read(path: Path) -> bytes:
    if path.suffix == ".zst":
        return subprocess.check_output(["zstd", "-dc", path])
    return lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()


def records(capture: bytes | bytearray) -> Iterator[tuple[int, int, int]]:
    """Yields each record's whole second, and the offsets at which it starts and ends."""
    start = FILE_HEADER_BYTES
    while start < len(capture):
        second, _, length = struct.unpack_from("<3I", capture, start)
        end = start + RECORD_HEADER_BYTES + length
        yield second, start, end
        start = end


def ip_packets(capture: bytearray) -> Iterator[memoryview]:
    """Yields views through which the packets can be changed."""
    skipped = RECORD_HEADER_BYTES + LINK_HEADER_BYTES[struct.unpack_from("<I", capture, 20)[0]]
    for _, start, end in records(capture):
        yield memoryview(capture)[start + skipped : end]
