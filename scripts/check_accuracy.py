#!/usr/bin/env python3
"""Checks forecasts against runs of recorders/record_resolver.py. Exits with 1 on a miss.

Runs with the same resolver, seed and workload are compared: the P-256 capture is used to
forecast each RSA run. Inferred verifications are compared with the counted ones, on the whole
capture and without its first 25 seconds, and the software must be recognised without a flag.
A model of one Unbound run predicts the others.
"""

import argparse
import csv
import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pcap
from common import ROOT, Checks, report


@dataclass
class Run:
    folder: Path
    meta: dict[str, Any]

    @property
    def capture(self) -> Path:
        if self.folder.name == "unbound-default-300qps-p256":
            return ROOT / "assets" / "demo.pcap.zst"
        return next(self.folder.glob("capture.pcap.*"))

    @property
    def workload(self) -> list[object]:
        keys = ("resolver", "seed", "queries", "extra_config", "forward")
        return [self.meta.get(key) for key in keys]

    @property
    def seconds(self) -> int:
        return len(self.counts.read_text().splitlines()) - 1

    @property
    def counts(self) -> Path:
        return self.folder / "verifications.csv"


def check_sizes(checks: Checks, source: Run, target: Run) -> None:
    plan = target.meta["algorithm"]
    forecast = report("analyze", source.capture, "--plan", plan)["forecasts"][0]
    real = target.meta
    for leg in ("upstream", "client"):
        ours, theirs = forecast[leg]["tcp_fallbacks"], real[leg]["truncated"]
        error = forecast[leg]["response_bytes"] / real[leg]["response_bytes"] - 1
        checks.add(
            abs(ours - theirs) <= max(15, 0.06 * theirs) and abs(error) <= 0.05,
            f"{target.folder.name} {leg}: {ours} fallbacks for {theirs}, bytes {error:+.1%}",
        )


def without_start(run: Run, seconds: int) -> tuple[bytes, int]:
    """The capture from a whole second on, and the verifications that were counted from then."""
    with run.counts.open() as file:
        counts = [int(row["count"]) for row in csv.DictReader(file)]
    whole = pcap.read(run.capture)
    records = list(pcap.records(whole))
    at = next(start for second, start, _ in records if second >= records[0][0] + seconds)
    return whole[: pcap.FILE_HEADER_BYTES] + whole[at:], sum(counts[seconds:])


def check_verifications(checks: Checks, run: Run, cut_seconds: int) -> None:
    capture, truth = without_start(run, cut_seconds)
    analysis = report("analyze", "-", "--plan", "current", capture=capture)
    found, (resolver,) = analysis["verifications"], analysis["resolvers"]
    estimate, low, high = found["estimate"], found["low"], found["high"]
    # Knot Resolver verifies each DNSKEY RRset twice.
    most = found["all_signatures"] * (2 if "knot" in resolver["candidates"] else 1)
    passed = low <= truth <= high <= min(most, 6 * low)
    # A warm cache may hide what tells two programs apart.
    software = resolver["candidates"] if cut_seconds else [resolver["software"]]
    passed &= run.meta["resolver"] in software
    if "cache-size" not in run.meta["extra_config"]:
        passed &= abs(estimate / truth - 1) <= (0.15 if cut_seconds else 0.06)
        passed &= cut_seconds > 0 or 0.85 * estimate <= low <= high <= 1.15 * estimate
    checks.add(
        passed,
        f"{run.folder.name} {'warm' if cut_seconds else 'cold'}: {estimate} verifications for "
        f"{truth} ({estimate / truth - 1:+.1%}), range {low / estimate - 1:+.0%} to "
        f"{high / estimate - 1:+.0%}",
    )


def check_model(checks: Checks, source: Run, target: Run) -> None:
    """Only a run with the same zones has a target. Other zones have another signed share."""
    with tempfile.NamedTemporaryFile() as model:
        fit = ["model", "fit", "--holdout", "0"]
        report(*fit, source.capture, source.counts, "--save", model.name)
        today = report("analyze", target.capture, "--plan", "current")["forecasts"][0]
        seconds = target.seconds
        flags = ["--queries", str(today["upstream"]["exchanges"] / seconds)]
        scenario = report("model", "predict", "--model", model.name, *flags)["scenarios"][0]
    total, truth = scenario["verifications_per_second"] * seconds, without_start(target, 0)[1]
    error = total / truth - 1
    text = f"model of {source.folder.name} for {target.folder.name}: {total:.0f} for {truth}"
    if target.meta["seed"] == source.meta["seed"]:
        checks.add(abs(error) <= 0.1, f"{text} ({error:+.1%})")
    else:
        print(f"     {text} ({error:+.1%})")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    shipped = ROOT / "tests" / "data" / "runs" / "resolvers"
    parser.add_argument("folders", nargs="*", type=Path, default=[shipped])
    tops = parser.parse_args().folders
    folders = sorted(it.parent for top in tops for it in top.glob("*/meta.json"))
    runs = [Run(it, json.loads((it / "meta.json").read_text())) for it in folders]
    counted = [run for run in runs if run.counts.exists()]
    checks = Checks()
    for source in (run for run in counted if run.meta["algorithm"] == "ECDSAP256SHA256"):
        for target in runs:
            if target.meta["algorithm"].startswith("RSA") and target.workload == source.workload:
                check_sizes(checks, source, target)
    plain = {"resolver": "unbound", "algorithm": "ECDSAP256SHA256", "extra_config": ""}
    alike = [run for run in counted if plain.items() <= run.meta.items()]
    alike = [run for run in alike if not run.meta.get("forward")]
    alike.sort(key=lambda run: (run.meta["seed"], run.seconds))
    for target in alike[1:]:
        check_model(checks, alike[0], target)
    for cut_seconds in (0, 25):
        for run in (run for run in counted if run.seconds > cut_seconds + 10):
            check_verifications(checks, run, cut_seconds)
    return checks.status()


if __name__ == "__main__":
    sys.exit(main())
