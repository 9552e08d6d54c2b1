#!/usr/bin/env python3
"""Records a real authoritative server's responses to a fixed list of queries.

It serves a TLD with NSEC3 opt-out and an ordinary zone with NSEC, in a network namespace of its
own. Queries have mixed EDNS buffer sizes, and truncated responses are retried over TCP. It writes
capture.pcap.zst, and meta.json with what the client counted. It needs root, iproute2, tcpdump,
zstd, bind9-utils and the server. The program that DNSGAUGE names signs where BIND cannot.
"""

import argparse
import json
import os
import random
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import configs
import recording
from recording import Children, random_label, run

SERVER, TLD, SITE = "127.0.1.1", "alfa.", "shop.bravo."
BIND_ALGORITHMS = {
    "ecdsap256": ["ECDSAP256SHA256"],
    "rsa2048": ["RSASHA256", "-b", "2048"],
    "rsa4096": ["RSASHA256", "-b", "4096"],
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="a new folder; configurations and logs go into its work/")
    add("--server", default="nsd", choices=configs.SOFTWARE_OF_SERVERS)
    add("--algorithm", default="ecdsap256", help="a plan, such as rsa4096 or mldsa44")
    add("--seed", type=int, default=1, help="runs with one seed have the same zones and queries")
    add("--queries", type=int, default=4000)
    add("--rate", type=float, default=1000, help="the most queries a second")
    add("--rrl", type=int, default=0, help="a limit on responses a second; not for PowerDNS")
    add("--config", dest="extra_config", default="", help="in the server's own syntax")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    recording.isolate()
    # BIND listens only on addresses that an interface has.
    run("ip", "address", "add", f"{SERVER}/32", "dev", "lo")
    (arguments.folder / "work").mkdir(parents=True)
    os.chdir(arguments.folder / "work")
    chance = random.Random(arguments.seed)
    (children, tld), (hosts, site) = make_tld(chance), make_site(chance)
    queries = [make_query(chance, it, children, hosts) for it in range(arguments.queries)]
    files = {TLD: sign(TLD, tld, arguments.algorithm), SITE: sign(SITE, site, arguments.algorithm)}
    command = configs.server(arguments.server, SERVER, files, arguments.rrl, arguments.extra_config)
    with Children() as processes:
        processes.start("server", command)
        recording.wait_until(lambda: all(map(is_served, files)), "the server")
        with recording.capturing("-i", "lo"):
            # One thread keeps exchanges in order. More keep the pace when responses are dropped.
            exchanges = send(queries, arguments.rate, threads=100 if arguments.rrl else 1)
    meta = {key: value for key, value in vars(arguments).items() if key != "folder"}
    meta["version"] = recording.version_of(command[0])
    meta["truncated"] = sum(is_truncated(udp) for udp, _ in exchanges)
    meta["unanswered"] = sum(not udp for udp, _ in exchanges)
    meta["failed_retries"] = sum(is_truncated(udp) and not tcp for udp, tcp in exchanges)
    meta["response_bytes"] = sum(len(udp) + len(tcp) for udp, tcp in exchanges)
    run("zstd", "-q", "--rm", "capture.pcap", "-o", "../capture.pcap.zst")
    Path("../meta.json").write_text(json.dumps(meta, indent=1) + "\n")


def addresses(host: str, number: int) -> list[str]:
    return [f"{host} A 192.0.2.{number % 250 + 1}", f"{host} AAAA 2001:db8::{number + 1:x}"]


def apex(servers: list[str]) -> list[str]:
    records = ["$TTL 3600", f"@ SOA {servers[0]} hostmaster 1 7200 900 1209600 900"]
    for number, server in enumerate(servers):
        records += [f"@ NS {server}", *addresses(server, number)]
    return records


def make_tld(chance: random.Random) -> tuple[list[str], list[str]]:
    """Returns its children and its records. The first ten children host servers for others."""
    records = apex([f"{letter}.nic" for letter in "abcd"])
    children = list(dict.fromkeys(random_label(chance) for _ in range(600)))
    for number, child in enumerate(children):
        is_provider = number < 10
        glue = "own" if is_provider else chance.choices(["own", "sibling", "none"], [2, 4, 4])[0]
        domains = {"own": child, "sibling": children[chance.randrange(10)]}
        for index in range(6 if is_provider else chance.choice([2, 2, 2, 3, 4, 6])):
            server = f"ns{index}.{domains.get(glue, 'hoster.example.')}"
            records += [f"{child} NS {server}", *addresses(server, index) * (glue == "own")]
        is_signed = chance.random() < 0.55
        ds = f"{child} DS {chance.randrange(65536)} 13 2 {chance.randbytes(32).hex()}"
        records += [ds] * is_signed
    return children, records


def make_site(chance: random.Random) -> tuple[list[str], list[str]]:
    """Returns its hosts and its records."""
    records = apex(["ns1", "ns2", "ns3"])
    hosts = list(dict.fromkeys(random_label(chance) for _ in range(60)))
    for number, host in enumerate(["@", "mx1", "mx2", "sip", *hosts]):
        records += addresses(host, number)[: 2 if number % 3 < 2 else 1]
        records += [f"{host} A 198.51.100.{it}" for it in range(chance.choice([0, 0, 1, 3]))]
        for _ in range(chance.choice([1, 1, 2, 4, 7])):
            records.append(f'{host} TXT "{random_label(chance)}={"x" * chance.randint(20, 200)}"')
    records += ["@ MX 10 mx1", "@ MX 20 mx2", "_sip._tcp SRV 0 0 5060 sip", f"www CNAME {hosts[0]}"]
    return hosts, [*records, "cdn CNAME edge.example.", "*.user A 192.0.2.7"]


def make_query(chance: random.Random, number: int, children: list[str], hosts: list[str]) -> bytes:
    child, host = chance.choice(children), chance.choice(hosts)
    weights = {
        (f"www.{child}.{TLD}", "A"): 45,
        (f"{child}.{TLD}", "DS"): 8,
        (f"{random_label(chance)}x.{TLD}", "A"): 8,
        (TLD, "DNSKEY"): 2,
        (TLD, "NS"): 1,
        (TLD, "SOA"): 1,
        (f"{host}.{SITE}", "A"): 13,
        (f"{host}.{SITE}", "TXT"): 4,
        (f"{host}.{SITE}", "MX"): 3,
        (f"{random_label(chance)}x.{SITE}", "A"): 3,
        (SITE, "MX"): 3,
        (f"_sip._tcp.{SITE}", "SRV"): 1,
        (SITE, "NS"): 1,
        (f"www.{SITE}", "A"): 2,
        (f"cdn.{SITE}", "A"): 1,
        (SITE, "DNSKEY"): 1,
        (f"{random_label(chance)}.user.{SITE}", "A"): 2,
        (f"{host}.{SITE}", "ANY"): 1,
    }
    (edns_size,) = chance.choices([0, 512, 1232, 1400, 4096], [8, 12, 40, 15, 25])
    ((name, rtype),) = chance.choices(list(weights), list(weights.values()))
    return recording.query(number, name, rtype, edns_size, do=chance.random() < 0.85, rd=False)


def sign(origin: str, records: list[str], algorithm: str) -> str:
    """Returns the signed file's name."""
    plain, signed = f"{origin}zone", f"{origin}signed"
    Path(plain).write_text("\n".join([f"$ORIGIN {origin}", *records, ""]))
    if algorithm in BIND_ALGORITHMS:
        for role in (["-f", "KSK"], []):
            run("dnssec-keygen", "-q", "-a", *BIND_ALGORITHMS[algorithm], *role, origin)
        flags = ["-qPSx", "-n1", "-O", "full", *["-3", "-", "-H", "0", "-A"] * (origin == TLD)]
        run("dnssec-signzone", *flags, "-o", origin, "-f", signed, plain)
    else:
        flags = ["--plan", algorithm, *["--nsec3", "--opt-out"] * (origin == TLD)]
        run(os.environ.get("DNSGAUGE", "dnsgauge"), "zone", "sign", plain, *flags, "-o", signed)
    return signed


def is_served(origin: str) -> bool:
    query = recording.query(0, origin, "SOA", 0, do=False, rd=False)
    return recording.ask_over_tcp(query, "127.0.8.1", SERVER, 2)[6:8] == b"\0\1"


def is_truncated(response: bytes) -> bool:
    return bool(response and response[2] & recording.TC)


def send(queries: list[bytes], rate: float, threads: int) -> list[tuple[bytes, bytes]]:
    start, jobs = time.monotonic(), []
    with ThreadPoolExecutor(threads) as pool:
        for number, query in enumerate(queries):
            time.sleep(max(0, start + number / rate - time.monotonic()))
            jobs.append(pool.submit(exchange, query, f"127.0.9.{1 + number % 20}"))
    return [job.result() for job in jobs]


def exchange(query: bytes, client: str) -> tuple[bytes, bytes]:
    """The responses over UDP and over TCP. Each is empty if there was none."""
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.settimeout(0.5)
        udp.bind((client, 0))
        udp.sendto(query, (SERVER, 53))
        try:
            response = udp.recv(65535)
        except TimeoutError:
            return b"", b""
    if not is_truncated(response):
        return response, b""
    return response, recording.ask_over_tcp(query, client, SERVER, 2)


if __name__ == "__main__":
    main()
