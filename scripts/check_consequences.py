#!/usr/bin/env python3
"""Checks consequences against runs of recorders/record_resolver.py. Exits with 1 on a miss.

Each folder NAME-p256 is used to forecast its twin NAME-rsa4096, with the settings of the run. A run
in which over 0.5% of lookups failed has collapsed, and only its verdict is checked.
"""

import argparse
import json
import re
import sys
from pathlib import Path
from typing import Any

from check_accuracy import Run
from common import ROOT, Checks, report

COLLAPSED = 0.005


def check_pair(checks: Checks, before: Run, after: dict[str, Any]) -> None:
    name = before.folder.name.removesuffix("-p256")
    settings = re.findall(r"([a-z-]+):? (\w+)", before.meta["extra_config"])
    if before.meta["resolver"] == "pdns":
        # Its default is two, and each keeps connections of its own.
        settings.append(("threads", before.meta.get("threads", 1)))
    flags = [f"--set={setting}={value}" for setting, value in settings]
    analysis = report("analyze", before.capture, "--plan", "rsa4096", *flags)
    plan, client, upstream = analysis["forecasts"][0], after["client"], after["upstream"]
    failed = (client.get("rcode_2", 0) + client["timeouts"]) / after["queries"]
    is_critical = plan["verdict"] == "critical"
    checks.add(
        is_critical == (failed > COLLAPSED)
        and (not is_critical or plan["limiting_setting"] == "outgoing-num-tcp"),
        f"{name}: {plan['verdict']}, and {failed:.1%} of lookups failed",
    )
    if failed > COLLAPSED:
        return
    today, connections = analysis["today"]["latency_ms"], plan["upstream"]["connections"]
    for what, found, truth, tolerance in [
        ("today's latency", today["mean"], before.meta["client"]["latency_ms"]["mean"], 0.05),
        ("mean latency", plan["latency_ms"]["mean"], client["latency_ms"]["mean"], 0.15),
        ("95th percentile", plan["latency_ms"]["p95"], client["latency_ms"]["p95"], 0.25),
        ("connections opened", connections["opened"], upstream["tcp_connections"], 0.2),
        ("connections at once", connections["peak_open"], upstream["peak_open_connections"], 0.35),
        ("exchanges", plan["upstream"]["exchanges"], upstream["udp_responses"], 0.12),
    ]:
        error = found / truth - 1
        checks.add(abs(error) <= tolerance, f"{name}: {what} {error:+.0%}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    shipped = ROOT / "tests" / "data" / "runs" / "resolvers"
    parser.add_argument("folders", nargs="*", type=Path, default=[shipped])
    checks = Checks()
    for top in parser.parse_args().folders:
        for folder in sorted(top.glob("*-p256")):
            twin = folder.with_name(folder.name.removesuffix("p256") + "rsa4096") / "meta.json"
            before = Run(folder, json.loads((folder / "meta.json").read_text()))
            # On loopback there is no latency to forecast.
            if twin.exists() and before.meta.get("rtt"):
                check_pair(checks, before, json.loads(twin.read_text()))
    return checks.status()


if __name__ == "__main__":
    sys.exit(main())
