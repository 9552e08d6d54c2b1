#!/usr/bin/env python3
"""Checks forecasts against runs of ../shared/tools/make_truth.py. Exits with 1 on a miss.

Runs with the same resolver, seed and workload are compared: the P-256 capture is used to
forecast each RSA run.
"""

import argparse
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import SHARED, Checks, report


@dataclass
class Run:
    folder: Path
    meta: dict[str, Any]

    @property
    def capture(self) -> Path:
        return self.folder / "capture.pcap.zst"

    @property
    def workload(self) -> list[object]:
        return [self.meta[key] for key in ("resolver", "seed", "queries", "extra_config")]


def check_sizes(checks: Checks, source: Run, target: Run) -> None:
    plan = target.meta["algorithm"]
    forecast = report("analyze", source.capture, "--plan", plan)["forecasts"][0]
    real = report("analyze", target.capture, "--plan", "current")["forecasts"][0]
    for leg in ("upstream", "client"):
        ours, theirs = forecast[leg]["tcp_fallbacks"], real[leg]["tcp_fallbacks"]
        error = forecast[leg]["response_bytes"] / real[leg]["response_bytes"] - 1
        checks.add(
            abs(ours - theirs) <= max(15, 0.06 * theirs) and abs(error) <= 0.05,
            f"{target.folder.name} {leg}: {ours} fallbacks for {theirs}, bytes {error:+.1%}",
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, default=[SHARED / "truth"])
    metas = [meta for top in parser.parse_args().folders for meta in top.glob("*/meta.json")]
    runs = [Run(meta.parent, json.loads(meta.read_text())) for meta in sorted(metas)]
    checks = Checks()
    for source in (run for run in runs if run.meta["algorithm"] == "ECDSAP256SHA256"):
        for target in runs:
            if target.meta["algorithm"].startswith("RSA") and target.workload == source.workload:
                check_sizes(checks, source, target)
    return checks.status()


if __name__ == "__main__":
    sys.exit(main())
