#!/usr/bin/env python3
"""Measures what real DNS software pays for a query, a connection and a byte (docs/costs.md).

  servers     fits each authoritative server's row of crates/software/src/costs.rs
  resolvers   fits each resolver's row
  gnutls      times GnuTLS, and prints rows for a Host
  check       compares the CPU that dnsgauge forecasts for each server with real runs
  added       compares the CPU that it forecasts RSA-4096 to add to each resolver with real runs

It needs root, two cores, a C compiler, and what the recorders need. Every program runs in a network
namespace of its own. The program that DNSGAUGE names signs with ML-DSA-44, and forecasts.
"""

import argparse
import json
import os
import signal
import sys
import tomllib
from pathlib import Path
from statistics import mean, median, stdev
from tempfile import mkdtemp

from common import DNSGAUGE, ROOT, Checks, report

sys.path.append(str(ROOT / "scripts" / "recorders"))

import configs
import load_resolver
import load_server
import loading
import twin_resolvers
from loading import Counts
from recording import run

Round = dict[str, Counts]

SERVER_COSTS = ["query", "incoming_tcp", "incoming_tcp_reused", "per_kilobyte"]
RESOLVER_COSTS = [*SERVER_COSTS, "upstream_exchange", "verification_overhead"]
RESOLVER_COSTS += ["ecdsa_overhead", "outgoing_tcp", "outgoing_tcp_reused"]
GNUTLS_ALGORITHMS = [f"rsa{bits}" for bits in (1024, 2048, 3072, 4096)]
GNUTLS_ALGORITHMS += ["ecdsap256", "ecdsap384", "ed25519", "ed448"]
# A resolver's other work can hide these two in the noise, and neither is free. The floors are
# assumed: a little below Unbound's figure, and below any resolver's for a client's open connection.
RESOLVER_FLOORS = {"per_kilobyte": 3e-6, "outgoing_tcp_reused": 15e-6}
MAX_ERROR = 0.3
MAX_ERROR_OF_ADDED = 0.35
MAX_FAILED_SHARE = 0.01


def parse_arguments() -> argparse.Namespace:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    add = parser.add_argument
    add("mode", choices=["servers", "resolvers", "gnutls", "check", "added"])
    add("folder", type=Path, help="for signed zones, logs and counts; later runs reuse the zones")
    names = sorted({*configs.SOFTWARE_OF_SERVERS, *configs.SOFTWARE_OF_RESOLVERS})
    add("--only", action="append", choices=names, help="measure this software; repeatable")
    add("--seed", type=int, help="of the zones and queries [default: 1, and 2 for checks]")
    add("--rounds", type=int, default=3, choices=range(1, 100), metavar="N")
    add("--pace", type=float, default=1, help="a multiple of the usual rates of queries")
    add("--saturate", action="store_true", help="send queries as fast as they are answered")
    reference = ROOT / "crates" / "algorithms" / "hosts" / "reference.toml"
    add("--host", type=Path, default=reference, help="the Host that prices verifications")
    arguments = parser.parse_args()
    if not 0.01 <= arguments.pace <= 10:
        parser.error("--pace must be from 0.01 to 10")
    if arguments.seed is None:
        arguments.seed = 2 if arguments.mode in ("check", "added") else 1
    return arguments


def main() -> int:
    arguments = parse_arguments()
    os.environ["DNSGAUGE"] = str(DNSGAUGE)
    # An orderly exit stops the children too.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
    arguments.folder = arguments.folder.resolve()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    if arguments.mode == "gnutls":
        print_gnutls_rows(arguments.folder, arguments.rounds)
        return 0
    checks, is_resolver = Checks(), arguments.mode in ("resolvers", "added")
    for software in configs.SOFTWARE_OF_RESOLVERS if is_resolver else configs.SOFTWARE_OF_SERVERS:
        if arguments.only and software not in arguments.only:
            continue
        work = Path(mkdtemp(prefix=f"{arguments.mode}-{software}-", dir=arguments.folder))
        if arguments.mode == "added":
            check_added(software, work, arguments, checks)
            continue
        rounds = measure(software, work, arguments)
        (work / "rounds.json").write_text(json.dumps(rounds, indent=1) + "\n")
        if arguments.mode == "check":
            check(software, rounds, work, arguments.seed, checks)
        else:
            print_costs(software, rounds, RESOLVER_COSTS if is_resolver else SERVER_COSTS)
    return checks.status() if arguments.mode in ("check", "added") else 0


def measure(software: str, work: Path, arguments: argparse.Namespace) -> list[Round]:
    zones, seed = arguments.folder / "zones", arguments.seed
    pace = loading.Pace(arguments.pace, arguments.saturate)
    if arguments.mode != "resolvers":
        return load_server.measure(software, work, zones, seed, arguments.rounds, pace)
    library, rounds = "GnuTLS" if software == "knot" else "OpenSSL", []
    prices = {it: price_of(it, library, arguments.host) for it in load_resolver.KEY_ALGORITHMS}
    for number in range(arguments.rounds):
        (work / str(number)).mkdir()
        workloads = load_resolver.measure_round(software, work / str(number), zones, seed, pace)
        for name, counts in workloads.items():
            algorithm = load_resolver.SCENARIOS[name.split(", cached")[0]].algorithm
            verifications = counts.get("verification_overhead", 0)
            counts["priced_cpu"] = verifications * prices[algorithm]
            counts["ecdsa_overhead"] = verifications * (algorithm == "ecdsap256")
        rounds.append(workloads)
    return rounds


def price_of(algorithm: str, library: str, host: Path) -> float:
    """The seconds that a forecast with this Host charges for one verification."""
    for row in tomllib.loads(host.read_text())["cost"]:
        if row["algorithm"] == algorithm and row["implementation"].startswith(library):
            return 1 / float(row.get("verify", row.get("verify_kept"))["per_second"])
    sys.exit(f"{host} has no rate of {library} for {algorithm}; add one")


def error_of(counts: Counts, costs: dict[str, float]) -> float:
    """By what share these costs overstate the CPU time of a workload."""
    seconds = counts.get("priced_cpu", 0) + sum(counts.get(it, 0) * costs[it] for it in costs)
    return seconds / counts["cpu"] - 1


def fit(workloads: Round, names: list[str]) -> dict[str, float]:
    """The costs with the least squares of relative errors.

    None is negative, and a retry on a new connection costs at least as much as on an open one.
    """
    # Each unknown adds to some costs. That of a retry adds to both kinds.
    adds_to = {name: {name, name.removesuffix("_reused")} for name in names}
    unknowns, costs = dict.fromkeys(names, 0.0), dict.fromkeys(names, 0.0)
    floors = RESOLVER_FLOORS if names == RESOLVER_COSTS else {}
    # Coordinate descent needs no library, and this many passes settle the third digit.
    for _ in range(3000):
        for name, charged in adds_to.items():
            pairs = [
                (sum(it.get(each, 0) for each in charged) / it["cpu"], error_of(it, costs))
                for it in workloads.values()
            ]
            if weight := sum(count * count for count, _ in pairs):
                best_step = -sum(count * error for count, error in pairs) / weight
                step = max(best_step, floors.get(name, 0) - unknowns[name])
                unknowns[name] += step
                costs |= {each: costs[each] + step for each in charged}
    return costs


def print_costs(software: str, rounds: list[Round], names: list[str]) -> None:
    fits = [fit(it, names) for it in rounds]
    # Costs trade off against each other in a fit, so the medians of several fits would not add up.
    summed = {name: loading.total(it[name] for it in rounds) for name in rounds[0]}
    costs = fit(summed, names)
    loops = [1000 * sum_of(it, "loop") / sum_of(it, "turns") for it in rounds]
    print(f"\n{software}; the reference loop took {min(loops):.1f} to {max(loops):.1f} ms")
    print(f"  {'workload':32} queries/s  of a core  µs/query  error of the fit  failed")
    for name, it in summed.items():
        figures = f"{it['query'] / it['seconds']:9.0f} {it['cpu'] / it['seconds']:10.0%}"
        figures += f" {it['cpu'] / it['query'] * 1e6:9.1f} {error_of(it, costs):+17.0%}"
        figures += f" {it['failed']:7.0f}"
        if it.get("verification_overhead", 0) > 100:
            figures += (
                f"  {it['verify_cpu'] / it['verification_overhead'] * 1e6:.0f} µs a signature"
            )
        print(f"  {name:32} {figures}")
    for name in names:
        micros = sorted(it[name] * 1e6 for it in fits)
        spread = f"{costs[name] * 1e6:6.1f} µs ({micros[0]:.1f} to {micros[-1]:.1f})"
        is_seen = any(sum_of(it, name) > 100 for it in rounds)
        print(f"  {name:32} {spread if is_seen else 'not seen'}", flush=True)
    if any(sum_of(it, "failed") > MAX_FAILED_SHARE * sum_of(it, "query") for it in rounds):
        sys.exit("too many queries failed for these costs to hold; lower --pace")


def sum_of(workloads: Round, name: str) -> float:
    return sum(it.get(name, 0) for it in workloads.values())


def check(software: str, rounds: list[Round], work: Path, seed: int, checks: Checks) -> None:
    """Forecasts from a capture under P-256 how many times the CPU each other algorithm takes."""
    recorder = ROOT / "scripts" / "recorders" / "record_server.py"
    run(sys.executable, recorder, work / "recorded", "--server", software, "--seed", str(seed))
    for plan in ("rsa4096", "mldsa44"):
        pairs = [(it[f"{plan}, truncated"], it["ecdsap256, truncated"]) for it in rounds]
        real = median(new["cpu"] / old["cpu"] for new, old in pairs)
        is_sound = all(it["failed"] <= MAX_FAILED_SHARE * it["query"] for it in sum(pairs, ()))
        found = report("analyze", work / "recorded" / "capture.pcap.zst", "--plan", plan)
        new, old = (
            (it["cpu"] or {}).get("mean_share") for it in (found["forecasts"][0], found["today"])
        )
        if not is_sound:
            checks.add(False, f"{software} {plan}: too many queries failed; lower --pace")
        elif not new or not old:
            checks.add(False, f"{software} {plan}: {real:.2f}x the CPU, and no forecast")
        else:
            error = new / old / real - 1
            text = f"{real:.2f}x the CPU, and {new / old:.2f}x forecast ({error:+.0%})"
            checks.add(abs(error) <= MAX_ERROR, f"{software} {plan}: {text}")


def check_added(software: str, work: Path, arguments: argparse.Namespace, checks: Checks) -> None:
    """Forecasts from each capture under P-256, with the run's settings and this machine's speed."""
    zones, pace = arguments.folder / "zones", loading.Pace(arguments.pace, saturates=False)
    lines = load_resolver.EXTRA_CONFIG.get(software, "").splitlines()
    # The Host `here` is timed too briefly for the small difference between two algorithms.
    host, timing = work / "timed.host", ["--openssl=openssl", "--runs=5", "--threads=1"]
    run(DNSGAUGE, "bench", *load_resolver.KEY_ALGORITHMS, *timing, "--save", host)
    flags = [f"--host={host}", *(f"--set={line.replace(': ', '=')}" for line in lines)]
    rounds: list[Counts] = []
    for number in range(arguments.rounds):
        (place := work / str(number)).mkdir()
        twins = twin_resolvers.measure_round(software, place, zones, arguments.seed, pace, number)
        if any(it["failed"] > MAX_FAILED_SHARE * it["query"] for it in twins.values()):
            sys.exit("too many queries failed; lower --pace")
        capture = place / "ecdsap256" / "capture.pcap"
        found = report("analyze", capture, "--plan", "rsa4096", *flags)
        seconds = found["traffic"]["seconds"]
        old, new = (it["cpu"]["mean_share"] for it in (found["today"], found["forecasts"][0]))
        real = twins["ecdsap256"]["cpu"]
        rounds.append(
            {"real": real, "added": twins["rsa4096"]["cpu"] - real}
            | {"forecast": old * seconds, "forecast_added": (new - old) * seconds}
        )
    (work / "rounds.json").write_text(json.dumps(rounds, indent=1) + "\n")
    it = {name: 1000 * total / len(rounds) for name, total in loading.total(rounds).items()}
    error = it["forecast_added"] / it["added"] - 1
    text = f"{software}: RSA-4096 added {it['added']:.0f} ms to {it['real']:.0f} ms; the forecast"
    text += f" is {it['forecast_added']:.0f} ms ({error:+.0%}) added to {it['forecast']:.0f} ms"
    checks.add(abs(error) <= MAX_ERROR_OF_ADDED, text)


def print_gnutls_rows(folder: Path, rounds: int) -> None:
    program = loading.compiled("gnutls_speed", folder, "-lgnutls")
    runs: dict[str, list[list[str]]] = {algorithm: [] for algorithm in GNUTLS_ALGORITHMS}
    for _ in range(rounds):
        for algorithm, lines in runs.items():
            lines += [it.split() for it in run(program, algorithm, "3").splitlines()]
    for algorithm, lines in runs.items():
        print(f'\n[[cost]]\nalgorithm = "{algorithm}"')
        print(f'implementation = "GnuTLS {lines[0][0]}"\nsource = "measured"')
        for column, operation in enumerate(("verify", "verify_kept"), 1):
            rates = [float(it[column]) for it in lines]
            figure = f"per_second = {mean(rates):.1f}, deviation = {stdev(rates):.1f}"
            print(f"{operation} = {{ {figure}, runs = {len(rates)} }}")


if __name__ == "__main__":
    sys.exit(main())
