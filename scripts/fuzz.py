#!/usr/bin/env python3
"""Fuzzes each parser with libFuzzer under 1 GB of memory. Exits with 1 if anything is found.

Needs a C++ compiler and zstd. Seeds come from the tests' data, and from the third-party corpus if
it is present. Failing inputs land in target/fuzz. Once the fault is fixed, add a small input of
your own to crates/fuzz/found.
"""

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import CORPUS, ROOT, Checks

WORK = ROOT / "target" / "fuzz"
PROGRAM = ROOT / "target" / "debug" / "examples" / "fuzz"
FORMATS = ROOT / "tests" / "data" / "formats"
CASES = ROOT / "tests" / "data" / "cases"
SEEDS = ROOT / "crates" / "fuzz" / "seeds"
# A test in crates/fuzz makes sure that every target has a seed, named TARGET-WHAT.
TARGETS = sorted({path.name.split("-")[0] for path in SEEDS.iterdir()})
MAX_BYTES = 16_384


def files(folder: Path, pattern: str = "*") -> Iterator[bytes]:
    return (
        path.read_bytes()[:MAX_BYTES] for path in sorted(folder.glob(pattern)) if path.is_file()
    )


def messages() -> Iterator[bytes]:
    """The UDP payloads of a recorded run, which is pcap of Ethernet and IPv4."""
    data = subprocess.check_output(
        ["zstd", "-dc", ROOT / "tests/data/runs/resolvers/unbound-p256/capture.pcap.zst"]
    )
    at = 24
    for _ in range(300):
        length = int.from_bytes(data[at + 8 : at + 12], "little")
        frame, at = data[at + 16 : at + 16 + length], at + 16 + length
        if frame[23] == 17:
            yield frame[42:]


def segments(message: bytes) -> bytes:
    """A message twice over, in the form that the TCP target reads."""
    stream = (len(message).to_bytes(2) + message) * 2
    parts = (stream[at : at + 200] for at in range(0, len(stream), 200))
    return b"".join(bytes([0, 0, 0x10, 0, len(part)]) + part for part in parts)


def seeds(target: str) -> list[bytes]:
    """Further seeds, which are too many or too large to keep in crates/fuzz."""
    if target == "analysis":
        return seeds("packets") + seeds("dnstap") + seeds("cdns")
    if target == "profiles":
        return [subprocess.check_output(["zstd", "-dc", ROOT / "tests" / "data" / "small.profile"])]
    if target == "logs":
        events = re.sub(r"(?m) \w{8}$", "", (FORMATS / "1" / "probe.log").read_text())
        tables = [
            "time,queries,responses,signed_responses,signatures,verifications\n0,1,2,3,4,5\n",
            "time;verifications\n2026-01-01 00:00:00;1,5\n2026-01-01T00:01:00Z;2\n",
            "tld,domains,signed_share\nnl,6e6,60%\n",
            "192.0.2.0\t192.0.2.255\t64500\tNL\tx\n",
            "2026-01-01T00:00:00+0100 info: [a.] DNSSEC, signing started\n",
            "Signatures generated: 1\nSigning time in seconds: 1.0\nRuntime in seconds: 2\n",
        ]
        texts = [*(it.encode() for it in [events, *tables]), *files(CORPUS / "logs")]
        return [bytes([choice]) + text[:2000] for choice in range(6) for text in texts]
    found: dict[str, Callable[[], Iterable[bytes]]] = {
        "packets": lambda: [*files(CORPUS / "captures", "*.pcap*[gp]"), *files(CASES, "*.pcap")],
        "tcp": lambda: map(segments, messages()),
        "messages": messages,
        "dnstap": lambda: [*files(CORPUS / "dnstap", "*.dnstap"), *files(CASES, "*.dnstap")],
        "cdns": lambda: files(ROOT / "tests" / "data", "*.cdns"),
        "zones": lambda: [
            *files(CORPUS / "zones"),
            *files(ROOT / "tests" / "data", "*.zone"),
            b"Algorithm: 13\nKSK: yes\nActive: 20000101000000 (x)\nDSState: rumoured\n",
        ],
    }
    return list(found.get(target, list)())


def fuzz(target: str, seconds: int) -> tuple[bool, str]:
    folder = WORK / target
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate([*files(SEEDS, f"{target}-*"), *seeds(target)]):
        (folder / f"seed-{number}").write_bytes(seed)
    flags = [f"-max_total_time={seconds}", "-rss_limit_mb=1000", "-timeout=20"]
    flags += [f"-max_len={2 * MAX_BYTES}", f"-artifact_prefix={WORK}/{target}-"]
    log = WORK / f"{target}.log"
    with log.open("w") as output:
        environment = os.environ | {"TARGET": target, "RAYON_NUM_THREADS": "1"}
        done = subprocess.run([PROGRAM, *flags, folder], env=environment, stderr=output)
    last = re.findall(r"#(\d+)\s+\w+\s+cov: (\d+)", log.read_text(errors="replace"))[-1:]
    counts = "".join(f"{int(runs):,} inputs, {edges} edges, " for runs, edges in last)
    return done.returncode == 0, f"{target}: {counts}see {log.relative_to(ROOT)}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", action="append", choices=TARGETS, help="default: all")
    parser.add_argument("--seconds", type=int, default=300, help="for each target")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    build = "cargo build --locked --workspace --example fuzz --features dnsgauge-fuzz/libfuzzer"
    wrapper = {"RUSTC_WORKSPACE_WRAPPER": str(ROOT / "scripts" / "instrument.sh")}
    subprocess.run(build.split(), cwd=ROOT, env=os.environ | wrapper, check=True)
    checks, targets = Checks(), arguments.target or TARGETS
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for result in pool.map(lambda target: fuzz(target, arguments.seconds), targets):
            checks.add(*result)
    return checks.status()


if __name__ == "__main__":
    sys.exit(main())
