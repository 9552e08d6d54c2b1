#!/usr/bin/env python3
"""Makes a recorded capture small enough for the repository, and writes it as xz.

Most of a compressed capture is random bytes that no forecast depends on, so this removes them:

- Times are rounded down to milliseconds, and TCP packets that only acknowledge are left out.
- Checksums, TCP timestamps and the IP IDs of whole datagrams become zero.
- TCP sequence numbers count from zero, and each query gets the lowest message ID that is free.
- Each RRSIG's signature becomes zero apart from its last bytes, which still tell it from others.

Every DNS message keeps its place, addresses, ports, flags, records and size.
"""

import argparse
import lzma
import struct
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pcap

KEPT_SIGNATURE_BYTES = 3
TCP, UDP = 6, 17
SYN, ACK = 0x02, 0x10
TIMESTAMPS_OPTION = b"\x08\x0a"
QR = 0x80
RRSIG = 46
TICK_MICROSECONDS = 1000

# The parts of one datagram or TCP stream, each with its offset in the whole.
Parts = list[tuple[int, memoryview]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="a capture of IPv4 from one of the recorders")
    parser.add_argument("output", type=Path)
    parser.add_argument(
        "--keep-ids",
        action="store_true",
        help="for a capture that will be cut, where a reused ID can pair the wrong messages",
    )
    arguments = parser.parse_args()
    shrunk = shrink(bytearray(pcap.read(arguments.source)), arguments.keep_ids)
    # No field of a packet is aligned, so the compressor should not go by position (pb).
    settings = {"id": lzma.FILTER_LZMA2, "preset": 7, "nice_len": 273, "pb": 0, "lc": 4}
    arguments.output.write_bytes(lzma.compress(shrunk, filters=[settings]))


def shrink(capture: bytearray, keep_ids: bool) -> bytes:
    rewriter, kept = Rewriter(keep_ids), [(0, pcap.FILE_HEADER_BYTES)]
    for (second, start, end), packet in zip(
        pcap.records(capture), pcap.ip_packets(capture), strict=True
    ):
        (micros,) = struct.unpack_from("<I", capture, start + 4)
        struct.pack_into("<I", capture, start + 4, micros - micros % TICK_MICROSECONDS)
        if rewriter.packet(packet, second):
            kept.append((start, end))
    rewriter.finish()
    return b"".join(capture[start:end] for start, end in kept)


class Rewriter:
    """Changes packets in place. A message that spans several is changed by `finish`."""

    def __init__(self, keep_ids: bool) -> None:
        self.keep_ids = keep_ids
        self.datagrams: dict[bytes, Parts] = defaultdict(list)
        self.streams: list[tuple[bytes, Parts]] = []
        self.open_streams: dict[bytes, tuple[int, Parts]] = {}
        self.ids: dict[bytes, MessageIds] = defaultdict(MessageIds)

    def packet(self, packet: memoryview, second: int) -> bool:
        """Returns whether the packet is worth keeping."""
        length, _, fragment = struct.unpack_from("!3H", packet, 2)
        addresses, payload = bytes(packet[12:20]), packet[4 * (packet[0] & 15) : length]
        packet[10:12] = bytes(2)
        if packet[9] == UDP and not fragment & 0x1FFF:
            payload[6:8] = bytes(2)
            self.renumber(addresses + payload[:4], payload[8:], second)
        if fragment & 0x3FFF:
            self.datagrams[addresses + packet[4:6]].append((8 * (fragment & 0x1FFF), payload))
            return True
        packet[4:6] = bytes(2)
        if packet[9] == UDP:
            blank_signatures(payload[8:])
        return packet[9] != TCP or self.segment(addresses + payload[:4], payload)

    def finish(self) -> None:
        for parts in self.datagrams.values():
            whole = join(parts)
            blank_signatures(whole[8:])
            write_back(whole, parts)
        # TCP has its own ports. The client's stream comes before the server's.
        self.ids.clear()
        for flow, parts in self.streams:
            whole = join(parts)
            for message in framed_messages(whole[: first_gap(parts)]):
                self.renumber(flow, message, 0)
                blank_signatures(message)
            write_back(whole, parts)

    def renumber(self, flow: bytes, message: memoryview, second: int) -> None:
        if self.keep_ids or len(message) <= 12:
            return
        if message[2] & QR:
            message[:2] = self.ids[reverse(flow)].of_response(bytes(message[:2]))
        else:
            message[:2] = self.ids[flow].of_query(bytes(message), second)

    def segment(self, flow: bytes, tcp: memoryview) -> bool:
        header, data = tcp[: 4 * (tcp[12] >> 4)], tcp[4 * (tcp[12] >> 4) :]
        header[16:18] = bytes(2)
        if (at := bytes(header).find(TIMESTAMPS_OPTION, 20)) >= 0:
            header[at + 2 : at + 10] = bytes(8)
        sequence = int.from_bytes(header[4:8])
        if header[13] & SYN and sequence != self.open_streams.get(flow, [None])[0]:
            self.streams.append((flow, []))
            self.open_streams[flow] = sequence, self.streams[-1][1]
        for field, direction in ((header[4:8], flow), (header[8:12], reverse(flow))):
            if direction in self.open_streams:
                first = self.open_streams[direction][0]
                field[:] = ((int.from_bytes(field) - first) % 2**32).to_bytes(4)
        if data and flow in self.open_streams:
            self.open_streams[flow][1].append((int.from_bytes(header[4:8]) - 1, data))
        return bool(data) or header[13] != ACK


class MessageIds:
    """New IDs for the queries from one port to one server."""

    def __init__(self) -> None:
        self.new_by_old: dict[bytes, bytes] = {}
        self.unanswered: set[bytes] = set()
        self.last_sent: dict[bytes, int] = {}

    def of_query(self, query: bytes, second: int) -> bytes:
        old = query[:2]
        if old not in self.unanswered:
            taken = {self.new_by_old[it] for it in self.unanswered}
            # The same bytes twice within a moment would look like a duplicate packet.
            self.new_by_old[old] = next(
                new
                for new in (number.to_bytes(2) for number in range(65536))
                if new not in taken and self.last_sent.get(new + question(query), -9) < second - 1
            )
        self.unanswered.add(old)
        self.last_sent[self.new_by_old[old] + question(query)] = second
        return self.new_by_old[old]

    def of_response(self, old: bytes) -> bytes:
        self.unanswered.discard(old)
        return self.new_by_old.get(old, old)


def question(message: bytes) -> bytes:
    return message[12 : message.find(0, 12) + 5]


def blank_signatures(message: memoryview) -> None:
    """Stops where the message does, since a lost packet can leave it incomplete."""
    with suppress(IndexError, struct.error):
        at = end_of_name(message, 12) + 4
        for _ in range(sum(struct.unpack_from("!3H", message, 6))):
            at = end_of_name(message, at) + 10
            rtype, _, _, length = struct.unpack_from("!HHIH", message, at - 10)
            if rtype == RRSIG:
                # The signature follows 18 bytes and the signer's name (RFC 4034 §3.1).
                start = end_of_name(message, at + 18)
                blanked = message[start : at + length - KEPT_SIGNATURE_BYTES]
                blanked[:] = bytes(len(blanked))
            at += length


def reverse(flow: bytes) -> bytes:
    """A flow is two addresses and then two ports."""
    return flow[4:8] + flow[:4] + flow[10:] + flow[8:10]


def join(parts: Parts) -> memoryview:
    whole = memoryview(bytearray(max((offset + len(data) for offset, data in parts), default=0)))
    for offset, data in parts:
        whole[offset : offset + len(data)] = data
    return whole


def first_gap(parts: Parts) -> int:
    end = 0
    for offset, data in sorted(parts, key=lambda part: part[0]):
        if offset <= end:
            end = max(end, offset + len(data))
    return end


def write_back(whole: memoryview, parts: Parts) -> None:
    for offset, data in parts:
        data[:] = whole[offset : offset + len(data)]


def framed_messages(stream: memoryview) -> Iterator[memoryview]:
    while stream:
        end = 2 + int.from_bytes(stream[:2])
        yield stream[2:end]
        stream = stream[end:]


def end_of_name(message: memoryview, at: int) -> int:
    while 0 < message[at] < 0xC0:
        at += 1 + message[at]
    return at + (2 if message[at] else 1)


if __name__ == "__main__":
    main()
