"""An authoritative server under load, with the zones and the mix of queries of record_server.py."""

import random
from contextlib import ExitStack, chdir
from functools import partial
from pathlib import Path

import configs
import loading
import record_server
from loading import Bench, Counts, Pace
from record_server import SERVER, SITE, TLD
from recording import run, wait_until

CLIENT = "127.0.9.1"
ALGORITHMS = ["ecdsap256", "rsa4096", "mldsa44"]
# Each is an algorithm, and which queries are asked again over TCP.
WORKLOADS = [
    (algorithm, mode) for mode in ("truncated", "all", "reused") for algorithm in ALGORITHMS
]
# Queries a second. With ML-DSA-44 they take about two thirds of a core of the Host `reference`.
RATES = {"nsd": 6500, "knot": 8000, "bind": 2800, "pdns": 3300}
TURNS = 2


def prepare(folder: Path, seed: int) -> tuple[dict[str, dict[str, str]], list[bytes]]:
    """Returns each algorithm's zone files, signed now or by an earlier run, and the queries."""
    chance = random.Random(seed)
    (children, tld), (hosts, site) = record_server.make_tld(chance), record_server.make_site(chance)
    files = {}
    for algorithm in ALGORITHMS:
        place = folder / f"server-{seed}-{algorithm}"
        place.mkdir(parents=True, exist_ok=True)
        files[algorithm] = {origin: str(place / f"{origin}signed") for origin in (TLD, SITE)}
        with chdir(place):
            for origin, records in ((TLD, tld), (SITE, site)):
                if not Path(files[algorithm][origin]).exists():
                    record_server.sign(origin, records, algorithm)
    return files, [record_server.make_query(chance, it, children, hosts) for it in range(60_000)]


def start(bench: Bench, software: str, files: dict[str, str]) -> None:
    run("ip", "address", "add", f"{SERVER}/32", "dev", "lo")
    bench.start_measured(configs.server(software, SERVER, files, 0, ""))
    wait_until(lambda: all(map(record_server.is_served, files)), "the server")


def measure(
    software: str, work: Path, zones: Path, seed: int, rounds: int, pace: Pace
) -> list[dict[str, Counts]]:
    """Returns what each workload took in each round."""
    files, queries = prepare(zones, seed)
    generator, rate = loading.compiled("load_generator", work, "-lm"), RATES[software]
    with ExitStack() as stack:
        benches = {it: stack.enter_context(Bench(work / it)) for it in ALGORITHMS}
        for algorithm, bench in benches.items():
            bench.do(partial(start, bench, software, files[algorithm]))

        def take_turns(turn: int) -> dict[str, Counts]:
            counts = {}
            for number, (algorithm, mode) in enumerate(WORKLOADS):
                arguments: list[str | Path] = [generator, SERVER, CLIENT, mode, pace.argument(rate)]
                # Each mode has other queries, or a packet cache would hold them all.
                asked = pace.turn_of(queries, turn * 3 + number // len(ALGORITHMS), rate)
                counts[f"{algorithm}, {mode}"] = benches[algorithm].load(arguments, asked, 0.005)
            return counts

        # The first turn fills the caches.
        turns = [take_turns(turn) for turn in range(1 + rounds * TURNS)][1:]
    by_round = [turns[first : first + TURNS] for first in range(0, len(turns), TURNS)]
    return [{name: loading.total(it[name] for it in each) for name in each[0]} for each in by_round]
