"""`dnsgauge check`, against real servers in the lab and faulty ones in a namespace."""

import csv
import json
import re
import sys

import pytest
from daemons import BINARY, EXAMPLE, ROOT
from matrices import full, matrix

SERVERS = ["nsd", "knot", "bind", "pdns"]
PLANS = ["mldsa44", "falcon512"]
PLAN_FLAGS = "--plan mldsa44 --plan falcon512 --plan ed25519"
DIG = "dig +norec +dnssec +nocookie +bufsize=1232 +ignore"


@pytest.fixture
def check(lab):
    """Runs a check in a lab, and returns its JSON."""

    def check(arguments, *flags, **options):
        return json.loads(lab(f"{BINARY} check {arguments} --format json", *flags, **options))

    return check


@pytest.fixture
def among_faults(run):
    """Runs a check among the zones of faulty_zones.py, and returns what it printed."""

    def among_faults(*arguments, **options):
        namespace = ["-Urnm", sys.executable, ROOT / "tests/peers/faulty_zones.py"]
        return run("unshare", *namespace, BINARY, "check", *arguments, **options)

    return among_faults


def by_plan(zone):
    return {it["plan"]: it for it in zone["forecasts"]}


def verdicts(zone):
    return [(it["verdict"], it["limited_by"]) for it in zone["forecasts"]]


def forecast(answers):
    return [(it["udp_bytes"], it["truncated"], it["bytes"]) for it in answers]


def really_sent(lab, answers, *flags):
    """For each answer, what dig gets: the size over UDP, its TC bit, and the size over TCP."""
    questions = [f"{it['name']} {it['type']} @{it['server']}" for it in answers]
    printed = lab(f"{DIG} " + " ".join(f"{it} +notcp {it} +tcp" for it in questions), *flags)
    sizes = [int(it) for it in re.findall(r"rcvd: (\d+)", printed)]
    truncated = [" tc" in it for it in re.findall(r";; flags:([\w ]+);", printed)]
    return list(zip(sizes[::2], truncated[::2], sizes[1::2], strict=True))


@pytest.mark.parametrize(
    ("server", "denial", "responses"),
    [
        *((server, [], []) for server in SERVERS),
        *(full(server, ["--nsec3"], []) for server in SERVERS),
        *(full(server, [], ["--minimal-responses"]) for server in ["nsd", "bind"]),
    ],
)
def test_the_forecast_is_what_each_server_really_sends(run, lab, check, server, denial, responses):
    run("dnsgauge", "zone", "sign", EXAMPLE, "--plan", "p256", *denial, "-o", "zone")
    flags = ["--zone=zone", "--server", server, *responses]
    found = check(f"example {PLAN_FLAGS}", *flags)
    (zone,) = found["zones"]
    assert (zone["current_plan"], zone["is_validated"]) == ("ecdsap256", True)
    assert zone["denial"] == ("nsec3" if denial else "nsec")
    # The sample zone has a server with an IPv6 address, and the lab has no IPv6.
    assert verdicts(zone) == [("unknown", "unseen_servers")] * 2 + [("ok", None)]
    assert "is caution if it works there" in zone["forecasts"][0]["reason"]
    # With minimal responses, nothing tells BIND from PowerDNS.
    is_in_doubt = server == "bind" and responses
    answering = [it for it in zone["servers"] if it["status"] != "no_route"]
    assert answering
    for it in answering:
        assert it["candidates"] == (["bind", "pdns"] if is_in_doubt else [server])
        assert it["tcp_works"] and it["minimal_responses"] == (
            server in ("knot", "pdns") or bool(responses)
        )
    for plan in PLANS:
        answers = by_plan(zone)[plan]["answers"]
        real = really_sent(lab, answers, *flags, "--plan", plan)
        assert len(answers) == 10
        for (udp, truncated, tcp), sent in zip(forecast(answers), real, strict=True):
            assert (udp, sent[1] if is_in_doubt and truncated is None else truncated, tcp) == sent
    advises = "minimal-responses" in by_plan(zone)["falcon512"]["next_step"]
    assert advises == (server == "bind" and not responses)
    assert len(found["queries"]) < 48 and len(found["warnings"]) == 1


@matrix(server=SERVERS, today=["rsa4096", "mldsa44"])
def test_records_that_udp_has_no_room_for_today_are_forecast_too(lab, check, server, today):
    flags = ["--server", server, "--zones=1"]
    (zone,) = check("zone0.alfa --plan p256 --plan rsa2048", *flags, "--plan", today)["zones"]
    assert zone["today"]["verdict"] == "caution"
    for plan in zone["forecasts"]:
        real = really_sent(lab, plan["answers"], *flags, "--plan", plan["plan"])
        assert forecast(plan["answers"]) == real


def test_compact_denial_is_forecast_and_its_missing_names_are_found(lab, check):
    found = check(f"zone0.alfa no.zone0.alfa {PLAN_FLAGS}", "--sign-on-the-fly", status=1)
    (zone,) = found["zones"]
    assert zone["denial"] == "compact" and found["failures"][0]["kind"] == "nxdomain"
    answers = by_plan(zone)["falcon512"]["answers"]
    assert forecast(answers) == really_sent(lab, answers, "--sign-on-the-fly", "--plan=falcon512")


@pytest.mark.parametrize("server", ["nsd", *map(full, SERVERS[1:])])
def test_an_unsigned_zone_is_forecast_as_if_signed(lab, check, server):
    flags = ["--zone", EXAMPLE, "--server", server]
    (zone,) = check(f"example {PLAN_FLAGS}", *flags, "--plan=unsigned")["zones"]
    assert not zone["is_signed"] and zone["today"]["safety"]["validated_by"] == []
    for plan in PLANS:
        answers = by_plan(zone)[plan]["answers"]
        real = really_sent(lab, answers, *flags, "--plan", plan)
        for answer, (_, truncated, tcp) in zip(answers, real, strict=True):
            # Only the names in NSEC records are a guess.
            is_exact = answer["topic"] in ("keys", "host") or answer["type"] in ("SOA", "NS", "MX")
            assert answer["bytes"] == pytest.approx(tcp, abs=0 if is_exact else 16), answer
            assert answer["truncated"] in (truncated, None) and answer["basis"] == "assumed"


def test_the_python_module_checks_a_zone_as_the_command_does(lab, site, tmp_path):
    (tmp_path / "ask.py").write_text(
        "import datetime, dnsgauge\n"
        "wait = datetime.timedelta(seconds=2.5)\n"
        "print(dnsgauge.check('zone0.alfa', 'mldsa44', timeout=wait).to_json())"
    )
    lab(
        f"PYTHONPATH={site} {sys.executable} -B ask.py > module.json && "
        f"{BINARY} check zone0.alfa --plan mldsa44 --format json > command.json"
    )
    (module,), (command,) = (
        json.loads((tmp_path / f"{it}.json").read_text())["zones"] for it in ("module", "command")
    )
    assert by_plan(module)["mldsa44"]["answers"]
    assert module["forecasts"] == command["forecasts"]


def test_blocked_tcp_is_critical_only_for_plans_that_need_it(check):
    found = check(f"zone0.alfa --timeout 1 {PLAN_FLAGS}", "--server=nsd", "--block-tcp")
    (zone,) = found["zones"]
    assert {(it["tcp_works"], it["tcp_fault"]) for it in zone["servers"]} == {(False, "timeout")}
    assert verdicts(zone) == [("critical", "failures"), ("critical", "failures"), ("ok", None)]
    assert "does not answer over TCP" in found["warnings"][0]


def test_keys_that_fit_no_message_are_critical_and_large_keys_alone_are_not(check):
    plans = "--plan uov1s --plan ksk=mldsa44,zsk=ecdsap256 --plan current"
    (zone,) = check(f"$DNSGAUGE_NAME {plans}")["zones"]
    assert verdicts(zone) == [("critical", "undeliverable"), ("ok", None), ("ok", None)]


def test_every_spelling_and_every_name_inside_means_the_zone(among_faults):
    inside = ["GOOD.", "https://www.good:8443/a?b", "anna@good", "b.good"]
    aliases = ["away.good", "dangling.good", "lost.good"]
    printed = among_faults(*inside, *aliases, "Bücher", ".", "--plan=mldsa44", "--format=json")
    found = json.loads(printed)
    assert [it["origin"] for it in found["zones"]] == ["good.", "xn--bcher-kva.", "."]
    assert found["zones"][0]["names"][-3:] == [f"{it}." for it in aliases]
    servers = {it["server"] for it in found["queries"]}
    assert servers == {"127.0.0.99:53", "127.0.0.1:53", "127.0.0.6:53"}


def test_each_failure_has_its_own_message_and_stops_no_other_name(among_faults):
    expected = {
        "no.good": ("nxdomain", "does not exist (NXDOMAIN), says the zone good."),
        "192.0.2.1": ("spelling", "is an IP address"),
        "lame": ("lame", "ns.lame. (127.0.0.3) is lame"),
        "unserved": ("servfail", "lame"),
        "ancient": ("no_edns", "lacks EDNS"),
        "expired": ("bogus", "have expired"),
        "tampered": ("bogus", "a signature is wrong"),
        "rekeyed": ("bogus", "no DS record at its parent matches"),
        "stripped": ("bogus", "has no signatures"),
    }
    arguments = [*expected, "island", "--via=127.0.0.1:5300", "--format=json"]
    found = json.loads(among_faults(*arguments, status=1, says='error: "no.good": '))
    assert [it["name"] for it in found["failures"]] == list(expected)
    for failure, (kind, words) in zip(found["failures"], expected.values(), strict=True):
        assert failure["kind"] == kind and words in failure["message"], failure
    (island,) = found["zones"]
    assert island["today"]["safety"]["validated_by"] == [] and "no DS" in found["warnings"][0]


@pytest.mark.parametrize(
    ("arguments", "status", "says"),
    [
        (["silent"], 1, "ns.silent. (127.0.0.4) times out"),
        (["good", "--via=127.0.0.3"], 2, "does not resolve names for this machine (REFUSED)"),
        (
            ["good", "--via=127.0.0.4", "--timeout=0.1"],
            2,
            "127.0.0.4:53 does not respond (timeout)",
        ),
        full(["dead"], 1, "timed out, although the resolver answers"),
    ],
)
def test_a_name_that_fails_alone_still_lists_its_queries(among_faults, arguments, status, says):
    timeout = [] if "--timeout=0.1" in arguments else ["--timeout=0.7"]
    assert "Queries that were sent" in among_faults(
        *arguments, *timeout, "--details", status=status, says=says
    )


def test_each_address_is_judged_by_itself(among_faults):
    names = ["mixed", "dual", "noisy", "wordy", "crowd"]
    flags = ["--plan=mldsa44", "--plan=ed25519", "--timeout=1", "--format=json"]
    found = json.loads(among_faults(*names, *flags))
    mixed, dual, noisy, wordy, crowd = found["zones"]

    def states(zone):
        return [(it["status"], it["tcp_works"], it["tcp_fault"]) for it in zone["servers"]]

    assert states(mixed) == [
        ("lame", None, None),
        ("answers", False, "refused"),
        ("answers", True, None),
        ("answers", False, "timeout"),
    ]
    # Of those that answer alike, the one with TCP stands for all.
    assert [it["answers_from"] for it in mixed["servers"]] == [None, *["127.0.0.6"] * 3]
    assert verdicts(mixed) == [("critical", "failures"), ("ok", None)]
    assert "127.0.0.5" in mixed["forecasts"][0]["reason"]
    assert states(dual) == [("answers", True, None), ("no_route", None, None)]
    assert verdicts(dual) == [("unknown", "unseen_servers"), ("ok", None)]
    assert noisy["servers"][0]["status"] == "answers" and len(noisy["today"]["answers"]) == 10
    # Its TXT answer came only truncated, and ed25519 makes some answers smaller.
    assert wordy["today"]["verdict"] == "critical"
    assert verdicts(wordy) == [("critical", "failures"), ("unknown", "partial_answers")]
    assert sum(it["status"] != "not_asked" for it in crowd["servers"]) == 32


def test_the_report_and_its_other_formats(among_faults, tmp_path):
    names = ["good", "plain", "mixed", "<script>a b</script>"]
    printed = among_faults(*names, "--plan=mldsa44", "--format=csv", "--html=page", status=1)
    rows = [(it["origin"], it["verdict"]) for it in csv.DictReader(printed.splitlines())]
    assert rows == [("good.", "caution"), ("plain.", "caution"), ("mixed.", "critical")]
    page = (tmp_path / "page").read_text()
    assert "1 critical, 2 caution" in page and "&lt;script&gt;" in page and "<script>a" not in page


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("$(seq -f n%g 101)", "at most 100 names"),
        ("example --plan sk", "name algorithms"),
        ("example --via example", "give an address"),
    ],
)
def test_what_cannot_be_checked_is_refused(run, arguments, says):
    run("unshare", "-Urn", "sh", "-c", f"{BINARY} check {arguments}", status=2, says=says)


def test_a_system_without_a_resolver_is_told_to_name_one(run):
    script = f"mount --bind /dev/null /etc/resolv.conf && {BINARY} check example"
    run("unshare", "-Urnm", "sh", "-c", script, status=2, says="--via: /etc/resolv.conf")


def check_own_server(run, tmp_path, records, plan, options, *plans):
    """Checks the zone `a.` at a BIND with these options, signed with `plan` if there is one."""
    start = "$ORIGIN a.\n$TTL 60\n@ SOA ns a 1 1 1 1 60\n@ NS ns\nns A 127.0.0.1\n"
    (tmp_path / "zone").write_text(start + records)
    if plan:
        run("dnsgauge", "zone", "sign", "zone", "--plan", plan, "-o", "signed")
    (tmp_path / "named.conf").write_text(
        f'options {{ directory "{tmp_path}"; pid-file none; session-keyfile none; recursion no; '
        f"notify no; dnssec-validation no; minimal-responses yes; {options} }}; controls {{}}; "
        f'zone "a" {{ type primary; file "{"signed" if plan else "zone"}"; }};'
    )
    script = (
        f"import subprocess, sys; sys.path[0] = '{ROOT}/tests/peers'; from daemons import running\n"
        "subprocess.run(['ip', 'link', 'set', 'lo', 'up'], check=True)\n"
        "with running(['named', '-g', '-n1', '-c', 'named.conf'], '.', ' running\\n'):\n"
        "    subprocess.run(sys.argv[1:], check=True)"
    )
    check = [BINARY, "check", "a", "--via=127.0.0.1", "--format=json"]
    check += [f"--plan={it}" for it in plans]
    return json.loads(run("unshare", "-Urn", sys.executable, "-c", script, *check))


def test_a_servers_own_udp_limit_is_told_from_a_rate_limit(run, tmp_path):
    hosts = "mail A 192.0.2.1\nwww A 192.0.2.1\n"
    found = check_own_server(run, tmp_path, hosts, "rsa2048", "max-udp-size 1000;", "ecdsap256")
    (zone,) = found["zones"]
    assert (zone["today"]["verdict"], zone["forecasts"][0]["verdict"]) == ("caution", "ok")
    assert all(it["truncated"] is False for it in zone["forecasts"][0]["answers"])
    assert any("a UDP limit of its own" in it for it in found["warnings"])

    limit = "rate-limit { responses-per-second 1; slip 1; };"
    found = check_own_server(run, tmp_path, hosts, "p256", limit, "ed25519", "mldsa44")
    (zone,) = found["zones"]
    assert all(it["truncated"] is False for it in zone["today"]["answers"])
    assert [it["verdict"] for it in zone["forecasts"]] == ["ok", "caution"]
    assert any("as a rate limit does" in it for it in found["warnings"])


def test_a_host_that_may_come_from_a_wildcard_may_need_its_proof(run, tmp_path):
    def host(plan):
        found = check_own_server(run, tmp_path, "* A 192.0.2.1\n", plan, "", "rsa4096")
        return next(
            it for it in found["zones"][0]["forecasts"][0]["answers"] if it["name"] == "www.a."
        )

    assumed, signed = host(None), host("rsa4096")
    assert assumed["bytes"] == pytest.approx(signed["bytes"], abs=16)
    assert assumed["udp_bytes_range"][0] < signed["bytes"] - 500


def test_without_tcp_an_answer_that_was_cut_to_fit_is_a_lower_bound(check):
    lab = ["--plan=rsa2048", "--server=nsd", "--no-validation"]
    ask = "zone0.alfa --via 198.19.4.1 --timeout 0.3 --plan mldsa44"
    whole, cut = (check(ask, *lab, *it)["zones"][0]["today"] for it in ([], ["--block-tcp"]))
    pairs = zip(whole["answers"], cut["answers"], strict=True)
    short = [it for true, it in pairs if it["bytes"] and it["bytes"] < true["bytes"]]
    assert short and all(it["is_lower_bound"] for it in short)
    assert not any(it["is_lower_bound"] for it in whole["answers"])
