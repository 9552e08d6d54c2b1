"""Forecasts of signing time against dnssec-signzone and kzonesign, with their default threads.

On a busy machine, set SIGNING_CLOCK=cpu to compare CPU time in place of the time that passes.
"""

import os
import re
import resource
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from common import Checks, report

from .timing import Command
from .zones import write_zone

MAX_ERROR = 0.25
RECORDS = 3000
MAX_ROUNDS = 5
USES_CPU_TIME = os.environ.get("SIGNING_CLOCK") == "cpu"

# Each plan, with its name in Knot DNS. Knot's RSA keys have 2,048 bits by default.
PLANS = {"rsa2048": "rsasha256", "ecdsap256": "ecdsap256sha256"}

KNOT = """
database:
  storage: {storage}
policy:
  - id: policy
    algorithm: {algorithm}
zone:
  - domain: example.
    file: {zone}
    dnssec-signing: on
    dnssec-policy: policy
"""


@dataclass
class Run:
    seconds: float
    log: str


def timed(command: Command, folder: Path) -> tuple[float, str]:
    def clock() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime if USES_CPU_TIME else time.perf_counter()

    start = clock()
    done = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
    return clock() - start, done.stdout


def sign_with_bind(plan: str, zone: Path, folder: Path) -> Run:
    keys = folder / "keys"
    if not keys.exists():
        report("zone", "keygen", "example.", "--plan", plan, "--key-dir", keys)
    command: Command = ["dnssec-signzone", "-t", "-P", "-S", "-K", keys, "-o", "example.", zone]
    total, log = timed(command, folder)
    signing, runtime = re.findall(r"in seconds: +([\d.]+)", log)
    if not USES_CPU_TIME:
        return Run(float(signing), log)
    seconds = total * float(signing) / float(runtime)
    return Run(seconds, re.sub(r"(in seconds:) .*", rf"\1 {seconds:.3f}", log))


def sign_with_knot(plan: str, zone: Path, folder: Path) -> Run:
    """kzonesign logs nothing, so its time is put in the lines that knotd writes for such a run."""
    config = folder / "knot.conf"
    command: Command = ["kzonesign", "-c", config, "-o", folder, "example."]
    if not config.exists():
        # The first run makes the keys, which is no part of signing.
        write_zone(folder / "empty", 0)
        config.write_text(KNOT.format(storage=folder, algorithm=PLANS[plan], zone=folder / "empty"))
        timed(command, folder)
    config.write_text(KNOT.format(storage=folder, algorithm=PLANS[plan], zone=zone))
    start, (seconds, _) = time.time(), timed(command, folder)
    lines = [
        (start, "dropping previous signatures, re-signing zone"),
        (start, "signing started"),
        (start + seconds, "successfully signed"),
    ]
    log = "".join(
        f"{datetime.fromtimestamp(at, UTC).isoformat()} info: [example.] DNSSEC, {message}\n"
        for at, message in lines
    )
    return Run(seconds, log)


def errors_of_one_round(
    signer: str, sign: Callable[[str, Path, Path], Run], threads: int, scratch: Path
) -> dict[str, float]:
    """Signs with both plans, and forecasts each from the other's log and from the zone alone."""
    zone, log, runs = scratch / "zone", scratch / "log", {}
    errors: dict[str, float] = {}
    for plan in PLANS:
        folder = scratch / signer / plan
        folder.mkdir(parents=True, exist_ok=True)
        runs[plan] = sign(plan, zone, folder)
    for current, plan in zip(PLANS, reversed(PLANS), strict=True):
        log.write_text(runs[current].log)
        flags = ["--plan", plan, "--host", "here", "--cores", str(threads)]
        from_log = report("zone", "signing-time", log, "--current", current, *flags)
        from_zone = report("zone", "forecast", zone, "--signer", signer, *flags)
        forecasts = {
            f"zone signing-time, {current} to {plan}": from_log["forecasts"][0]["seconds"],
            f"zone forecast, {plan}": from_zone["forecasts"][0]["signing_seconds"],
        }
        errors |= {name: seconds / runs[plan].seconds - 1 for name, seconds in forecasts.items()}
    print(f"     {signer}: " + ", ".join(f"{it} {run.seconds:.2f} s" for it, run in runs.items()))
    return errors


def run(checks: Checks, runs: int, scratch: Path) -> None:
    write_zone(scratch / "zone", RECORDS)
    cores = 1 if USES_CPU_TIME else len(os.sched_getaffinity(0))
    for program, signer, sign, threads in (
        ("dnssec-signzone", "bind", sign_with_bind, cores),
        ("kzonesign", "knot", sign_with_knot, 1),
    ):
        rounds = [
            errors_of_one_round(signer, sign, threads, scratch)
            for _ in range(min(runs, MAX_ROUNDS))
        ]
        for name in rounds[0]:
            errors = [of_round[name] for of_round in rounds]
            median = statistics.median(errors)
            checks.add(
                abs(median) <= MAX_ERROR,
                f"{name}: {median:+.0%} of {program} ({min(errors):+.0%} to {max(errors):+.0%})",
            )
