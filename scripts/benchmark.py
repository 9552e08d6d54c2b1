#!/usr/bin/env python3
"""Measures dnsgauge against its peers in the same run. Exits with 1 if a target is missed.

Needs a release build and about 10 GB of temporary space. The variable DNSGAUGE names
another binary.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import (
    analyze,
    crypto,
    keys,
    model,
    probe,
    services,
    signing_time,
    symmetric,
    watch,
    zones,
)
from common import Checks

PARTS = {
    "analyze": analyze.run,
    "watch": watch.run,
    "crypto": crypto.run,
    "model": model.run,
    "zones": zones.forecast,
    "sign": zones.sign,
    "signing-time": signing_time.run,
    "serve": services.serve,
    "resolve": services.resolve,
    "sk": symmetric.run,
    "keys": keys.run,
    "probe": probe.run,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", action="append", choices=PARTS, help="default: all")
    parser.add_argument("--runs", type=int, default=7, help="timed runs of each short command")
    arguments = parser.parse_args()
    checks = Checks()
    for part in arguments.part or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](checks, arguments.runs, Path(scratch))
    return checks.status()


if __name__ == "__main__":
    sys.exit(main())
