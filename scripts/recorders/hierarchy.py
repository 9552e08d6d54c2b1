"""A root, three TLDs and 200 zones for a resolver to be recorded on, and its clients' queries.

The seed fixes the zones' records and the queries. Keys are new in each run.
"""

import base64
import hashlib
import math
import random
import shutil
import struct
from dataclasses import dataclass, field
from pathlib import Path

from recording import random_label, run, wire_name

ZONE_COUNT = 200
ROOT_ADDRESS = "198.18.1.1"
# There is one NSD for each, since a server of both parent and child would send no referral.
SERVER_ADDRESSES = {
    "root": [ROOT_ADDRESS],
    "tld": ["198.18.2.1", "198.18.2.2", "198.18.2.3"],
    "full": ["198.18.3.1", "198.18.3.2"],
    "minimal": ["198.18.4.1", "198.18.4.2"],
}
# Each TLD's denial of existence, and the TTL of the DS records in it.
TLDS = {"alfa.": ("opt-out", 86400), "bravo.": ("nsec", 3600), "kilo.": ("opt-out", 30)}
NSEC3_FLAGS = ["-3", "-", "-H", "0"]
DENIAL_FLAGS = {"nsec": [], "nsec3": NSEC3_FLAGS, "opt-out": [*NSEC3_FLAGS, "-A"]}
QUESTION_WEIGHTS = {
    ("www.", "A"): 30,
    ("www.", "AAAA"): 14,
    ("", "A"): 13,
    ("", "AAAA"): 6,
    ("api.", "A"): 9,
    ("api.", "AAAA"): 4,
    ("img.", "A"): 6,
    ("mail.", "A"): 4,
    ("", "MX"): 6,
    ("", "TXT"): 5,
    ("sel._domainkey.", "TXT"): 3,
}


@dataclass
class Zone:
    name: str
    server: str
    name_servers: list[str]
    negative_ttl: int
    has_ds: bool = True
    is_signed: bool = True
    has_one_key: bool = False
    has_spare_key: bool = False
    zsk_signs_keys: bool = False
    key_ttl: int = 3600
    denial: str = "nsec"
    glue: list[str] = field(default_factory=list)
    records: list[str] = field(default_factory=list)

    @property
    def file(self) -> str:
        return f"{self.name}zone" + ".signed" * self.is_signed

    def text(self) -> str:
        soa = f"{self.name_servers[0]} hostmaster.{self.name.lstrip('.')} 1 7200 900 1209600"
        lines = [f"$ORIGIN {self.name}", f"@ 3600 SOA {soa} {self.negative_ttl}"]
        lines += [f"@ 86400 NS {it}" for it in self.name_servers]
        return "\n".join([*lines, *self.glue, *self.records, ""])


@dataclass
class Question:
    second: float
    name: str
    rtype: str
    edns_size: int
    do: bool


def make_zones(
    chance: random.Random, signed_share: float, spread: bool, ttl: int | None
) -> list[Zone]:
    """Children come before parents. Zones 0 to 3 host name servers, and 4 and 5 are CDNs."""
    names = [
        f"{random_label(chance)}.{chance.choices(list(TLDS), [5, 3, 2])[0]}"
        for _ in range(ZONE_COUNT)
    ]
    zones = []
    for number, name in enumerate(names):
        provider, roll = number if number < 4 else chance.randrange(4), chance.random()
        has_own_servers = number < 6 or chance.random() < 0.4
        has_ds = number % 2 == 0 if number < 6 else roll < signed_share
        zone = Zone(
            name,
            server=("full", "minimal")[provider // 2],
            name_servers=[f"ns{it}.{name if has_own_servers else names[provider]}" for it in "12"],
            negative_ttl=chance.choice([5, 10, 30, 60, 300, 3600]),
            has_ds=has_ds,
            is_signed=has_ds or roll > 0.96,
            has_one_key=chance.random() < 0.2,
            has_spare_key=chance.random() < 0.1,
            zsk_signs_keys=chance.random() < 0.25,
            key_ttl=chance.choice([20, 60, 3600, 3600]),
            denial=chance.choice(["nsec", "nsec3"]),
        )
        if has_own_servers:
            own = [f"198.18.{it}.{number + 1}" for it in (10, 11)]
            pairs = zip(
                zone.name_servers, own if spread else SERVER_ADDRESSES[zone.server], strict=True
            )
            zone.glue = [f"{host} 86400 A {address}" for host, address in pairs]
        cdn = f"edge{number % 5}.{names[4 + number % 2]}"
        zone.records = host_records(chance, name, cdn, number in (4, 5), ttl)
        zones.append(zone)
    for (name, (denial, _)), address in zip(TLDS.items(), SERVER_ADDRESSES["tld"], strict=True):
        glue = [f"a.nic.{name} 86400 A {address}"]
        zones.append(Zone(name, "tld", [f"a.nic.{name}"], 900, denial=denial, glue=glue))
    root = Zone(".", "root", ["a.root.alfa."], 86400, key_ttl=172800)
    for zone in (zones[ZONE_COUNT], root):
        zone.records.append(f"a.root.alfa. 86400 A {ROOT_ADDRESS}")
    return [*zones, root]


def host_records(
    chance: random.Random, zone: str, cdn: str, is_cdn: bool, fixed_ttl: int | None
) -> list[str]:
    drawn_ttl = chance.choice([5, 10, 20, 30, 60, 300, 3600, 86400])
    ttl, has_ipv6 = fixed_ttl or drawn_ttl, chance.random() < 0.5
    cname, records = chance.choice([None, None, zone, cdn]), []
    for host in (
        ["@", "mail", "api", "img"] + ["www"] * (not cname) + ["*"] * (chance.random() < 0.15)
    ):
        records += [
            f"{host} {ttl} A 192.0.2.{it + 1}" for it in range(chance.choice([1, 1, 1, 2, 4]))
        ]
        records += [f"{host} {ttl} AAAA 2001:db8::1"] * has_ipv6
    records += [f"www {chance.choice([ttl, 300])} CNAME {cname}"] * bool(cname)
    if is_cdn:
        records += [f"edge{it} {chance.choice([5, 20])} A 198.51.100.{it}" for it in range(5)]
    records += [f"@ {max(ttl, 30)} MX 10 mail"] * (chance.random() < 0.8)
    for _ in range(chance.choice([0, 1, 2, 6])):
        text = f"{random_label(chance)}={'x' * chance.randint(20, 120)}"
        records.append(f'@ {max(ttl, 30)} TXT "{text}"')
    records += [f'sel._domainkey 300 TXT "{"k" * 200}" "{"k" * 200}"'] * (chance.random() < 0.5)
    return records


def sign(zones: list[Zone], algorithm: str) -> str:
    """Writes the zones into the current folder, and returns the RDATA of the root's DS.

    All zones share five keys, since RSA keys are slow to make.
    """
    mnemonic, _, bits = algorithm.partition("-")
    keygen = ["dnssec-keygen", "-q", "-a", mnemonic, *(["-b", bits] if bits else [])]
    pool = [run(*keygen, *["-f", "KSK"] * (number < 2), "pool.") for number in range(5)]
    by_name, ds = {zone.name: zone for zone in zones}, ""
    for number, zone in enumerate(zones):
        keys = [pool[number % 2]] + [pool[2 + number % 2]] * (not zone.has_one_key)
        write_zone(zone, keys, spare=pool[4:] * zone.has_spare_key)
        ds = ds_of(zone.name, keys[0])
        if zone.name != ".":
            parent = by_name[zone.name.split(".", 1)[1] or "."]
            ds_ttl = TLDS[parent.name][1] if parent.name in TLDS else 86400
            parent.records += [f"{zone.name} 86400 NS {it}" for it in zone.name_servers]
            parent.records += zone.glue + [f"{zone.name} {ds_ttl} DS {ds}"] * zone.has_ds
    return ds


def write_zone(zone: Zone, keys: list[str], spare: list[str]) -> None:
    if zone.is_signed:
        zone.records += [f"@ {zone.key_ttl} DNSKEY {dnskey_of(key)}" for key in keys + spare]
    Path(f"{zone.name}zone").write_text(zone.text())
    if zone.is_signed:
        copies = [key.replace("pool.", zone.name) for key in keys]
        for key, copy in zip(keys, copies, strict=True):
            shutil.copy(f"{key}.private", f"{copy}.private")
            Path(f"{copy}.key").write_text(f"{zone.name} IN DNSKEY {dnskey_of(key)}\n")
        roles = ["-z"] if zone.has_one_key else [] if zone.zsk_signs_keys else ["-x"]
        flags = ["-qP", "-n1", "-O", "full", "-o", zone.name, *roles, *DENIAL_FLAGS[zone.denial]]
        run("dnssec-signzone", *flags, f"{zone.name}zone", *copies)


def dnskey_of(key: str) -> str:
    return Path(f"{key}.key").read_text().split("DNSKEY ")[-1].strip()


def ds_of(zone: str, key: str) -> str:
    flags, _, algorithm, public = dnskey_of(key).split(None, 3)
    rdata = struct.pack("!HBB", int(flags), 3, int(algorithm)) + base64.b64decode(public)
    return f"{int(key[-5:])} {algorithm} 2 {hashlib.sha256(wire_name(zone) + rdata).hexdigest()}"


def make_questions(
    chance: random.Random, zones: list[Zone], count: int, seconds: float
) -> list[Question]:
    """One query to the cold cache, and two seconds later a mix that follows Zipf's law."""
    names = [zone.name for zone in zones[:ZONE_COUNT]]
    questions = [Question(0, f"mail.{names[0]}", "A", 1232, True)]
    chance.shuffle(names)
    popularity = [1 / (rank + 1) for rank in range(ZONE_COUNT)]
    ticks = [millisecond / 1000 for millisecond in range(int(seconds * 1000))]
    # The rate swells and ebbs, and has one burst.
    rates = [1 + 0.7 * math.sin(it / 3) + 2 * (0.6 < it / seconds < 0.66) for it in ticks]
    for second in sorted(chance.choices(ticks, rates, k=count - 1)):
        name, roll = chance.choices(names, popularity)[0], chance.random()
        if is_mistyped := roll < 0.08:
            parent = name if roll < 0.055 else name.split(".", 1)[1] if roll < 0.07 else ""
            name = f"{random_label(chance)}.{parent}"
        host, rtype = chance.choices(list(QUESTION_WEIGHTS), list(QUESTION_WEIGHTS.values()))[0]
        edns_size, do = chance.choices([(0, False), (1232, False), (1232, True)], [3, 5, 2])[0]
        name = name if is_mistyped else host + name
        questions.append(Question(second + 2, name, rtype, edns_size, do))
    return questions
