"""`probe report` on a log that is written here, against SciPy and a real MMDB writer."""

import csv
import gzip
import random
import zlib
from collections import namedtuple

import pytest
from mmdb_writer import MMDBWriter
from netaddr import IPSet
from scipy import stats

User = namedtuple("User", "day system is_public baseline supports")
# The network, its country, its name, and its chances of a public resolver and of the baseline.
SYSTEMS = {
    64500: ("192.0.2.0/24", "NL", "=HYPERLINK(1) <b>", 0.03, 0.95),
    64501: ("198.51.100.0/24", "KE", "Two, Ltd", 0.7, 0.5),
    64502: ("2001:db8::/48", "BR", "Três", 0.3, 0.1),
    15169: ("203.0.113.0/24", "US", "Public", 0.5, 0.5),
}
RANGES = [
    "192.0.2.0\t192.0.2.255",
    "3325256704\t3325256959",
    "2001:db8::\t2001:db8:0:ffff::",
    "203.0.113.0\t203.0.113.255",
]


def line(*fields):
    text = " ".join(map(str, ["probe/1", *fields]))
    return f"{text} {zlib.crc32(text.encode()):08x}\n"


def events(number, user):
    start = [1_798_156_800_000 + user.day * 86_400_000, f"{number:016x}"]
    client = SYSTEMS[user.system][0]
    resolver = SYSTEMS[15169 if user.is_public else 64500][0]
    yield line(*start, client, "start ecdsap256,ed25519")
    yield line(*start, resolver, "dns control 1 udp 1232")
    yield line(*start, client, "web control")
    for case, validates in [("ecdsap256", user.baseline), ("ed25519", user.supports)]:
        for kind in ("good", "bad"):
            for rtype in [1, 43, 48][: 3 if validates else 1]:
                yield line(*start, resolver, f"dns {case}-{kind} {rtype} udp 1232")
            if kind == "good" or not validates:
                yield line(*start, client, f"web {case}-{kind}")
    yield line(*start, client, "done")


@pytest.fixture
def users(tmp_path):
    chance, users = random.Random(1), []
    for _ in range(600):
        system = chance.choice(list(SYSTEMS))
        is_public = chance.random() < SYSTEMS[system][3]
        baseline = is_public or chance.random() < SYSTEMS[system][4]
        users.append(
            User(
                chance.randrange(3),
                system,
                is_public,
                baseline,
                is_public and chance.random() < 0.9,
            )
        )
    lines = [it for number, user in enumerate(users) for it in events(number, user)]
    chance.shuffle(lines)
    (tmp_path / "a.log").write_text("".join(lines[:4000]))
    (tmp_path / "b.log.gz").write_bytes(gzip.compress("".join(lines[4000:]).encode()))
    rows = [
        f"{span}\t{number}\t{it[1]}\t{it[2]}\n"
        for span, (number, it) in zip(RANGES, SYSTEMS.items(), strict=True)
    ]
    (tmp_path / "ip2asn.tsv").write_text(
        "".join(rows) + "0.0.0.0\t0.255.255.255\t0\tNone\tNot routed\n"
    )
    return users


def check(share, flags):
    interval = stats.binomtest(sum(flags), len(flags)).proportion_ci(method="wilson")
    assert [share[it] for it in ("share", "low", "high")] == pytest.approx(
        [sum(flags) / len(flags), *interval]
    )


def test_shares_and_correlations_equal_scipys(report, users):
    found = report("probe", "report", "a.log", "b.log.gz", "--networks=ip2asn.tsv")
    assert found["warnings"] == [] and found["trials"]["counted"] == 600
    check(found["results"][1]["support"], [it.supports for it in users])
    check(found["results"][1]["of_baseline"], [it.supports for it in users if it.baseline])
    keys = {
        "days": lambda it: f"2026-12-{25 + it.day}",
        "countries": lambda it: SYSTEMS[it.system][1],
        "networks": lambda it: f"AS{it.system}",
    }
    for kind, key in keys.items():
        assert {it["key"] for it in found[kind]} == set(map(key, users))
        for group in found[kind]:
            check(
                group["results"][0]["support"],
                [it.baseline for it in users if key(it) == group["key"]],
            )
    assert [(it["algorithm"], it["network"]) for it in found["isp_view"]] == [
        ("ed25519", "AS64500")
    ]
    public = found["public_resolvers"]
    check(public, [it.is_public for it in users])
    pairs = [(float(it.is_public), float(it.supports), it.system) for it in users]
    countries = [
        [stats.tmean([it[side] for it in pairs if it[2] == system]) for system in SYSTEMS]
        for side in (0, 1)
    ]
    expected = [
        stats.pearsonr(*list(zip(*pairs, strict=True))[:2])[0],
        stats.pearsonr(*countries)[0],
    ]
    assert [
        public["results"][1][it] for it in ("correlation", "correlation_by_country")
    ] == pytest.approx(expected)


def test_a_later_fetch_by_a_scanner_does_not_count(report, tmp_path):
    (tmp_path / "log.1").write_text("".join(events(1, User(0, 64500, False, True, True))))
    (tmp_path / "log").write_text(line(1_798_156_899_000, f"{1:016x}", "::/48", "web ed25519-bad"))
    assert report("probe", "report", "log", "log.1")["results"][1]["supporting"] == 1


def write_visits(folder, visits):
    """Each visit is a list of events, to which its start and its unsigned name are added."""
    start = ["start ecdsap256,mldsa44", "dns control 1 udp 1232", "web control"]
    lines = (
        line(1_798_156_800_000, f"{number:016x}", "192.0.2.0/24", event)
        for number, visit in enumerate(visits)
        for event in start + visit
    )
    (folder / "log").write_text("".join(lines))


def queries(case, *rtypes):
    return [f"dns {case}-{kind} {it} udp 1232" for kind in ("good", "bad") for it in rtypes]


BASELINE = [*queries("ecdsap256", 1, 43, 48), "web ecdsap256-good"]
BOTH_FETCHED = ["web mldsa44-good", "web mldsa44-bad"]


def test_those_who_leave_while_a_name_hangs_are_within_the_range(run, report, tmp_path):
    asked = BASELINE + queries("mldsa44", 1)
    # The name fails for 300 of 1,000, and 250 of them leave. So do 50 for whom it works.
    works, fails = [*asked, *BOTH_FETCHED, "done"], [*asked, "done"]
    write_visits(tmp_path, [works] * 650 + [fails] * 50 + [asked] * 250 + [BASELINE] * 50)
    found = report("probe", "report", "log")
    assert (found["trials"]["counted"], found["trials"]["left_early"]) == (1000, 300)
    baseline, mldsa = found["results"]
    assert mldsa["failing"] == 300 and mldsa["ranges"]["failing"] == {"least": 50, "most": 350}
    ends = [stats.binomtest(it, 1000).proportion_ci(method="wilson") for it in (50, 350)]
    assert mldsa["failure"] == pytest.approx(
        {"share": 0.3, "low": ends[0].low, "high": ends[1].high}
    )
    assert baseline["ranges"]["failing"]["most"] == 0
    assert baseline["ranges"]["supporting"] == {"least": 700, "most": 1000}
    assert "5.0% to 35.0%" in run("dnsgauge", "probe", "report", "log")


def test_a_log_without_the_control_gives_a_range(run, report, tmp_path):
    visit = [*BASELINE, *BOTH_FETCHED, "done"]
    write_visits(
        tmp_path, [queries("mldsa44", 1, 43, 48) + visit] + [queries("mldsa44", 1) + visit] * 3
    )
    found = report("probe", "report", "log")
    mldsa = found["results"][1]
    assert found["fetching_unknown_keys"] is None and mldsa["unclear"] == 1
    assert mldsa["ranges"]["mixed"] == {"least": 0, "most": 1}
    assert mldsa["ranges"]["not_supporting"] == {"least": 3, "most": 4}
    assert "0% to 25.0%" in run("dnsgauge", "probe", "report", "log")


def test_mmdb_files_give_the_same(report, users, tmp_path):
    records = {
        "asn": lambda number, it: {
            "autonomous_system_number": number,
            "autonomous_system_organization": it[2],
        },
        "country": lambda _, it: {"country": {"iso_code": it[1]}},
    }
    for name, record in records.items():
        writer = MMDBWriter(ip_version=6, ipv4_compatible=True)
        for number, it in SYSTEMS.items():
            writer.insert_network(IPSet([it[0]]), record(number, it))
        writer.to_db_file(str(tmp_path / name))
    logs = ["probe", "report", "a.log", "b.log.gz"]
    assert report(*logs, "--networks=asn", "--networks=country") == report(
        *logs, "--networks=ip2asn.tsv"
    )
    without = report(*logs)
    assert without["public_resolvers"] is None and without["countries"] == []
    check(
        report(*logs, "--public-resolver=203.0.113.53")["public_resolvers"],
        [it.is_public for it in users],
    )


def test_files_as_people_save_them_and_names_as_text(run, report, users, tmp_path):
    command = ["probe", "report", "a.log", "b.log.gz", "--networks=ip2asn.tsv"]
    clean = report(*command)
    for name in ("a.log", "ip2asn.tsv"):
        (tmp_path / name).write_bytes(
            (tmp_path / name).read_text().replace("\n", " \r\n").encode("utf-16")
        )
    assert report(*command) == clean
    rows = list(
        csv.DictReader(run("dnsgauge", *command, "--format=csv", "--html=page").splitlines())
    )
    assert {it["name"] for it in rows} == {"", "'=HYPERLINK(1) <b>", "Two, Ltd", "Três", "Public"}
    page = (tmp_path / "page").read_text()
    assert "(1) &lt;b&gt;" in page and page.count("<svg") == 4


def test_damage_is_counted_and_other_files_are_refused(refused, report, users, tmp_path):
    lines = (tmp_path / "a.log").read_bytes().splitlines(keepends=True)
    lines[5], lines[9] = lines[5].replace(b"1", b"2"), b"\0\xff" * 9000 + b"\n"
    (tmp_path / "a.log").write_bytes(b"".join(lines)[:-4])
    found = report("probe", "report", "a.log")
    assert (found["events"], found["damaged_lines"]) == (3997, 3) and "line 6" in found["warnings"][
        0
    ]
    (tmp_path / "cut.gz").write_bytes((tmp_path / "b.log.gz").read_bytes()[:-9000])
    assert "ends early" in report("probe", "report", "cut.gz")["warnings"][0]
    (tmp_path / "newer").write_text(f"probe/2 x {zlib.crc32(b'probe/2 x'):08x}\n")
    refused("probe", "report", "ip2asn.tsv", says="probe serve --log")
    refused("probe", "report", "newer", says="later release")
    refused("probe", "report", "a.log", "--networks=a.log", says="ip2asn")
