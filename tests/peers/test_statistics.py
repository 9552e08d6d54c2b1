"""`analyze --zone`, on statistics that tshark counts in the captures of real servers."""

import gzip
import json
import shutil
import subprocess
import sys

import pytest
from daemons import BINARY, ROOT
from matrices import matrix
from rssac002 import write_day

RUNS = ROOT / "tests" / "data" / "runs" / "servers"
PLANS = {"p256": "ecdsap256", "rsa2048": "rsa2048", "rsa4096": "rsa4096", "mldsa44": "mldsa44"}
# Prints the records that the recorder of those runs served.
RECORDS = """
import json, random, record_server as it
chance = random.Random(1)
print(json.dumps({it.TLD: it.make_tld(chance)[1], it.SITE: it.make_site(chance)[1]}))
"""
SIZES = "2026-09-15-traffic-sizes.yaml"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return tmp_path_factory.mktemp("statistics")


@pytest.fixture(scope="module")
def served():
    command = [sys.executable, "-B", "-c", RECORDS]
    return json.loads(subprocess.check_output(command, cwd=ROOT / "scripts" / "recorders"))


@pytest.fixture
def zones(made, served):
    """Returns the flags for the two zones of the recorded runs, signed as in one of them."""

    def zones(algorithm):
        paths = {origin: made / f"{origin}{algorithm}" for origin in served}
        for origin, records in served.items():
            flags = ["--nsec3", "--opt-out"] * (origin == "alfa.")
            if not paths[origin].exists():
                text = "\n".join([f"$ORIGIN {origin}", *records, ""])
                command = [BINARY, "zone", "sign", "-", "--plan", algorithm, *flags]
                command += ["-o", paths[origin]]
                subprocess.run(command, input=text, text=True, check=True, capture_output=True)
        return [f"--zone={path}" for path in paths.values()]

    return zones


@pytest.fixture
def pcap(made):
    """Returns the path of a capture without its compression."""

    def pcap(packed):
        path = made / f"{packed.parent.name}.pcap"
        if not path.exists():
            path.write_bytes(subprocess.check_output(["xz", "-dc", packed]))
        return path

    return pcap


@pytest.fixture
def day(made, pcap, tmp_path):
    """Puts the statistics of a capture into the folder `days`."""

    def day(packed=RUNS / "nsd-p256" / "capture.pcap.xz"):
        folder = made / packed.parent.name
        if not folder.exists():
            write_day(pcap(packed), folder)
        return shutil.copytree(folder, tmp_path / "days")

    return day


def truth(run):
    return json.loads((RUNS / run / "meta.json").read_text())


def assert_in_ranges(leg, fallbacks, response_bytes):
    assert leg["tcp_fallbacks_range"][0] <= fallbacks <= leg["tcp_fallbacks_range"][1]
    assert leg["response_bytes_range"][0] <= response_bytes <= leg["response_bytes_range"][1]


def keys(value, path=""):
    if not isinstance(value, dict) or path in (".basis", ".traffic.statistics"):
        return {path}
    return {path}.union(*(keys(inner, f"{path}.{key}") for key, inner in value.items()))


@pytest.mark.parametrize("limit", [1232, pytest.param(4096, marks=pytest.mark.full)])
def test_the_roots_statistics_forecast_what_its_capture_does(report, corpus, day, limit):
    capture = corpus / "captures" / "root-server-nsd-2016-60s.pcapng.xz"
    flags = ["--plan=mldsa44", "--plan=falcon512", "--plan=ecdsap256", f"--udp-limit={limit}"]
    zone = corpus / "zones" / "root-2026-01-05.zone"
    inferred = report("analyze", day(capture), "--zone", zone, *flags)["forecasts"]
    captured = report("analyze", capture, *flags)["forecasts"]
    legs = [(a["upstream"], b["upstream"]) for a, b in zip(inferred, captured, strict=True)]
    for leg, true in legs:
        assert_in_ranges(leg, true["tcp_fallbacks"], true["response_bytes"])
    if limit == 1232:
        leg, true = legs[0]
        assert leg["tcp_fallbacks"] == pytest.approx(true["tcp_fallbacks"], rel=0.1)
        assert leg["tcp_fallbacks_range"] == pytest.approx([true["tcp_fallbacks"]] * 2, rel=0.25)


@matrix(server=["nsd", "knot", "bind", "pdns"], algorithm=["p256", "rsa2048"])
def test_the_ranges_hold_what_each_server_really_sent(report, day, zones, server, algorithm):
    days = day(RUNS / f"{server}-{algorithm}" / "capture.pcap.xz")
    found = report("analyze", days, *zones(algorithm), *(f"--plan={it}" for it in PLANS.values()))
    for name, forecast in zip(PLANS, found["forecasts"], strict=True):
        true = truth(f"{server}-{name}")
        assert_in_ranges(forecast["upstream"], true["truncated"], true["response_bytes"])
    fallbacks = found["forecasts"][-1]["upstream"]["tcp_fallbacks"]
    assert fallbacks == pytest.approx(truth(f"{server}-mldsa44")["truncated"], rel=0.15)


def test_only_what_the_statistics_count_is_observed(report, run, day, zones):
    flags = [*zones("p256"), "--plan=mldsa44", "--plan=mtl:mldsa44"]
    found = report("analyze", day(), *flags, "--html=page.html")
    captured = report("analyze", RUNS / "nsd-p256" / "capture.pcap.xz", *flags)
    counted = ("queries", "responses", "responses_tcp")
    assert found["observed"] == {
        key: count if key in counted else None for key, count in captured["observed"].items()
    }
    measured = {key for key, basis in found["basis"].items() if basis == "measured"}
    assert not measured & {"today", "traffic"}
    assert found["today"]["upstream"]["tcp_fallbacks_per_second"]["peak_basis"] == "assumed"
    assert found["traffic"]["packets"] is found["forecasts"][0]["failures"]["share"] is None
    assert found.keys() == captured.keys()
    assert keys(found["forecasts"][0]) == keys(captured["forecasts"][0])
    sizes = [it["forecasts"][1]["ladders"]["zone_size"] for it in (found, captured)]
    assert sizes == [max(signed_rrsets(flag) for flag in zones("p256"))] * 2
    text = " ".join(run("dnsgauge", "analyze", "days", *flags).split())
    assert "are inferred from" in text
    assert "traffic is measured" not in text


def signed_rrsets(flag):
    with open(flag.removeprefix("--zone=")) as zone:
        return sum(line.split()[3:4] == ["RRSIG"] for line in zone)


def test_connections_follow_the_rate_and_meet_a_limit_only_if_it_is_stated(report, day, zones):
    days, flags = day(), [*zones("p256"), "--plan=mldsa44", "--server=nsd"]
    (days / "2026-09-15-traffic-volume.yaml").unlink()
    lines = (days / SIZES).read_text().splitlines()
    (days / SIZES).write_text("".join(f"{it}{'00000' * it.startswith(' ')}\n" for it in lines))
    found = report("analyze", days, *flags)
    (plan,) = found["forecasts"]
    assert found["today"]["verdict"] == "ok"
    assert (plan["verdict"], plan["limited_by"]) == ("unknown", "unknown_limit")
    # Little's law, for twice the mean rate and connections of 0.1 s.
    open_at_once = 2 * truth("nsd-mldsa44")["truncated"] * 1e5 / 86400 * 0.1
    assert plan["upstream"]["connections"]["peak_open"] == pytest.approx(open_at_once, rel=0.25)
    flags += ["--cores=64", "--set=tcp-count=200"]
    (plan,) = report("analyze", days, *flags)["forecasts"]
    assert (plan["verdict"], plan["limiting_setting"]) == ("critical", "tcp-count")
    assert "tcp-count" in [it["setting"] for it in plan["advice"]]
    sweep = report("analyze", days, *flags, "--sweep=growth")["sweep"]
    assert len({point["verdict"] for point in sweep["points"]}) > 1


@pytest.mark.full
def test_a_zone_that_fits_only_with_little_do_is_warned_of(report, day, zones):
    days = day(RUNS / "knot-p256" / "capture.pcap.xz")
    found = report("analyze", days, *zones("rsa2048"), "--plan=mldsa44")
    assert any("the forecasts are far too low" in warning for warning in found["warnings"])


def test_answers_that_only_some_servers_make_alike_are_told_apart(report, run, tmp_path):
    # With the zone's NS RRset, the answers to A and to NS have one size. Without it, A takes 148.
    records = "$ORIGIN ex.\n$TTL 60\n@ SOA ns a 1 1 1 1 60\n@ NS ns\nns A 192.0.2.1\n"
    (tmp_path / "ex.zone").write_text(records)
    run("dnsgauge", "zone", "sign", "ex.zone", "--plan=p256", "-o", "ex.signed")
    sizes = "metric: traffic-sizes\nudp-response-sizes: {48-63: 2000, 144-159: 8000}\n"
    (tmp_path / "day.yaml").write_text(f"service: ns.ex\nstart-period: 2026-09-15\n{sizes}")
    found = report("analyze", "day.yaml", "--zone=ex.signed", "--plan=mldsa44")
    signed = sum(kind["signed_share"] for kind in found["traffic"]["statistics"]["mix"])
    assert signed == pytest.approx(0.8, abs=0.01)
    low, high = found["forecasts"][0]["upstream"]["tcp_fallbacks_range"]
    assert low <= 8000 <= high
    assert found["observed"]["queries"] is None


def test_a_folder_of_days_adds_up_whatever_else_it_holds(report, day, zones):
    days, flags = day(), [*zones("p256"), "--plan=mldsa44"]
    one = report("analyze", days, *flags)
    for path in list(days.iterdir()):
        later = path.read_text().replace("09-15", "09-17").replace("\n", "\r\n")
        (days / f"later-{path.name}.gz").write_bytes(gzip.compress(later.encode("utf-16")))
    shutil.copy(days / SIZES, days / "copy")
    (days / "README").write_text("Our statistics\n\nEach has a start-period.\n")
    (days / "load.yaml").write_text("metric: load-time\nstart-period: 2026-09-15\ntime: {1: [2]}\n")
    two = report("analyze", days, *flags)
    assert two["observed"]["responses"] == 2 * one["observed"]["responses"]
    assert two["traffic"]["seconds"] == pytest.approx(2 * 86400)
    rates = [it["forecasts"][0]["upstream"]["tcp_fallbacks_per_second"] for it in (one, two)]
    assert rates[1]["mean"] == pytest.approx(rates[0]["mean"], rel=0.01)
    for part in ("given twice", "gaps between", "README: skipped"):
        assert any(part in warning for warning in two["warnings"])
    assert len(two["warnings"]) == 3


def test_what_cannot_be_used_is_refused(refused, day, zones, tmp_path):
    days, flags, capture = day(), zones("p256"), RUNS / "nsd-p256" / "capture.pcap.xz"
    for statistics in (days, days / SIZES):
        refused("analyze", statistics, says="analyze STATISTICS --zone FILE")
    refused("analyze", days, "--zone=none.zone", says="none.zone")
    refused("analyze", days, "--zone", ROOT / "tests/data/example.zone", says="has no RRSIG")
    refused("analyze", days, *zones("falcon512"), says="cannot explain the sizes unless only")
    larger = "metric: traffic-sizes\nudp-response-sizes: {96-111: 500, 3008-3023: 500}\n"
    (tmp_path / "larger.yaml").write_text(f"service: a\nstart-period: 2026-09-15\n{larger}")
    refused("analyze", "larger.yaml", *flags, says="most of all those of 3008 to 3023 bytes")
    refused("analyze", days, *flags, flags[0], says="was given already")
    refused("analyze", days, capture, *flags, says="give one kind at a time")
    refused("analyze", days, *flags, "--sample-rate=10", says="statistics count all traffic")
    refused("analyze", days, *flags, "--save=day.profile", says="keep the statistics and the zone")
    refused("merge", days / SIZES, "-o", "day.profile", says="RSSAC002 statistics")
    assert not (tmp_path / "day.profile").exists()
    refused("analyze", capture, *zones("falcon512"), says="the keys that it had")
    refused("analyze", ROOT / "assets/demo.pcap.zst", *flags, says="not an authoritative server's")
    (days / SIZES).write_text((days / SIZES).read_text().replace("udp-response-sizes:", "[udp:"))
    refused("analyze", days, *flags, says=f"{SIZES}: line ")


@matrix(server=["nsd", "knot", "bind", "pdns"])
def test_the_zone_supplies_the_answers_that_were_never_retried(report, run, pcap, zones, server):
    whole = pcap(RUNS / f"{server}-rsa2048" / "capture.pcap.xz")
    run("tshark", "-n", "-r", whole, "-Y", "udp", "-w", "udp.pcapng")
    true = truth(f"{server}-p256")["truncated"]
    alone = report("analyze", "udp.pcapng", "--plan=p256", "--save=udp.profile")
    beside, saved = (
        report("analyze", source, "--plan=p256", *zones("rsa2048"))
        for source in ("udp.pcapng", "udp.profile")
    )
    assert saved == beside
    assert beside["observed"] == alone["observed"]
    assert beside["today"]["upstream"]["tcp_fallbacks"] == truth(f"{server}-rsa2048")["truncated"]
    without, leg = (it["forecasts"][0]["upstream"] for it in (alone, beside))
    assert true <= leg["tcp_fallbacks"] < without["tcp_fallbacks"]
    assert leg["tcp_fallbacks_range"][0] <= true <= leg["tcp_fallbacks_range"][1]


def test_the_zone_supplies_the_optional_records_that_no_response_shows(report, run, pcap, zones):
    # Without TCP and the queries that lack DO, no positive answer had room for all addresses.
    wanted = "udp && dns.resp.z.do == 1 && dns.qry.type == 1 && dns.qry.name matches"
    wanted += r' "^[a-z]+[.]shop[.]bravo$" && !(dns.qry.name matches "^[a-z]+x[.]")'
    wanted += " && !(dns.rr.udp_payload_size == 512)"
    for algorithm in ("rsa2048", "p256"):
        whole = pcap(RUNS / f"nsd-{algorithm}" / "capture.pcap.xz")
        run("tshark", "-n", "-r", whole, "-Y", wanted, "-w", f"{algorithm}.pcapng")
    true = report("analyze", "p256.pcapng", "--plan=current")["observed"]["response_bytes"]
    alone, beside = (
        report("analyze", "rsa2048.pcapng", "--plan=p256", *more)["forecasts"][0]["upstream"]
        for more in ([], zones("rsa2048")[1:])
    )
    assert alone["response_bytes"] < 0.8 * true
    assert beside["response_bytes"] == pytest.approx(true, rel=0.05)


@pytest.mark.full
def test_the_zone_adds_no_records_that_the_server_does_not_send(report, zones):
    capture = RUNS / "nsd-rsa4096" / "capture.pcap.xz"
    (plan,) = report("analyze", capture, "--plan=p256", *zones("rsa4096"))["forecasts"]
    assert plan["upstream"]["response_bytes"] == truth("nsd-p256")["response_bytes"]


def test_an_unsigned_zone_and_unanswered_queries_are_no_obstacle(report, day, zones, tmp_path):
    days, flags = day(), [*zones("p256"), "--plan=mldsa44"]
    (tmp_path / "plain.zone").write_text("$ORIGIN plain.\n@ 60 SOA ns a 1 1 1 1 60\n@ 60 NS ns\n")
    volume = days / "2026-09-15-traffic-volume.yaml"
    lines = volume.read_text().splitlines()
    volume.write_text("".join(f"{it}{'00' * ('udp-queries' in it)}\n" for it in lines))
    (forecast,) = report("analyze", days, *flags, "--zone=plain.zone")["forecasts"]
    true = truth("nsd-mldsa44")
    assert_in_ranges(forecast["upstream"], true["truncated"], true["response_bytes"])
    assert "one_way" not in str(forecast["limited_by"])
