"""A hierarchy with every kind of fault, and both resolvers' answers to seeded questions.

It binds port 53, so it runs inside `dnsgauge lab exec`. It prints what it found as JSON.
"""

import collections
import json
import random
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import dns.flags
import dns.message
import dns.query
from daemons import BINARY, nsd, ours, running

ROOT, TLD, LEAF, LAME, DEAD, SUB = (f"127.1.0.{number}" for number in range(1, 7))
CONTENT = """@ A 192.0.2.1
@ MX 10 www
www A 192.0.2.2
www AAAA 2001:db8::2
alias CNAME www
far CNAME www.good.nsec.
gone CNAME absent.hashed.hash.
plain CNAME www.unsigned.optout.
broken CNAME www.expired.nsec.
ping CNAME pong
pong CNAME ping
deep.empty TXT "t"
*.wild A 192.0.2.3
real.wild TXT "t"
*.to CNAME www
moved DNAME good.hash.
""" + "".join(f'big TXT "{letter * 250}"\n' for letter in "abcdefg")
NAMES = (
    "@ @ www www alias far gone plain broken ping empty deep.empty x.deep.empty x.wild x.y.wild "
    "real.wild x.real.wild wild x.to moved www.moved absent.moved big absent x.absent zz"
)
LABELS = NAMES.split()
TYPES = ["A", "A", "A", "AAAA", "TXT", "MX", "CNAME", "DS", "DNSKEY", "SOA"]


def dropping(pattern):
    return lambda text: re.sub(rf"(?m)^.*{pattern}.*\n", "", text)


DENIALS = {"nsec": [], "hash": ["--nsec3"], "optout": ["--nsec3", "--opt-out"]}
LEAVES = {
    "good": {},
    "hashed": {"plan": "rsa1024", "flags": ["--nsec3", "--salt", "ab", "--iterations", "5"]},
    "sparse": {"plan": "csk=ed25519", "flags": DENIALS["optout"]},
    "dual": {"plan": "p384+ed448"},
    "unsigned": {"plan": "unsigned"},
    "island": {"ds": lambda _: ""},
    "expired": {"flags": ["--inception", "20200101000000"]},
    "early": {"flags": ["--inception", "20370101000000"]},
    "stripped": {"edit": dropping(r"\tRRSIG\t")},
    "missing": {"edit": dropping(r"\tRRSIG\t(AAAA|MX) ")},
    "wrong": {"edit": lambda text: text.replace("192.0.2.2", "192.0.2.9")},
    "noproof": {"edit": dropping(r"\t(RRSIG\t)?NSEC\s")},
    "nokeys": {"edit": dropping(r"\tDNSKEY\t")},
    "wrongds": {"ds": lambda ds: ds[:-8] + "0" * 8},
    "unknownalgorithm": {"ds": lambda ds: ds.replace(" 13 2 ", " 200 2 ")},
    "unknowndigest": {"ds": lambda ds: ds.replace(" 13 2 ", " 13 200 ")},
    "glueless": {"servers": {"ns0.good.nsec.": None}},
    "halflame": {"servers": {"ns0": LAME, "ns1": DEAD, "ns2": LEAF}},
    "lame": {"servers": {"ns0": LAME}},
    "cycle": {"servers": {"ns.cycle2.hash.": None}},
    "cycle2": {"servers": {"ns.cycle.nsec.": None}},
}


def dnsgauge(*arguments):
    done = subprocess.run([BINARY, *arguments, "--format", "json"], capture_output=True, check=True)
    return json.loads(done.stdout)


def zone(served, origin, address, content, plan="p256", flags=(), **faults):
    """Writes a zone, and returns what its parent holds of it."""
    servers = faults.get("servers", {"ns0": address})
    cut = f"$ORIGIN {origin}\n" + "".join(
        f"@ NS {host}\n" + (f"{host} A {at}\n" if at else "") for host, at in servers.items()
    )
    Path("plain").write_text(f"$TTL 600\n{cut}@ SOA ns0 a 1 1 1 1 300\n{content}")
    file = Path(f"{origin}signed")
    keys = dnsgauge("zone", "sign", "plain", "--plan", plan, *flags, "-o", file)["keys"]
    file.write_text(faults.get("edit", str)(file.read_text()))
    served[address][origin] = file
    return cut + "".join(faults.get("ds", str)(key["ds"]) + "\n" for key in keys if key["ds"])


def build():
    served, root = collections.defaultdict(dict), ""
    for tld, flags in DENIALS.items():
        parent = ""
        for leaf, faults in LEAVES.items():
            origin, content = f"{leaf}.{tld}.", CONTENT
            if leaf in ("good", "sparse", "unsigned", "wrongds"):
                # On the parent's own server, a cut gives no referral.
                content += zone(served, f"same.{origin}", LEAF, CONTENT)
                content += zone(served, f"bare.{origin}", LEAF, CONTENT, "unsigned")
                content += zone(served, f"sub.x.{origin}", SUB, CONTENT)
            parent += zone(served, origin, LEAF, content, **faults)
        root += zone(served, f"{tld}.", TLD, parent, flags=flags)
    Path("anchor").write_text(zone(served, ".", ROOT, root).splitlines()[-1] + "\n")
    zone(served, "elsewhere.", LAME, "", "unsigned")
    Path("hints").write_text(f". 600 NS ns0.\nns0. 600 A {ROOT}\n")
    return served


def outcome(port, name, rtype, dnssec):
    query = dns.message.make_query(name, rtype, want_dnssec=dnssec, flags=0x120)
    response = dns.query.udp_with_fallback(query, "127.0.0.1", port=port, timeout=30)[0]
    answer = {f"{it.name} {data}".lower() for it in response.answer for data in it}
    return [response.rcode(), bool(response.flags & dns.flags.AD), sorted(answer)]


def main(count):
    served, chance = build(), random.Random(1)
    Path("unbound.conf").write_text(
        'server:\ninterface: 127.0.0.1@5301\ndo-ip6: no\nusername: ""\nchroot: ""\ndirectory: ""\n'
        'pidfile: ""\nuse-syslog: no\nroot-hints: hints\ntrust-anchor-file: anchor\n'
        "trust-anchor-signaling: no\ndo-not-query-localhost: no\n"
        'module-config: "validator iterator"\n'
        # A dead server can cost it more than the 1.9 s after which it would drop its reply.
        "discard-timeout: 0\n"
        "remote-control:\ncontrol-enable: no\n"
    )
    origins = sorted(origin for zones in served.values() for origin in zones)
    kinds, differences = collections.Counter(), []
    with ExitStack() as stack:
        for address, zones in served.items():
            stack.enter_context(nsd(Path.cwd(), zones, address, 53))
        stack.enter_context(running(["unbound", "-d", "-c", "unbound.conf"], ".", "start of"))
        flags = ["--root-hints", "hints", "--trust-anchor", "anchor"]
        port = stack.enter_context(ours(".", "resolve", *flags)).port
        for _ in range(count):
            label, origin = chance.choice(LABELS), chance.choice(origins)
            name = origin if label == "@" else f"{label}.{origin}".replace("..", ".")
            question = name, chance.choice(TYPES), chance.random() < 0.5
            if question[1] == "CNAME" and label.endswith((".moved", "gone")):
                # Unbound 1.17 follows these CNAMEs, against RFC 1034 §4.3.2.
                continue
            mine, theirs = outcome(port, *question), outcome(5301, *question)
            kinds[f"{theirs[0]} {theirs[1]}"] += 1
            if mine != theirs:
                differences.append([question, mine, theirs])
    print(json.dumps({"kinds": kinds, "differences": differences}))


if __name__ == "__main__":
    main(int(sys.argv[1]))
