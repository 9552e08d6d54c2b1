"""Writes C-DNS (RFC 8618) with cbor2, from what dnspython makes of a capture of UDP and IPv4."""

import struct

import cbor2
import dns.message

ALL_HINTS = (1 << 18) - 1


def datagrams(capture):
    at = 24
    while at < len(capture):
        second, micros, length = struct.unpack_from("<III", capture, at)
        record, at = capture[at : at + 16 + length], at + 16 + length
        frame = record[16:]
        if frame[23] == 17:
            source, destination = struct.unpack_from("!HH", frame, 34)
            ends = (frame[26:30], source), (frame[30:34], destination)
            yield record, second * 10**6 + micros, ends, frame[42:]


def exchanges(capture):
    """Yields the two pcap records of each exchange, its ends, and its times and messages."""
    waiting = {}
    for record, time, ends, wire in datagrams(capture):
        if not wire[2] & 0x80:
            waiting[ends, wire[:2]] = record, (time, wire)
        elif query := waiting.pop((ends[::-1], wire[:2]), None):
            yield (query[0], record), ends[::-1], query[1], (time, wire)


def block(rows, has_records):
    tables, start = [[] for _ in range(8)], min(row[2][0] for row in rows)
    places = {}

    def index(table, value):
        key = table, cbor2.dumps(value)
        if key not in places:
            places[key] = len(tables[table])
            tables[table].append(value)
        return places[key]

    def record(name, rtype, rclass, ttl, data):
        kind = index(1, {0: int(rtype), 1: int(rclass)})
        return index(7, {0: index(2, name.to_wire()), 1: kind, 2: ttl, 3: index(2, data)})

    items = []
    for _, (client, server), (asked, query_wire), (answered, response_wire) in rows:
        query = dns.message.from_wire(query_wire)
        response = dns.message.from_wire(response_wire, one_rr_per_rrset=True)
        question, has_opt = query.question[0], query.edns >= 0
        flags = int(query.flags) >> 4 & 127 | (int(query.ednsflags) >> 15) << 7
        signature = {0: index(0, server[0]), 1: server[1], 2: 0, 5: 0, 7: 0}
        signature |= {4: 3 | has_opt << 2 | (response.edns >= 0) << 3, 16: int(response.rcode())}
        signature |= {6: flags | (int(response.flags) >> 4 & 127) << 8}
        signature |= {8: index(1, {0: int(question.rdtype), 1: 1})}
        signature |= {14: query.payload} if has_opt else {}
        item = {0: asked - start, 1: index(0, client[0]), 2: client[1], 3: query.id}
        item |= {4: index(3, signature), 6: answered - asked, 7: index(2, question.name.to_wire())}
        item |= {8: len(query_wire), 9: len(response_wire)}
        if has_records:
            sections = [*response.sections[1:3], response.additional + [response.opt] * has_opt]
            lists = [
                [record(it.name, it.rdtype, it[0].rdclass, it.ttl, it[0].to_wire()) for it in sets]
                for sets in sections
            ]
            item[12] = {key: index(6, it) for key, it in enumerate(lists, 1) if it}
        items.append(item)
    return {0: {0: list(divmod(start, 10**6))}, 2: dict(enumerate(tables)), 3: items}


def write(rows, has_records=True, block_items=500):
    hints = {0: ALL_HINTS if has_records else (1 << 11) - 1, 1: (1 << 17) - 1, 2: 3, 3: 0}
    storage = {0: 10**6, 1: block_items, 2: hints, 3: [0], 4: list(range(256))}
    parts = (rows[at : at + block_items] for at in range(0, len(rows), block_items))
    blocks = [block(part, has_records) for part in parts]
    return cbor2.dumps(["C-DNS", {0: 1, 1: 0, 3: [{0: storage}]}, blocks])
