"""The commands for zones against Knot's tools, and the forecast for many small zones."""

import json
import random
import subprocess
from pathlib import Path

from common import DNSGAUGE, Checks

from .timing import MAX_SLOWDOWN, Command, race

MIN_SPEEDUP = 3.5
RECORDS = 500_000

SMALL_ZONES = 500
MAX_SECONDS_FOR_SMALL_ZONES = 1.0

DELEGATIONS = 1_000_000
# Shares of the time and the memory that kzonecheck takes.
MAX_TIME_SHARE = 0.5
MAX_MEMORY_SHARE = 0.5
# Twenty million delegations must leave a quarter of a laptop's 8 GB free.
LAPTOP_DELEGATIONS = 20_000_000
LAPTOP_MEGABYTES = 6000

KNOT = """
database:
  storage: {0}
policy:
  - id: p256
    algorithm: ecdsap256sha256
    signing-threads: 2
zone:
  - domain: example.
    file: {0}/zone
    dnssec-signing: on
    dnssec-policy: p256
"""


def write_zone(path: Path, records: int) -> None:
    with path.open("w") as file:
        file.write("$ORIGIN example.\n$TTL 3600\n@ SOA ns admin 1 7200 900 86400 300\n")
        file.write("@ NS ns\nns A 192.0.2.1\n")
        for host in range(records):
            # Out of order, as a database dumps them.
            file.write(f"h{host * 2654435761 % 2**32:x} A 198.51.100.{host % 256}\n")


def sign(checks: Checks, _runs: int, scratch: Path) -> None:
    zone, config = scratch / "zone", scratch / "knot.conf"
    config.write_text(KNOT.format(scratch))
    (scratch / "knot").mkdir()
    write_zone(zone, RECORDS)
    peer: Command = ["kzonesign", "-c", config, "-o", scratch / "knot", "example."]
    command: Command = [DNSGAUGE, "zone", "sign", zone, "--plan", "p256", "-o", scratch / "signed"]
    theirs, ours = race([peer, command], 3, scratch, warm=False)
    speedup = theirs.median / ours.median
    checks.add(
        speedup >= MIN_SPEEDUP,
        f"zone sign: {ours}, {speedup:.2f}x the rate of kzonesign's {theirs}"
        f" (target {MIN_SPEEDUP}x)",
    )
    checks.add(
        ours.megabytes <= theirs.megabytes,
        f"zone sign: {ours.megabytes:.0f} MB against {theirs.megabytes:.0f} MB (target: no more)",
    )
    write_zone(zone, 10 * RECORDS)
    (large,) = race([command], 1, scratch, warm=False)
    time, memory = large.median / ours.median, large.megabytes / ours.megabytes
    checks.add(
        max(time, memory) <= 10 * MAX_SLOWDOWN,
        f"zone sign, ten times the records: {time:.1f}x the time, {memory:.1f}x the memory"
        f" (target {10 * MAX_SLOWDOWN:.0f}x)",
    )


def write_registry(path: Path, delegations: int) -> None:
    """Unsorted delegations, of which 10% have a DS and 5% have glue."""
    chance = random.Random(1)
    with path.open("w") as file:
        file.write("$ORIGIN test.\n$TTL 3600\n@ SOA a.nic h.nic 1 2 3 4 300\n")
        file.write("@ NS a.nic\na.nic A 192.0.2.1\n")
        for number in range(delegations):
            name = f"{chance.getrandbits(chance.randrange(12, 60)):x}-{number}"
            if chance.random() < 0.05:
                parent = name
                file.write(f"ns1.{name} A 192.0.2.{number % 250}\n")
                file.write(f"ns2.{name} AAAA 2001:db8::{number % 9999}\n")
            else:
                parent = f"host{chance.randrange(5000)}.example."
            file.write(f"{name} NS ns1.{parent}\n{name} NS ns2.{parent}\n")
            if chance.random() < 0.1:
                file.write(f"{name} DS {number % 65536} 13 2 {chance.getrandbits(256):064x}\n")


def write_customers(folder: Path) -> None:
    """Zones of 12 to 50 records. As on many servers, only their files' names say what they are."""
    chance = random.Random(1)
    folder.mkdir()
    for number in range(SMALL_ZONES):
        lines = [
            "$TTL 3600",
            f"@ SOA ns1.hosting.example. admin {number} 7200 900 1209600 300",
            "@ NS ns1.hosting.example.",
            "@ NS ns2.hosting.example.",
            "@ A 192.0.2.1",
            "@ AAAA 2001:db8::1",
            "@ MX 10 mail",
            '@ TXT "v=spf1 mx -all"',
            "mail A 192.0.2.25",
            "www CNAME @",
            '_dmarc TXT "v=DMARC1; p=reject"',
            f'mail._domainkey TXT "v=DKIM1; p={"A" * 200}" "{"B" * 192}"',
            "_imaps._tcp SRV 0 1 993 mail",
        ]
        for host in range(chance.randrange(39)):
            lines.append(f"{'h' * chance.randrange(1, 12)}{host} A 198.51.100.{host}")
        (folder / f"db.customer{number}.example").write_text("\n".join(lines) + "\n")


def forecast(checks: Checks, runs: int, scratch: Path) -> None:
    forecast_small_zones(checks, runs, scratch)
    zone = scratch / "registry"
    write_registry(zone, DELEGATIONS)
    command: Command = [DNSGAUGE, "zone", "forecast", zone]
    opt_out: Command = [*command, "--nsec3", "--opt-out"]
    peer: Command = ["kzonecheck", "-o", "test.", zone]
    theirs, *timings = race([peer, command, opt_out], min(runs, 3), scratch)
    for denial, ours in zip(["NSEC", "NSEC3 and opt-out"], timings, strict=True):
        what = f"zone forecast, {DELEGATIONS:,} delegations with {denial}"
        time, memory = ours.median / theirs.median, ours.megabytes / theirs.megabytes
        checks.add(
            time <= MAX_TIME_SHARE,
            f"{what}: {ours}, {time:.2f}x kzonecheck's {theirs} (target {MAX_TIME_SHARE}x)",
        )
        checks.add(
            memory <= MAX_MEMORY_SHARE,
            f"{what}: {ours.megabytes:.0f} MB, {memory:.2f}x kzonecheck's"
            f" {theirs.megabytes:.0f} MB (target {MAX_MEMORY_SHARE}x)",
        )
    write_registry(zone, LAPTOP_DELEGATIONS)
    (large,) = race([opt_out], 1, scratch, warm=False)
    checks.add(
        large.megabytes <= LAPTOP_MEGABYTES,
        f"zone forecast, {LAPTOP_DELEGATIONS:,} delegations: {large.median:.1f} s,"
        f" {large.megabytes:.0f} MB (target {LAPTOP_MEGABYTES} MB)",
    )


def forecast_small_zones(checks: Checks, runs: int, scratch: Path) -> None:
    write_customers(scratch / "customers")
    command: Command = [DNSGAUGE, "zone", "forecast", scratch / "customers"]
    report = subprocess.run([*command, "--format", "json"], check=True, capture_output=True)
    zones = len(json.loads(report.stdout)["zones"])
    (ours,) = race([command], runs, scratch)
    checks.add(
        zones == SMALL_ZONES and ours.median < MAX_SECONDS_FOR_SMALL_ZONES,
        f"zone forecast, {zones} small zones: {ours}, {ours.megabytes:.0f} MB"
        f" (target {SMALL_ZONES} in {MAX_SECONDS_FOR_SMALL_ZONES} s)",
    )
