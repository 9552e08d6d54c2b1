"""SK-DNSSEC against plain DNS, from the lab's comparison."""

from pathlib import Path

from common import Checks, report

MIN_OF_PLAIN = {"authoritative": 0.7, "referral": 0.5}
MAX_LATENCY = 1.05


def run(checks: Checks, runs: int, _scratch: Path) -> None:
    results = report("lab", "run", "compare", "--plan", "sk", "--repeats", str(runs))["results"]
    ratios = {it["quantity"]: it["of_unsigned"] for it in results if it["plan"] == "sk"}
    for kind, least in MIN_OF_PLAIN.items():
        rate = ratios[f"{kind}_queries_per_second"]
        by_cpu = 1 / ratios[f"{kind}_cpu_microseconds_per_query"]
        checks.add(rate >= least, f"sk, {kind}: {rate:.2f}x plain, {by_cpu:.2f}x by CPU alone")
    latency = ratios["cold_latency_seconds"]
    checks.add(latency <= MAX_LATENCY, f"sk, cold latency: {latency:.3f}x plain")
