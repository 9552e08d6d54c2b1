"""A resolver under load, with the hierarchy and the mix of queries of record_resolver.py."""

import random
import socket
import struct
import time
from collections.abc import Iterator
from contextlib import ExitStack, chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import configs
import hierarchy
import loading
import record_resolver
import recording
from hierarchy import Zone
from loading import Bench, Counts, Pace
from record_resolver import CLIENT, RESOLVER

KEY_ALGORITHMS = {"ecdsap256": "ECDSAP256SHA256", "rsa4096": "RSASHA256-4096"}
# Queries a second, for the mix and for answers from the cache. They take about half a core of the
# Host `reference`.
RATES = {"unbound": (2500, 7000), "bind": (1200, 3500), "knot": (1200, 5000), "pdns": (1500, 5000)}
TURNS, CACHED_TURNS = 8, 2
ROUND_TRIP_MILLISECONDS = 2
# Addresses expire between two turns, so that the resolver keeps asking.
TTL = 1
# Long enough for Unbound to close the connections that it does not reuse.
LINGER_SECONDS = 0.12
SYN = 0x02
# Out of connections, Unbound collapses.
EXTRA_CONFIG = {"unbound": "outgoing-num-tcp: 500\nincoming-num-tcp: 100"}
# BIND 9.18 reuses no connection anyway. Knot Resolver has no such setting, so its servers hang up.
NO_REUSE = {"unbound": "tcp-reuse-timeout: 100", "pdns": "tcp-out-max-queries=1"}
NO_REUSE_BY_SERVERS = {"knot": "tcp-query-count: 1"}


@dataclass(frozen=True)
class Scenario:
    algorithm: str
    signed_share: float = 1
    edns_size: int | None = None
    reuses_connections: bool = True


# Between them, these vary each count apart from the others.
SCENARIOS = {
    "unsigned": Scenario("ecdsap256", signed_share=0),
    "ecdsap256": Scenario("ecdsap256"),
    "rsa4096": Scenario("rsa4096"),
    "rsa4096, EDNS 4096": Scenario("rsa4096", edns_size=4096),
    "rsa4096, EDNS 512": Scenario("rsa4096", edns_size=512),
    "rsa4096, no reuse": Scenario("rsa4096", edns_size=512, reuses_connections=False),
}
# Each is a scenario, and which queries are asked again over TCP.
CACHED = [(it, mode) for mode in ("truncated", "all", "reused") for it in ("ecdsap256", "rsa4096")]


def prepare(folder: Path, seed: int, scenario: Scenario) -> tuple[list[Zone], Path]:
    """Returns the zones, and the folder of their files, which an earlier run may have signed."""
    zones = hierarchy.make_zones(random.Random(seed), scenario.signed_share, True, TTL)
    place = folder / f"resolver-{seed}-{scenario.algorithm}-{scenario.signed_share}"
    if not (place / "ds").exists():
        place.mkdir(parents=True, exist_ok=True)
        with chdir(place):
            Path("ds").write_text(hierarchy.sign(zones, KEY_ALGORITHMS[scenario.algorithm]))
    return zones, place


def start(bench: Bench, software: str, it: Scenario, zones: list[Zone], place: Path) -> None:
    for zone in zones:
        Path(zone.file).symlink_to(place / zone.file)
    far = record_resolver.set_up_network(bench.children, ROUND_TRIP_MILLISECONDS, 0, 0)
    extra, of_servers = EXTRA_CONFIG.get(software, ""), f"ipv4-edns-size: {it.edns_size or 1232}"
    if not it.reuses_connections:
        extra += "\n" + NO_REUSE.get(software, "")
        of_servers += "\n" + NO_REUSE_BY_SERVERS.get(software, "")
    record_resolver.start_servers(bench.children, far, zones, of_servers)
    bench.children.enter_context(recording.capturing("-i", "near"))
    ds = (place / "ds").read_text()
    shim = loading.compiled("verify_shim", Path.cwd(), "-shared", "-fPIC", "-ldl")
    command = configs.resolver(software, RESOLVER, ds, extra, it.edns_size)
    bench.start_measured(command, LD_PRELOAD=str(shim), VERIFY_LOG="verify.log")
    recording.wait_until(lambda: record_resolver.is_listening([], RESOLVER), "the resolver")
    # Some resolvers first ask for the root's servers and keys.
    time.sleep(1)


def queries_for(zones: list[Zone], seed: int) -> tuple[list[bytes], list[bytes]]:
    """The mix, and queries for records that stay in the cache."""
    mix = hierarchy.make_questions(random.Random(seed), zones, 20_000, 20)
    lasting = [
        recording.query(0, name, rtype, 1232, do=do, rd=True)
        for zone in zones[: hierarchy.ZONE_COUNT]
        for name, rtype in ((zone.name_servers[0], "A"), (zone.name, "SOA"))
        for do in (False, True)
    ]
    asked = [recording.query(0, it.name, it.rtype, it.edns_size, do=it.do, rd=True) for it in mix]
    return asked, lasting


def measure_round(
    software: str, work: Path, folder: Path, seed: int, pace: Pace
) -> dict[str, Counts]:
    """Starts the resolver afresh for each scenario, and returns what each workload took."""
    prepared = {name: prepare(folder, seed, it) for name, it in SCENARIOS.items()}
    queries = {name: queries_for(zones, seed) for name, (zones, _) in prepared.items()}
    places = {name: work / f"scenario-{number}" for number, name in enumerate(SCENARIOS)}
    generator = loading.compiled("load_generator", work, "-lm")
    rate, cached_rate = RATES[software]
    turns: list[tuple[str, str, float, float, Counts]] = []
    with ExitStack() as stack:
        benches = {name: stack.enter_context(Bench(place)) for name, place in places.items()}
        jobs = [
            bench.begin(partial(start, bench, software, SCENARIOS[name], *prepared[name]))
            for name, bench in benches.items()
        ]
        for job in jobs:
            job.result()

        def take_turn(label: str, name: str, mode: str, rate: float, asked: list[bytes]) -> None:
            began = time.time()
            arguments: list[str | Path] = [generator, RESOLVER, CLIENT, mode, pace.argument(rate)]
            counts = benches[name].load(arguments, asked, LINGER_SECONDS)
            turns.append((label, name, began, time.time(), counts))

        for turn in range(TURNS):
            for name, (mix, _) in queries.items():
                take_turn(name, name, "truncated", rate, pace.turn_of(mix, turn, rate))
        for name in dict(CACHED):
            take_turn("", name, "truncated", rate, queries[name][1])
        for turn in range(CACHED_TURNS):
            for name, mode in CACHED:
                asked = pace.turn_of(queries[name][1], turn, cached_rate)
                take_turn(f"{name}, cached, {mode}", name, mode, cached_rate, asked)
        for job in [bench.begin(bench.children.close) for bench in benches.values()]:
            job.result()
    events = {name: upstream_events(it) + verification_events(it) for name, it in places.items()}
    workloads: dict[str, list[Counts]] = {}
    for label, name, began, ended, counts in turns:
        seen = [it for moment, it in events[name] if began <= moment < ended]
        workloads.setdefault(label, []).extend([counts, *seen])
    return {label: loading.total(parts) for label, parts in workloads.items() if label}


def upstream_events(folder: Path) -> list[tuple[float, Counts]]:
    """What the servers' responses add to the counts, and when."""
    events: list[tuple[float, Counts]] = []
    # For each connection, the bytes of its next response, and whether it has carried one.
    streams: dict[bytes, tuple[bytes, bool]] = {}
    for moment, packet in packets_to_resolver(folder / "capture.pcap"):
        if packet[9] == socket.IPPROTO_UDP:
            is_first_fragment = int.from_bytes(packet[6:8]) & 0x1FFF == 0
            payload = packet[28 if is_first_fragment else 20 :]
            # A truncated response and its retry are one exchange, which the retry counts.
            is_whole = is_first_fragment and not payload[2] & recording.TC
            events.append((moment, {"upstream_exchange": is_whole}))
        else:
            ends, payload = packet[12:24], packet[20 + (packet[32] >> 4) * 4 :]
            stream, is_used = (b"", False) if packet[33] & SYN else streams.get(ends, (b"", False))
            stream += payload
            while len(stream) >= (size := 2 + int.from_bytes(stream[:2])):
                retry = "outgoing_tcp_reused" if is_used else "outgoing_tcp"
                events.append((moment, {"upstream_exchange": 1, retry: 1}))
                stream, is_used = stream[size:], True
            streams[ends] = stream, is_used
        events.append((moment, {"per_kilobyte": len(payload) / 1000}))
    return events


def packets_to_resolver(path: Path) -> Iterator[tuple[float, bytes]]:
    """The UDP and TCP packets of a capture of raw IP. The relay loses and reorders none."""
    capture, offset = path.read_bytes(), 24
    while offset < len(capture):
        seconds, micros, size, _ = struct.unpack_from("=4I", capture, offset)
        packet, offset = capture[offset + 16 : offset + 16 + size], offset + 16 + size
        is_dns = packet[0] == 0x45 and packet[9] in (socket.IPPROTO_UDP, socket.IPPROTO_TCP)
        if is_dns and socket.inet_ntoa(packet[16:20]) == RESOLVER:
            yield seconds + micros / 1e6, packet


def verification_events(folder: Path) -> list[tuple[float, Counts]]:
    calls = [line.split(",") for line in (folder / "verify.log").read_text().split()]
    return [
        (float(it[0]), {"verification_overhead": 1, "verify_cpu": int(it[3]) / 1e9}) for it in calls
    ]
