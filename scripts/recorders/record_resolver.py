#!/usr/bin/env python3
"""Records a real resolver's packets, and counts its calls that verify a signature.

It serves a generated hierarchy with NSD in a network namespace of its own, and writes
capture.pcap.zst, verifications.csv and meta.json. It needs root, a C compiler, iproute2, tcpdump,
tshark, zstd, nsd, bind9-utils and the resolver.
"""

import argparse
import json
import os
import random
import select
import socket
import struct
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import configs
import hierarchy
import recording
from hierarchy import Question, Zone
from recording import Children, run, wait_until

SOURCES = Path(__file__).resolve().parent
# These are from the range for benchmarks (RFC 2544). Packets to 198.18/16 take the round trip.
RESOLVER, CLIENT, UPSTREAM = "198.19.0.53", "198.19.9.1", "198.18.0.53"
ALGORITHMS = ["ECDSAP256SHA256", "ECDSAP384SHA384"]
ALGORITHMS += [f"RSASHA256-{bits}" for bits in (1024, 2048, 3072, 4096)]
TIMEOUT_SECONDS = 5


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="a new folder; configurations and logs go into its work/")
    add("--resolver", default="unbound", choices=configs.SOFTWARE_OF_RESOLVERS)
    add("--algorithm", default=ALGORITHMS[0], choices=ALGORITHMS)
    add("--seed", type=int, default=1, help="runs with one seed have the same zones and queries")
    add("--queries", type=int, default=12000)
    add("--seconds", type=float, default=50)
    add("--config", dest="extra_config", default="", help="in the resolver's own syntax")
    add("--rtt", type=float, default=0, help="the round trip to every server, in milliseconds")
    add("--loss", type=float, default=0, help="the share of upstream packets lost, each way")
    add("--edns", type=int, help="the EDNS buffer size of the resolver's queries")
    add("--forward", action="store_true", help="validate, but forward to an Unbound")
    add("--spread", action="store_true", help="give zones' own name servers their own addresses")
    add("--signed", type=float, default=0.4, help="the share of zones that have a DS")
    add("--ttl", type=int, help="one TTL for all hosts' addresses")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    recording.isolate()
    (arguments.folder / "work").mkdir(parents=True)
    os.chdir(arguments.folder / "work")
    run("cc", "-O2", "-shared", "-fPIC", "-o", "shim.so", SOURCES / "verify_shim.c", "-ldl")
    chance = random.Random(arguments.seed)
    zones = hierarchy.make_zones(chance, arguments.signed, arguments.spread, arguments.ttl)
    questions = hierarchy.make_questions(chance, zones, arguments.queries, arguments.seconds)
    ds = hierarchy.sign(zones, arguments.algorithm)
    forwarder = UPSTREAM if arguments.forward else None
    command = configs.resolver(
        arguments.resolver, RESOLVER, ds, arguments.extra_config, arguments.edns, forwarder
    )
    with Children() as children:
        far = set_up_network(children, arguments.rtt, arguments.loss, arguments.seed)
        start_servers(children, far, zones)
        if forwarder:
            extra = "ip-freebind: yes\nincoming-num-tcp: 200"
            children.start("upstream", far + configs.resolver("unbound", forwarder, ds, extra))
            wait_until(lambda: is_listening(far, forwarder), "the upstream resolver")
        with recording.capturing("-i", "any", "host", RESOLVER):
            shim = str(Path("shim.so").resolve())
            children.start("resolver", command, LD_PRELOAD=shim, VERIFY_LOG="verify.log")
            wait_until(lambda: is_listening([], RESOLVER), "the resolver")
            # Some resolvers first ask for the root's servers and keys.
            time.sleep(2)
            rcodes = send(questions)
    legs = count_legs("capture.pcap", RESOLVER, CLIENT)
    meta = {key: value for key, value in vars(arguments).items() if key != "folder"}
    meta |= {"version": recording.version_of(command[0]), "verifications": write_verifications()}
    meta |= {"client": rcodes | legs["client"], "upstream": legs["upstream"]}
    run("zstd", "-q", "--rm", "capture.pcap", "-o", "../capture.pcap.zst")
    Path("../meta.json").write_text(json.dumps(meta, indent=1) + "\n")


def set_up_network(children: Children, rtt: float, loss: float, seed: int) -> list[str]:
    """Returns the words that run a command on the servers' side."""
    far = []
    if rtt or loss:
        run("cc", "-O2", "-o", "relay", SOURCES / "delay_relay.c")
        children.start("relay", ["./relay", str(rtt / 2), str(loss), str(seed)])
        wait_until(lambda: len(socket.if_nameindex()) == 3, "the relay")
        holder = str(children.start("far", ["unshare", "--net", "sleep", "3600"]).pid)
        near = os.readlink("/proc/thread-self/ns/net")
        wait_until(lambda: os.readlink(f"/proc/{holder}/ns/net") != near, "a second namespace")
        far = ["nsenter", "--net", "--target", holder]
        run("ip", "link", "set", "far", "netns", holder)
        run(*far, "ip", "link", "set", "lo", "up")
        run(*far, "ip", "link", "set", "far", "addrgenmode", "none")
        for side, device, route in (([], "near", "198.18.0.0/16"), (far, "far", "198.19.0.0/16")):
            run(*side, "ip", "link", "set", device, "up", "txqueuelen", "5000")
            run(*side, "ip", "route", "add", route, "dev", device)
    run(*far, "ip", "route", "add", "local", "198.18.0.0/16", "dev", "lo")
    # BIND listens only on addresses that an interface has.
    for address in (RESOLVER, CLIENT):
        run("ip", "address", "add", f"{address}/32", "dev", "lo")
    return far


def is_listening(side: list[str], address: str) -> bool:
    return f"{address}:53 " in run(*side, "ss", "--no-header", "-nlt")


def start_servers(children: Children, far: list[str], zones: list[Zone], config: str = "") -> None:
    for name, addresses in hierarchy.SERVER_ADDRESSES.items():
        served = [zone for zone in zones if zone.server == name]
        glue = [record.split()[-1] for zone in served for record in zone.glue]
        minimal = "yes" if name == "minimal" else "no"
        extra = f"rrl-ratelimit: 0\ntcp-count: 1000\nminimal-responses: {minimal}\n{config}"
        files = {zone.name: zone.file for zone in served}
        children.start(name, far + configs.nsd(name, sorted({*addresses, *glue}), files, extra))
    logs = [Path(f"{name}.log") for name in hierarchy.SERVER_ADDRESSES]
    wait_until(lambda: all("nsd started" in log.read_text() for log in logs), "NSD")


def send(questions: list[Question]) -> dict[str, int]:
    """Sends each query once, on time, and retries over TCP as a stub does. Counts the outcomes."""
    sockets = [socket.socket(type=socket.SOCK_DGRAM) for _ in range(32)]
    for udp in sockets:
        udp.bind((CLIENT, 0))
    pending: dict[bytes, bytes] = {}
    responses: list[bytes] = []

    def retry(query: bytes) -> None:
        responses.append(recording.ask_over_tcp(query, CLIENT, RESOLVER, TIMEOUT_SECONDS))

    def receive_until(deadline: float) -> None:
        while ready := select.select(sockets, [], [], max(0, deadline - time.monotonic()))[0]:
            for response in (udp.recv(65535) for udp in ready):
                query = pending.pop(response[:2], None)
                if query and response[2] & recording.TC:
                    pool.submit(retry, query)
                elif query:
                    responses.append(response)

    with ThreadPoolExecutor(1000) as pool:
        start = time.monotonic()
        for number, it in enumerate(questions):
            receive_until(start + it.second)
            query = recording.query(number, it.name, it.rtype, it.edns_size, do=it.do, rd=True)
            pending[query[:2]] = query
            sockets[number % len(sockets)].sendto(query, (RESOLVER, 53))
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while pending and time.monotonic() < deadline:
            receive_until(time.monotonic() + 0.1)
    rcodes = Counter(f"rcode_{response[3] & 15}" for response in responses if response)
    return {**rcodes, "timeouts": len(questions) - rcodes.total()}


def count_legs(capture: str, resolver: str, client: str) -> dict[str, dict[str, int]]:
    """tshark's counts of the messages on each leg."""
    fields = "ip.src ip.dst udp.length dns.length dns.flags"
    command = ["tshark", "-n", "-r", capture, f"-Ydns && !icmp && ip.addr == {resolver}"]
    command += ["-otcp.reassemble_out_of_order:TRUE", "-Tfields"]
    command += [f"-e{it}" for it in fields.split()]
    legs: dict[str, Counter[str]] = {"upstream": Counter(), "client": Counter()}
    for line in subprocess.check_output(command, text=True).splitlines():
        source, destination, udp_length, tcp_lengths, all_flags = line.split("\t")
        leg = legs["client" if client in (source, destination) else "upstream"]
        transport = "udp" if udp_length else "tcp"
        sizes = [int(udp_length) - 8] if udp_length else map(int, tcp_lengths.split(","))
        for size, flags in zip(sizes, (int(it, 0) for it in all_flags.split(",")), strict=True):
            if flags & 0x8000:
                leg.update({f"{transport}_responses": 1, "response_bytes": size})
                leg["truncated"] += bool(flags >> 8 & recording.TC)
            else:
                leg[f"{transport}_queries"] += 1
    return {name: dict(counts) for name, counts in legs.items()}


def write_verifications() -> int:
    """Writes the count for each second, and returns their sum."""
    first, micros = struct.unpack_from("=II", Path("capture.pcap").read_bytes(), 24)
    times = [float(line.split(",")[0]) for line in Path("verify.log").read_text().split()]
    # Calls before the first packet are the resolver's tests of its library.
    counts = Counter(int(it) for it in times if it >= first + micros / 1e6)
    rows = [f"{it},{counts[it]}\n" for it in range(first, max(counts, default=first) + 1)]
    Path("../verifications.csv").write_text("epoch_second,count\n" + "".join(rows))
    return counts.total()


if __name__ == "__main__":
    main()
