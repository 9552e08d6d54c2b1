"""Two resolvers that get the same queries at the same time, under P-256 and under RSA-4096.

Between two runs, a shared machine's speed drifts by more than a plan adds. Twins on one core meet
the same drift.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import configs
import load_resolver
import loading
import record_resolver
import recording
from hierarchy import Zone
from load_resolver import KEY_ALGORITHMS, Scenario
from loading import Bench, Counts, Pace
from record_resolver import CLIENT, RESOLVER

ROUND_TRIP_MILLISECONDS = 20
SECONDS = 4
# Together, the twins then keep their core busy for most of the time.
PACE = 1.7
LINGER_SECONDS = 0.1
# If both got each query at the same moment, the first would wake the core for the second.
LAG_SECONDS = 0.1


def start(bench: Bench, software: str, edns_size: int, zones: list[Zone], place: Path) -> None:
    for zone in zones:
        Path(zone.file).symlink_to(place / zone.file)
    far = record_resolver.set_up_network(bench.children, ROUND_TRIP_MILLISECONDS, 0, 0)
    record_resolver.start_servers(bench.children, far, zones)
    ds, extra = (place / "ds").read_text(), load_resolver.EXTRA_CONFIG.get(software, "")
    bench.start_measured(configs.resolver(software, RESOLVER, ds, extra, edns_size))
    recording.wait_until(lambda: record_resolver.is_listening([], RESOLVER), "the resolver")
    # Some resolvers first ask for the root's servers and keys.
    time.sleep(0.5)
    # The wait before the load must not count as captured time.
    bench.children.enter_context(recording.capturing("-i", "any", "host", RESOLVER))


def measure_round(
    software: str, work: Path, folder: Path, seed: int, pace: Pace, number: int
) -> dict[str, Counts]:
    """Returns what each algorithm took. Its capture is ALGORITHM/capture.pcap in `work`.

    The rounds take turns in the EDNS size, and in which of the twins is ahead.
    """
    edns_size, names = (1232, 512)[number % 2], sorted(KEY_ALGORITHMS, reverse=number % 4 > 1)
    prepared = {name: load_resolver.prepare(folder, seed, Scenario(name)) for name in names}
    rate = load_resolver.RATES[software][0] * PACE * pace.factor
    queries = load_resolver.queries_for(prepared[names[0]][0], seed)[0][: int(rate * SECONDS)]
    generator = loading.compiled("load_generator", work, "-lm")
    arguments: list[str | Path] = [generator, RESOLVER, CLIENT, "truncated", str(rate)]
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        benches = {name: stack.enter_context(Bench(work / name)) for name in names}
        jobs = [
            bench.begin(partial(start, bench, software, edns_size, *prepared[name]))
            for name, bench in benches.items()
        ]
        for job in jobs:
            job.result()
        loads = {}
        for name, bench in benches.items():
            loads[name] = pool.submit(bench.load, arguments, queries, LINGER_SECONDS)
            time.sleep(LAG_SECONDS)
        counts = {name: it.result() for name, it in loads.items()}
        for job in [bench.begin(bench.children.close) for bench in benches.values()]:
            job.result()
    return counts
