#!/usr/bin/env python3
"""Writes an IPv4 pcap again, as an imperfect tap would have recorded the same traffic."""

import argparse
import collections
import random
import struct
from collections.abc import Callable
from pathlib import Path

import pcap

# The time in microseconds, and the frame.
Packet = tuple[int, bytes]
MAGIC = bytes.fromhex("d4c3b2a1")

WAYS = {
    "mirrored": "every packet twice, as from a mirror port",
    "routed": "every packet twice, the second one hop later, as from `tcpdump -i any` on a router",
    "skewed": "queries 30 ms late, as from two taps with their own clocks",
    "sampled": "one packet in ten",
    "outbound": "only what the resolver sent",
    "step-back": "the clock is set back an hour halfway",
    "step-forward": "the clock is set forward half an hour halfway",
    "two-resolvers": "a second resolver does the same work 0.37 s later",
    "warm": "the first 100 packets are missing",
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="; ".join(f"{k}: {v}" for k, v in WAYS.items())
    )
    parser.add_argument("way", choices=WAYS)
    parser.add_argument(
        "source", type=Path, help="a little-endian pcap in microseconds; plain or compressed"
    )
    parser.add_argument("target", type=Path)
    args = parser.parse_args()
    raw = pcap.read(args.source)
    if not raw.startswith(MAGIC):
        parser.error(f"{args.source} is no little-endian pcap in microseconds; use editcap -F pcap")
    ip = pcap.LINK_HEADER_BYTES[struct.unpack_from("<I", raw, 20)[0]]
    packets: list[Packet] = []
    for second, start, end in pcap.records(raw):
        micros = second * 10**6 + struct.unpack_from("<I", raw, start + 4)[0]
        packets.append((micros, raw[start + pcap.RECORD_HEADER_BYTES : end]))

    def is_query(frame: bytes) -> bool:
        return frame[ip + 22 : ip + 24] == b"\0\x35"

    def patched(frame: bytes, offset: int, new: bytes) -> bytes:
        return frame[: ip + offset] + new + frame[ip + offset + len(new) :]

    def moved(frame: bytes) -> bytes:
        for offset in (12, 16):
            if frame[ip + offset : ip + offset + 4] == resolver:
                frame = patched(frame, offset + 3, bytes([resolver[3] ^ 0x80]))
        return frame

    def by_time(found: list[Packet]) -> list[Packet]:
        return sorted(found, key=lambda packet: packet[0])

    asked = collections.Counter(
        f[ip + 16 : ip + 20]
        for _, f in packets
        if f[ip + 9] == 17 and is_query(f) and f[ip + 30] & 1
    )
    resolver, half, rng = (
        max(asked, key=asked.__getitem__, default=b""),
        len(packets) // 2,
        random.Random(1),
    )
    ways: dict[str, Callable[[], list[Packet]]] = {
        "mirrored": lambda: [copy for t, f in packets for copy in ((t, f), (t + 10, f))],
        "routed": lambda: by_time(
            [
                copy
                for t, f in packets
                for copy in ((t, f), (t + 40, patched(f, 8, bytes([f[ip + 8] - 1]))))
            ]
        ),
        "skewed": lambda: by_time([(t + 30_000 * is_query(f), f) for t, f in packets]),
        "sampled": lambda: [packet for packet in packets if rng.random() < 0.1],
        "outbound": lambda: [(t, f) for t, f in packets if f[ip + 12 : ip + 16] == resolver],
        "step-back": lambda: packets[:half] + [(t - 3600 * 10**6, f) for t, f in packets[half:]],
        "step-forward": lambda: packets[:half] + [(t + 1800 * 10**6, f) for t, f in packets[half:]],
        "two-resolvers": lambda: by_time(packets + [(t + 370_000, moved(f)) for t, f in packets]),
        "warm": lambda: packets[100:],
    }
    records = (
        struct.pack("<4I", *divmod(t, 10**6), len(f), len(f)) + f for t, f in ways[args.way]()
    )
    args.target.write_bytes(raw[: pcap.FILE_HEADER_BYTES] + b"".join(records))


if __name__ == "__main__":
    main()
