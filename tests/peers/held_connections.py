"""Runs inside a lab: loads a PowerDNS that has its own limits, with clients that hold connections.

The arguments are lines for its configuration. It prints how many of the queries got no answer.
"""

import asyncio
import os
import random
import sys
from pathlib import Path

import dns.asyncquery
import dns.flags
import dns.message
from daemons import running

ADDRESS, QUERIES, PER_SECOND, HOLD_SECONDS, PATIENCE_SECONDS = "127.0.0.9", 200, 25, 2, 1
LONG_LABELS = f".{'x' * 60}" * 3


async def ask(number, chance):
    """Every fifth query has a small buffer and a long missing name, so any plan needs TCP."""
    is_small = number % 5 == 0
    name = f"{number}{LONG_LABELS}" if is_small else f"host{chance.randrange(8)}"
    query = dns.message.make_query(f"{name}.zone0.alfa.", "A", flags=0)
    query.use_edns(0, dns.flags.DO, 512 if is_small else 1232)
    await asyncio.sleep(number / PER_SECOND)
    if not (await dns.asyncquery.udp(query, ADDRESS, 5)).flags & dns.flags.TC:
        return True
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            reader, writer = await asyncio.open_connection(ADDRESS, 53)
            writer.write(query.to_wire(prepend_length=True))
            await reader.readexactly(int.from_bytes(await reader.readexactly(2)))
    except (OSError, asyncio.IncompleteReadError):
        return False
    await asyncio.sleep(HOLD_SECONDS)
    writer.close()
    return True


async def failures():
    chance = random.Random(1)
    return (await asyncio.gather(*(ask(it, chance) for it in range(QUERIES)))).count(False)


def main():
    """The lab's own PowerDNS allows many connections, so this one takes only its zones."""
    lab, home = Path(os.environ["DNSGAUGE_LAB"]), Path("pdns").resolve()
    home.mkdir(exist_ok=True)
    ours = ("max-tcp-connections=", "local-address=", "socket-dir=")
    config = next(it for it in lab.rglob("pdns.conf") if "198.19.4.1" in it.read_text())
    lines = [it for it in config.read_text().splitlines() if not it.startswith(ours)]
    lines += [f"local-address={ADDRESS}", "socket-dir=.", "loglevel=6", *sys.argv[1:]]
    (home / "pdns.conf").write_text("\n".join(lines) + "\n")
    with running(["pdns_server", f"--config-dir={home}"], home, "operating unthreaded"):
        print(asyncio.run(failures()))


if __name__ == "__main__":
    main()
