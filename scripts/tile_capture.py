#!/usr/bin/env python3
"""Makes a capture of any length for speed and memory benchmarks by repeating a short one.

Each repeat is shifted in time and renames every second-level zone, so the number of distinct
names grows with the length, as it does in real traffic. Signatures and checksums go stale,
which does not matter to a size analysis. The input is a capture from record_resolver.py.
"""

import argparse
import re
import struct
from pathlib import Path

import pcap

ALPHABET = b"abcdefghijklmnopqrstuvwxyz"
GENERATED_LABEL = re.compile(
    b"|".join(
        b"%s(?:[bdfgklmnprstvz][aeiou]){%d}" % (re.escape(bytes([2 * n])), n) for n in range(3, 7)
    )
)


def rotations(tile: int) -> list[bytes]:
    """One letter rotation for each of a label's first three letters: 17,576 distinct renamings."""
    shifts = (tile % 26, tile // 26 % 26, tile // 676 % 26)
    return [bytes.maketrans(ALPHABET, ALPHABET[s:] + ALPHABET[:s]) for s in shifts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="a pcap file, plain or compressed")
    parser.add_argument("output", type=Path)
    parser.add_argument("--packets", type=int, default=2_000_000, help="at least this many")
    args = parser.parse_args()

    capture = pcap.read(args.source)
    header, body = capture[: pcap.FILE_HEADER_BYTES], capture[pcap.FILE_HEADER_BYTES :]
    seconds = {start - len(header): second for second, start, _ in pcap.records(capture)}
    span = max(seconds.values()) - min(seconds.values()) + 1
    labels = [match.start() + 1 for match in GENERATED_LABEL.finditer(body)]
    tiles = -(-args.packets // len(seconds))

    with args.output.open("wb") as output:
        output.write(header)
        for tile in range(tiles):
            copy, (first, second, third) = bytearray(body), rotations(tile)
            for at, time in seconds.items():
                struct.pack_into("<I", copy, at, time + tile * span)
            for at in labels:
                copy[at : at + 3] = first[body[at]], second[body[at + 1]], third[body[at + 2]]
            output.write(copy)
    print(f"{tiles * len(seconds)} packets, {tiles * span} seconds, {tiles} repeats")


if __name__ == "__main__":
    main()
