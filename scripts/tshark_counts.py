#!/usr/bin/env python3
"""Counts the DNS messages of a capture with tshark, and prints dnsgauge's `observed` keys as JSON.

- It counts messages, not frames. IP fragments and TCP streams are reassembled.
- The innermost UDP or TCP header must have port 53 at one end. ICMP errors are left out.
- A message needs a whole header, whose QR bit tells a query from a response.
- A TCP retransmission counts once, and a repeated UDP datagram counts every time.
- RRSIG and DNSKEY records count in any section of a response.
- `response_bytes` is the UDP length less 8, or the value of TCP's length prefix.
"""

import argparse
import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, iterparse

KEYS = (
    "queries",
    "responses",
    "responses_tcp",
    "responses_tc",
    "responses_with_rrsig",
    "rrsig_records",
    "dnskey_records",
    "response_bytes",
)
PREFERENCES = (
    "ip.defragment:TRUE",
    "ipv6.defragment:TRUE",
    "tcp.desegment_tcp_streams:TRUE",
    "tcp.reassemble_out_of_order:TRUE",
    "tcp.check_checksum:FALSE",
    "udp.check_checksum:FALSE",
    "dns.desegment_dns_messages:TRUE",
)
SECTIONS = (
    "Answers",
    "Authoritative nameservers",
    "Additional records",
    "Prerequisites",
    "Updates",
)
QR, TC = 0x8000, 0x0200
RRSIG, DNSKEY = 46, 48


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capture", type=Path)
    counts = dict.fromkeys(KEYS, 0)
    for packet in packets(parser.parse_args().capture):
        for transport, message in messages(packet):
            count(transport, message, counts)
    print(json.dumps(counts))


def packets(capture: Path) -> Iterator[Element]:
    command = ["tshark", "-n", "-r", str(capture), "-Tpdml", "-Yudp.port==53 || tcp.port==53"]
    command += ["-Judp tcp dns icmp icmpv6", *(f"-o{it}" for it in PREFERENCES)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as tshark:
        assert tshark.stdout
        for _, element in iterparse(tshark.stdout):
            if element.tag == "packet":
                yield element
                element.clear()
    if tshark.returncode:
        raise SystemExit(f"tshark could not read {capture}")


def messages(packet: Element) -> Iterator[tuple[Element, Element]]:
    """Yields each DNS message that has a whole header, after its UDP or TCP header."""
    transport = None
    for layer in packet:
        name = layer.get("name")
        if name in ("icmp", "icmpv6"):
            return
        if name in ("udp", "tcp"):
            ports = number(layer, f"{name}.srcport"), number(layer, f"{name}.dstport")
            transport = layer if 53 in ports else None
        elif transport is not None and number(layer, "dns.count.add_rr") is not None:
            yield transport, layer


def count(transport: Element, message: Element, counts: dict[str, int]) -> None:
    flags = number(message, "dns.flags") or 0
    if not flags & QR:
        counts["queries"] += 1
        return
    sections = [it for it in message if it.get("show") in SECTIONS]
    types = [number(record, "dns.resp.type") for section in sections for record in section]
    counts["responses"] += 1
    counts["responses_tc"] += bool(flags & TC)
    counts["responses_with_rrsig"] += RRSIG in types
    counts["rrsig_records"] += types.count(RRSIG)
    counts["dnskey_records"] += types.count(DNSKEY)
    if transport.get("name") == "tcp":
        counts["responses_tcp"] += 1
        counts["response_bytes"] += number(message, "dns.length") or 0
    else:
        counts["response_bytes"] += (number(transport, "udp.length") or 8) - 8


def number(parent: Element, name: str) -> int | None:
    """The first field of this name. A record's later types are those of an NSEC bitmap."""
    return next((int(it.attrib["show"], 0) for it in parent if it.get("name") == name), None)


if __name__ == "__main__":
    main()
