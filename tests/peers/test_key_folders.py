"""dnsgauge and `dnssec-signzone -S` sign with the same folder of BIND's keys."""

import random
import re
import subprocess

import dns.message
import dns.query
import dns.zone
import pytest
from daemons import BINARY, running
from matrices import full, matrix

ZONE = "$TTL 3600\n@ 7200 SOA ns me 1 2 3 4 300\n@ NS ns\nns A 192.0.2.1\n"
OF_KEYS = ["DNSKEY", "CDS", "CDNSKEY"]
KSK = "-f KSK"
STATES = ["hidden", "rumoured", "omnipresent", "unretentive"]
DATES = {
    "spare": "-G",
    "published": "-P -9d -A none",
    "published early": "-P -9d -A +9d",
    "future": "-P +5d -A +9d",
    "active": "-P -9d -A -8d",
    "never published": "-P none -A -8d",
    "signs early": "-P +5d -A -8d",
    "retired": "-P -9d -A -8d -I -2d -D +9d",
    "deleted": "-P -9d -A -8d -I -2d -D -1d",
    "revoked": "-P -9d -A -8d -R -3d",
    "revoked and retired": "-P -9d -A -8d -R -3d -I -2d",
    "to be revoked": "-P -9d -A -8d -R +3d",
    "synced": "-P -9d -A -8d -P sync -5d",
    "to be synced": "-P -9d -A -8d -P sync +5d",
    "synced for now": "-P -9d -A -8d -P sync -5d -D sync +5d",
    "synced no more": "-P -9d -A -8d -P sync -5d -D sync -1d",
    "synced and deleted": "-P -9d -A -8d -P sync -5d -I -2d -D -1d",
    "old format": "-C",
    "with a TTL": "-L 600",
}


class Folder:
    def __init__(self, run, path):
        self.run, self.path = run, path
        (path / "plain").write_text(ZONE)

    def key(self, *flags, algorithm="13"):
        flags = " ".join(flags).split()
        return self.run("dnssec-keygen", "-q", "-a", algorithm, *flags, "example.").strip()

    def write(self, text):
        with (self.path / "plain").open("a") as file:
            file.write(text)

    def sign(self, *flags, source="plain", **expected):
        common = [source, "--origin=example.", "--key-dir=.", "-oours"]
        return self.run("dnsgauge", "zone", "sign", *common, *flags, **expected)

    def facts(self, name):
        """The three sets with their TTLs, and the tags that sign each RRset."""
        zone = dns.zone.from_file(str(self.path / name), "example.", relativize=False)
        found = {}
        for owner, records in zone.iterate_rdatasets():
            if records.covers:
                found[str(owner), records.covers.name] = sorted(it.key_tag for it in records)
            elif records.rdtype.name in OF_KEYS:
                found[records.rdtype.name] = records.ttl, sorted(map(str, records))
        return found

    def compare(self, theirs=(), ours=()):
        self.run("dnssec-signzone", "-S", *theirs, "-o", "example.", "-f", "theirs", "plain")
        self.sign(*ours)
        facts = self.facts("ours")
        assert facts == self.facts("theirs")
        self.run("dnsgauge", "zone", "verify", "ours")
        return facts


@pytest.fixture
def folder(run, tmp_path):
    return Folder(run, tmp_path)


@pytest.fixture
def pair(folder):
    """A folder with an active KSK and ZSK."""
    folder.key(KSK), folder.key()
    return folder


@matrix(dates=list(DATES), is_in_zone=[False, True])
def test_each_kind_of_dates(pair, dates, is_in_zone):
    for role in (KSK, ""):
        name = pair.key(role, DATES[dates])
        pair.write(f"$INCLUDE {name}.key\n" * is_in_zone)
    pair.compare()


def test_all_kinds_at_once_and_with_a_plan(pair):
    for dates in DATES.values():
        pair.key(KSK, dates), pair.key(dates)
    facts = pair.compare()
    assert len(facts["CDS"][1]) == len(facts["CDNSKEY"][1]) == 6
    pair.sign(source="theirs")
    assert pair.facts("ours") == facts
    assert pair.compare(["-x"], ["--plan=p256"]) != facts


@pytest.mark.parametrize("seed", [0, 1, 2, *map(full, range(3, 12))])
def test_states_count_for_more_than_dates(pair, seed):
    chance = random.Random(seed)
    for _ in range(5):
        role = chance.choice([KSK, ""])
        name = pair.key(role, chance.choice([it for it in DATES.values() if it != "-C"]))
        flags = chance.sample(["-k", "-z", "-r", "-d"], chance.randint(1, 4))
        states = [word for flag in flags for word in (flag, chance.choice(STATES), "-1d")]
        pair.run("dnssec-settime", "-s", "-g", "omnipresent", *states, name)
        with (pair.path / f"{name}.state").open("a") as file:
            roles = ["", "KSK: yes\nZSK: yes\n", "KSK: yes\nZSK: no\n", "KSK: no\nZSK: yes\n"]
            file.write(chance.choice(roles))
    pair.compare()


@pytest.mark.parametrize("roles", [["csk"], ["ksk", "zsk"]])
def test_keys_of_a_policy(folder, roles):
    keys = "".join(f"{role} lifetime unlimited algorithm 13;" for role in roles)
    (folder.path / "conf").write_text(f'dnssec-policy "p" {{ keys {{ {keys} }}; }};')
    names = folder.run("dnssec-keygen", "-k", "p", "-l", "conf", "example.").split()
    flags = ["-z"] * (roles == ["csk"])
    assert "CDS" not in folder.compare(flags)
    for name in names:
        states = [word for flag in "kzr" for word in (f"-{flag}", "omnipresent", "now")]
        ds = ["-d", "rumoured", "now"] * ("257 3" in (folder.path / f"{name}.key").read_text())
        folder.run("dnssec-settime", "-s", *states, *ds, name)
    assert len(folder.compare(flags)["CDS"][1]) == 1


def test_keys_that_were_made_for_a_plan_keep_its_roles(folder):
    folder.run("dnsgauge", "zone", "keygen", "example.", "--plan=p256", "--key-dir=.")
    assert len(folder.compare(["-x"])["example.", "DNSKEY"]) == 1


def test_one_key_signs_everything(folder):
    folder.key(KSK, DATES["synced"]), folder.key(KSK, DATES["retired"]), folder.key("-G")
    folder.compare(["-z"])
    folder.compare(["-z"], ["--plan=csk=p256"])


@pytest.mark.parametrize("dates", ["published", "active", "retired", "deleted"])
def test_an_algorithm_rollover(pair, dates):
    pair.key(KSK, DATES[dates], algorithm="15"), pair.key(DATES[dates], algorithm="15")
    pair.compare(["-P"])


def test_a_key_that_was_revoked_by_hand_has_two_pairs_of_files(pair):
    revoked = pair.run("dnssec-revoke", pair.key(KSK)).strip()
    pair.sign()
    ours, tag = pair.facts("ours"), int(revoked[-5:])
    assert sorted(it[:3] for it in ours["DNSKEY"][1]) == ["256", "257", "385"]
    assert tag in ours["example.", "DNSKEY"] and tag not in ours["example.", "SOA"]
    assert f"DS {tag} " not in pair.sign()


def test_records_that_the_zone_has_for_the_parent_and_for_other_signers(pair):
    (pair.path / "other").mkdir()
    other = pair.key("-K other")
    pair.write(f"$INCLUDE other/{other}.key\n")
    for dates in ("active", "synced", "synced no more"):
        name = pair.key(KSK, DATES[dates])
        digests = pair.run("dnssec-dsfromkey", "-C", "-1", "-2", "-T", "60", name)
        public = (pair.path / f"{name}.key").read_text().replace("DNSKEY", "CDNSKEY")
        pair.write(digests + public)
    # From 9.20, BIND also removes the SHA-1 digests of keys that stay.
    zone = (pair.path / "plain").read_text()
    kept = re.sub(rf"(?m)^.* CDS (?!{int(name[-5:])} )\d+ 13 1 .*\n", "", zone)
    (pair.path / "plain").write_text(kept)
    facts = pair.compare()
    assert (facts["CDS"][0], len(facts["CDS"][1]), len(facts["DNSKEY"][1])) == (60, 2, 6)


@pytest.mark.parametrize(
    ("ksk", "zsk"),
    [("retired", "active"), ("deleted", "active"), ("active", "retired"), ("spare", "spare")],
)
def test_a_role_without_an_active_key_is_refused_by_both(folder, ksk, zsk):
    folder.key(KSK, DATES[ksk]), folder.key(DATES[zsk])
    folder.run("dnssec-signzone", "-S", "-o", "example.", "plain", status=1)
    folder.sign(status=2, says="no active")


def test_undated_keys_sign_where_no_others_do(folder):
    ksk = folder.run("ldns-keygen", "-a", "ED25519", "-k", "example.").strip()
    folder.run("ldns-keygen", "-a", "ED25519", "example.")
    folder.sign()
    folder.run("ldns-verify-zone", "-k", f"{ksk}.key", "ours")


def test_backups_and_sig0_keys_are_passed_over(pair):
    name = pair.key()
    for ending in ("key", "private"):
        (pair.path / f"{name}.{ending}").rename(pair.path / f"{name}.old.{ending}")
    pair.key("-T KEY -n HOST")
    assert len(pair.compare()["DNSKEY"][1]) == 2


@pytest.mark.parametrize(
    "text", ["", "Algorithm: 13\nDNSKEYState: omni", "Algorithm: 13\nActive: 2"]
)
def test_a_damaged_state_is_named(pair, text):
    name = pair.key()
    (pair.path / f"{name}.state").write_text(text)
    command = [BINARY, "zone", "sign", "plain", "--origin=example.", "--key-dir=.", "-oours"]
    done = subprocess.run(command, cwd=pair.path, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2 and f"{name}.state: " in done.stderr


def test_serve_publishes_the_same_sets(pair):
    for dates in ("spare", "synced", "retired", "signs early"):
        pair.key(KSK, DATES[dates])
    facts = pair.compare()
    command = [BINARY, "serve", "plain", "--sign-on-the-fly", "--origin=example.", "--key-dir=."]
    with running([*map(str, command), "--listen=127.0.0.1:0"], pair.path, "listening") as server:
        port = int(re.search(r"127.0.0.1:(\d+)", server.detail)[1])
        for rtype in OF_KEYS:
            query = dns.message.make_query("example.", rtype, want_dnssec=True)
            records, signatures = dns.query.tcp(query, "127.0.0.1", 10, port).answer
            assert (records.ttl, sorted(map(str, records))) == facts[rtype]
            assert sorted(it.key_tag for it in signatures) == facts["example.", rtype]


DELETE = "@ CDS 0 0 0 00\n@ CDNSKEY 0 3 0 AA==\n"


def foreign_key(folder, algorithm, role=KSK):
    """The DNSKEY of a key outside the folder, and its CDS and CDNSKEY."""
    (folder.path / "other").mkdir(exist_ok=True)
    name = "other/" + folder.key("-K other", role, algorithm=algorithm)
    dnskey = (folder.path / f"{name}.key").read_text()
    cds = folder.run("dnssec-dsfromkey", "-C", "-2", name)
    return dnskey, cds + dnskey.replace("DNSKEY", "CDNSKEY")


@matrix(algorithm=["13", "15"], keys=["--key-dir=.", "--plan=p256", "--plan=unsigned"])
def test_records_for_a_key_that_is_not_published_are_dropped(pair, keys, algorithm):
    dnskey, for_parent = foreign_key(pair, algorithm)
    pair.write(for_parent + dnskey * (algorithm == "15"))
    command = ["dnsgauge", "zone", "sign", "plain", "--origin=example.", keys, "-oours"]
    assert "2 CDS and CDNSKEY records" in pair.run(*command, "--format=json")
    assert not {"CDS", "CDNSKEY"} & set(pair.facts("ours"))
    pair.run("named-checkzone", "example.", "ours")

    pair.write(DELETE)
    pair.run(*command)
    assert pair.facts("ours")["CDS"][1] == ["0 0 0 00"]
    pair.run("named-checkzone", "example.", "ours")


def test_a_second_signer_keeps_the_records_for_its_ksk(pair):
    pair.write(foreign_key(pair, "13", role="")[0] + foreign_key(pair, "13")[1])
    assert len(pair.compare()["CDS"][1]) == 1


def test_signed_input_keeps_its_request_to_delete(pair):
    pair.write(DELETE)
    facts = pair.compare()
    pair.sign(source="theirs")
    assert "CDS" in facts and pair.facts("ours") == facts


def test_signed_input_keeps_a_second_signers_records(pair):
    pair.write(foreign_key(pair, "13", role="")[0] + foreign_key(pair, "13")[1])
    facts = pair.compare()
    pair.sign(source="theirs")
    assert len(facts["DNSKEY"][1]) == 3 and pair.facts("ours") == facts


def test_forecasts_count_records_for_the_parent_only_with_their_keys(folder, report):
    def records():
        plans = ["--plan=current", "--plan=unsigned", "--plan=p256"]
        found = report("zone", "forecast", "plain", "--origin=example.", *plans)
        return [it["records"] for it in found["forecasts"]]

    dnskey, for_parent = foreign_key(folder, "15")
    folder.write(dnskey)
    current, *others = records()
    folder.write(for_parent)
    assert records() == [current + 2, *others]


@pytest.mark.parametrize(
    ("algorithm", "more", "status"), [("13", "", 0), ("15", "", 1), ("13", DELETE, 1)]
)
def test_verify_names_the_records_for_the_parent_that_bind_refuses(pair, algorithm, more, status):
    pair.write(foreign_key(pair, algorithm)[1] + more)
    pair.run("dnssec-signzone", "-S", "-o", "example.", "-f", "theirs", "plain")
    pair.run("named-checkzone", "example.", "theirs", status=status)
    said = pair.run("dnsgauge", "zone", "verify", "theirs", "--format=json")
    assert "Knot" in said and ("BIND and Knot refuse" in said) == bool(status)
