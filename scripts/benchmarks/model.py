"""`model fit` on a year of windows. SciPy holds all pairs, so no peer can do it."""

import random
from pathlib import Path

from common import DNSGAUGE, Checks

from .timing import race

WINDOWS = 365 * 24 * 30
# Exact Theil-Sen over all pairs would take a hundred times as long at ten times the size.
MAX_GROWTH = 25


def run(checks: Checks, _runs: int, scratch: Path) -> None:
    chance, rows = random.Random(1), []
    for window in range(WINDOWS):
        values = [chance.uniform(100, 1000)]
        for slope in (0.9, 0.2, 2.2, 0.19):
            values.append(slope * values[-1] * chance.uniform(0.9, 1.1))
        rows.append(f"{1_700_000_000 + 120 * window}," + ",".join(f"{it:.3f}" for it in values))
    header = "time,queries,responses,signed_responses,signatures,verifications"
    files = [scratch / "tenth.csv", scratch / "year.csv"]
    for file, count in zip(files, (WINDOWS // 10, WINDOWS), strict=True):
        file.write_text("\n".join([header, *rows[:count]]))
    tenth, year = race([[DNSGAUGE, "model", "fit", file] for file in files], 1, scratch)
    growth = year.median / tenth.median
    checks.add(
        growth <= MAX_GROWTH,
        f"model fit, a year: {year.median:.1f} s, {year.megabytes:.0f} MB, {growth:.0f}x a tenth",
    )
