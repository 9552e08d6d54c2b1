"""Runs a command beside zones and servers that are at fault: faulty_zones.py COMMAND...

It needs network and mount namespaces of its own. NSD serves every zone, and Unbound validates them
from there. The other addresses in the zones' NS RRsets belong to servers that misbehave.
"""

import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path

import dns.message
import dns.rcode
from daemons import nsd, running

RESOLVER, NOISY, LAME, SILENT, UDP_ONLY, NSD, NO_EDNS, STALLING = (
    f"127.0.0.{number}" for number in range(1, 9)
)
NO_ROUTE = "2001:db8::53"

# The addresses of each zone's name servers.
SERVERS = {
    "good": [NSD],
    "xn--bcher-kva": [NSD],
    "plain": [NSD],
    "island": [NSD],
    "expired": [NSD],
    "tampered": [NSD],
    "rekeyed": [NSD],
    "stripped": [NSD],
    "mixed": [LAME, UDP_ONLY, NSD, STALLING],
    "dual": [NSD, NO_ROUTE],
    "lame": [LAME],
    "silent": [SILENT],
    "noisy": [NOISY],
    "ancient": [NO_EDNS],
    "wordy": [UDP_ONLY],
    "crowd": [NSD, *(f"127.0.1.{number}" for number in range(1, 60))],
}
UNSIGNED = {"plain", "stripped", "lame", "silent", "ancient", "crowd"}
WITHOUT_DS = UNSIGNED - {"stripped"} | {"island"}
LONG_TEXT = "@ TXT" + f" {'w' * 250}" * 6 + "\n"
RECORDS = """
@ SOA ns a 1 1 1 1 60
@ NS ns
@ A 192.0.2.1
@ MX 1 www
www A 192.0.2.1
a.b A 192.0.2.1
away CNAME plain.
dangling CNAME nothing.plain.
lost CNAME www.unserved.
"""


def output(*command: str) -> str:
    return subprocess.check_output(command, text=True).strip()


def write_zone(label: str, text: str) -> tuple[str, str]:
    """Returns the zone's file and its DS record."""
    origin, file = f"{label}.", Path(f"{label or 'root'}.zone")
    file.write_text(f"$ORIGIN {origin}\n$TTL 60\n{text}")
    key = output("ldns-keygen", "-k", "-a", "ECDSAP256SHA256", origin)
    ds = Path(f"{key}.ds").read_text()
    if label in UNSIGNED:
        return file.name, ds
    if label == "rekeyed":
        key = output("ldns-keygen", "-k", "-a", "ECDSAP256SHA256", origin)
    dates = ["-i", "20200101", "-e", "20200201"] if label == "expired" else []
    output("ldns-signzone", *dates, file.name, key)
    signed = Path(f"{file}.signed")
    if label == "tampered":
        signed.write_text(signed.read_text().replace(" 1 1 1 1 60", " 2 1 1 1 60"))
    return signed.name, ds


def write_zones() -> dict[str, str]:
    """Returns each zone's file by its origin, and writes the trust anchor."""
    root = f"@ SOA ns a 1 1 1 1 60\n@ NS ns\nns A {NSD}\n"
    root += f"unserved NS ns.unserved\nns.unserved A {LAME}\n"
    root += f"dead NS ns.dead\nns.dead A {SILENT}\n"
    files = {}
    for label, addresses in SERVERS.items():
        own = "".join(f"ns {'AAAA' if ':' in it else 'A'} {it}\n" for it in addresses)
        own += LONG_TEXT if label == "wordy" else ""
        files[f"{label}."], ds = write_zone(label, RECORDS + own)
        root += f"{label} NS ns\n" + ("" if label in WITHOUT_DS else ds)
    files["."], anchor = write_zone("", root)
    Path("root.ds").write_text(anchor)
    return files


def from_nsd(query: bytes) -> bytes:
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        client.settimeout(20)
        client.sendto(query, (NSD, 53))
        return client.recv(65535)


def error(query: bytes, rcode: dns.rcode.Rcode, edns: bool = True) -> bytes:
    response = dns.message.make_response(dns.message.from_wire(query))
    response.use_edns(edns)
    response.set_rcode(rcode)
    return response.to_wire()


def with_strays(query: bytes, client: tuple[str, int]) -> list[bytes]:
    """Refusals with another source, ID and question, the query itself and rubbish come first."""
    refusal = error(query, dns.rcode.REFUSED)
    with socket.socket(type=socket.SOCK_DGRAM) as other_port:
        other_port.bind((NOISY, 0))
        other_port.sendto(refusal, client)
    other_id = bytes([refusal[0] ^ 1]) + refusal[1:]
    other_question = refusal[:13] + b"_" + refusal[14:]
    return [other_id, other_question, query, refusal[:5], from_nsd(query)]


def serve(address: str, respond: Callable[[bytes, tuple[str, int]], list[bytes]]) -> None:
    server = socket.socket(type=socket.SOCK_DGRAM)
    server.bind((address, 53))

    def loop() -> None:
        while True:
            query, client = server.recvfrom(65535)
            for response in respond(query, client):
                server.sendto(response, client)

    threading.Thread(target=loop, daemon=True).start()


def write_unbound_conf(origins: list[str]) -> None:
    lines = ["server:", f"interface: {RESOLVER}", f"interface: {RESOLVER}@5300"]
    lines += [f'{option}: ""' for option in ("chroot", "username", "pidfile", "directory")]
    lines += ["use-syslog: no", "do-ip6: no", "do-not-query-localhost: no"]
    lines += ["trust-anchor-file: root.ds", "trust-anchor-signaling: no"]
    lines += [f'stub-zone:\nname: "{origin}"\nstub-addr: {NSD}' for origin in origins]
    Path("unbound.conf").write_text("\n".join(lines) + "\n")


def main(command: list[str]) -> int:
    output("ip", "link", "set", "lo", "up")
    # Nothing listens on the first resolver.
    Path("resolv.conf").write_text(f"nameserver 127.0.0.99\nnameserver {RESOLVER}\n")
    output("mount", "--bind", "resolv.conf", "/etc/resolv.conf")
    files = write_zones()
    write_unbound_conf(list(files))
    serve(LAME, lambda query, _: [error(query, dns.rcode.REFUSED)])
    serve(SILENT, lambda _query, _client: [])
    serve(NO_EDNS, lambda query, _: [error(query, dns.rcode.FORMERR, edns=False)])
    serve(NOISY, with_strays)
    for address in (UDP_ONLY, STALLING):
        serve(address, lambda query, _: [from_nsd(query)])
    with (
        socket.create_server((STALLING, 53)),
        nsd(Path.cwd(), files, NSD, 53, minimal=False),
        running(["unbound", "-d", "-c", "unbound.conf"], ".", "start of service"),
    ):
        return subprocess.run(command, timeout=200).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
