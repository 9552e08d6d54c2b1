"""The Python module gives what the command gives."""

import inspect
import json
import pickle
import re
import shutil
import warnings
from datetime import timedelta
from ipaddress import ip_address
from pathlib import Path

import pytest
from browser import chromium
from daemons import EXAMPLE, LAB_RUN, ROOT
from manual import blocks
from python_package import DEMO

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SERVER_RUN = ROOT / "tests/data/runs/servers/nsd-p256/capture.pcap.xz"
SMALL = ROOT / "tests/data/small.profile"
OWN_ALGORITHM = next(it.text for it in blocks(ROOT / "docs/algorithms.md") if it.language == "toml")
OWN_NAME = re.search(r'name = "(.*)"', OWN_ALGORITHM)[1]

# Each is the inputs, the keywords, and the flags that mean the same.
ANALYSES = {
    "defaults": ([SMALL], {}, ""),
    "limits": (
        [DEMO],
        dict(plans="falcon512", config=Path("unbound.conf"), growth=2, cores=0.5, link=1e8)
        | dict(set={"rrset-cache-size": "1m", "minimal-responses": False}, udp_limit=1400)
        | dict(threshold={"fallbacks": (0.01, 0.02)}, resolver="unbound:1.17", host="beernink"),
        "--plan falcon512 --config unbound.conf --growth 2 --cores 0.5 --link 100M --udp-limit 1400"
        " --set rrset-cache-size=1m --set minimal-responses=no --threshold fallbacks=1%,2%"
        " --resolver unbound:1.17 --host beernink",
    ),
    "ways to ask": (
        [LAB_RUN],
        dict(plans=["mtl:mldsa44", OWN_NAME], zone_size=500, resign_interval=timedelta(hours=1))
        | dict(adoption=0.3, order="popular", tcp_first="keys", connections="persistent")
        | dict(algorithms="mine.toml"),
        f"--plan mtl:mldsa44 --plan {OWN_NAME} --zone-size 500 --resign-interval 1h --adoption 30%"
        " --order popular --tcp-first keys --connections persistent --algorithms mine.toml",
    ),
    "reading": (
        [LAB_RUN, SERVER_RUN],
        dict(plans="rsa2048", only=("root", "tld"), port=[53, 5353], independent=True)
        | dict(resolver_address=ip_address("192.0.2.1"), sample_rate=2),
        "--plan rsa2048 --only root --only tld --port 53 --port 5353 --independent"
        " --resolver-address 192.0.2.1 --sample-rate 2",
    ),
    "sweep": (
        [SERVER_RUN],
        dict(plans=["mldsa44"], sweep="signature", server="knot"),
        "--plan mldsa44 --sweep signature --server knot",
    ),
}
ZONE_FORECASTS = {
    "defaults": ({}, ""),
    "all": (
        dict(plans=["oob:mldsa44", "current"], origin="example.", rollover_from="rsa2048")
        | dict(nsec3=True, opt_out=True, salt=b"\xab\xcd", iterations=1, udp_limit=1400, cores=4)
        | dict(server="nsd", signer="knot", resolvers=10, key_kept="2d", host="beernink"),
        "--plan oob:mldsa44 --plan current --origin example. --from rsa2048 --nsec3 --opt-out"
        " --salt abcd --iterations 1 --udp-limit 1400 --cores 4 --server nsd --signer knot"
        " --resolvers 10 --key-kept 2d --host beernink",
    ),
}


@pytest.mark.parametrize("case", ANALYSES)
def test_an_analysis_is_that_of_the_command(dnsgauge, run, case):
    inputs, keywords, flags = ANALYSES[case]
    Path("unbound.conf").write_text("server:\n  outgoing-num-tcp: 30\n")
    Path("mine.toml").write_text(OWN_ALGORITHM)
    result = dnsgauge.analyze(inputs, **keywords)
    printed = run("dnsgauge", "analyze", *inputs, *flags.split(), "--format=json", "--html=a.html")
    assert result.to_dict() == json.loads(printed)
    assert result.to_html() == Path("a.html").read_text()
    assert case != "reading" or any("--" in it for it in result.warnings), "no flag is named"


@pytest.mark.parametrize("case", ZONE_FORECASTS)
def test_a_zone_forecast_is_that_of_the_command(dnsgauge, run, case):
    keywords, flags = ZONE_FORECASTS[case]
    result = dnsgauge.zone_forecast(EXAMPLE, **keywords)
    command = ["dnsgauge", "zone", "forecast", EXAMPLE, *flags.split()]
    assert result.to_json() == run(*command, "--format=json")
    assert result.to_csv() == run(*command, "--format=csv")
    assert result.to_text(details=True) == run(*command, "--details")
    assert list(result.to_pandas()["plan"]) == [it["plan"] for it in result.to_dict()["forecasts"]]


@pytest.mark.parametrize(
    ("command", "function", "left_out"),
    [
        ("analyze", "analyze", "demo save"),
        ("export", "exchanges", "output clients_without_tcp"),
        ("zone forecast", "zone_forecast", "key_url"),
        ("check", "check", ""),
    ],
)
def test_every_flag_is_a_documented_keyword(dnsgauge, run, command, function, left_out):
    function = getattr(dnsgauge, function)
    flags = re.findall(r"(?m)^ {2,6}(?:-\w, )?--([\w-]+)", run("dnsgauge", *command.split(), "-h"))
    renamed = {"plan": "plans", "from": "rollover_from"}
    names = {renamed.get(it, it.replace("-", "_")) for it in flags}
    names -= {"help", "format", "details", "html", *left_out.split()}
    assert names == set(list(inspect.signature(function).parameters)[1:])
    assert [
        it for it in names if f" {it}: " not in function.__doc__ + dnsgauge.analyze.__doc__
    ] == []


def test_warnings_are_issued_at_the_callers_line(dnsgauge, report):
    with warnings.catch_warnings(record=True, action="always") as issued:
        result = dnsgauge.analyze(dnsgauge.read(SMALL), "mldsa44", port=5353)
    assert {(it.category, it.filename) for it in issued} == {(dnsgauge.ForecastWarning, __file__)}
    assert [str(it.message) for it in issued] == result.warnings == result.to_dict()["warnings"]
    expected = report("analyze", SMALL, "--plan=mldsa44", "--port=5353")["warnings"]
    assert result.warnings == [it.replace(str(SMALL), "a Profile in memory") for it in expected]


def test_a_profile_gives_what_its_capture_gives(dnsgauge, report):
    shutil.copy(SERVER_RUN, "ü 1.pcap.xz")
    expected = dnsgauge.analyze("ü 1.pcap.xz", "mldsa44")
    profile = dnsgauge.read(Path().glob("*.xz"))
    assert f"{expected.to_dict()['observed']['responses']:,} responses" in repr(profile)
    for same in (profile, pickle.loads(pickle.dumps(profile)), dnsgauge.read([profile])):
        result = pickle.loads(pickle.dumps(dnsgauge.analyze(same, "mldsa44")))
        assert (result.to_dict(), str(result)) == (expected.to_dict(), str(expected))
    assert "ü 1.pcap.xz" in str(expected)
    profile.save("a.profile")
    assert report("analyze", "a.profile", "--plan=mldsa44") == expected.to_dict()
    both = dnsgauge.analyze([profile, SMALL], "mldsa44").to_dict()
    assert both["forecasts"] == report("analyze", "a.profile", SMALL, "--plan=mldsa44")["forecasts"]
    with pytest.raises(dnsgauge.FileError, match="would destroy"):
        profile.save("ü 1.pcap.xz")


def test_a_frame_has_one_row_for_each_plan_and_keeps_unknown_apart_from_zero(dnsgauge):
    result = dnsgauge.analyze(SERVER_RUN, ["mldsa44", "mtl:mldsa44"])
    frame, plans = result.to_pandas(), result.to_dict()["forecasts"]
    assert list(frame.columns[:2]) == ["plan", "verdict"]
    assert list(frame["plan"]) == ["mldsa44", "mtl:mldsa44"]
    assert list(frame["upstream.tcp_fallbacks"]) == [
        it["upstream"]["tcp_fallbacks"] for it in plans
    ]
    assert plans[0]["latency_ms"]["mean"] is None and frame["latency_ms.mean"].isna().all()
    assert plans[0]["ladders"] is None and "ladders" not in frame
    assert list(result.to_pandas(today=True)["upstream.tcp_fallbacks"])[1:] == list(
        frame["upstream.tcp_fallbacks"]
    )
    assert f"mldsa44 {plans[0]['verdict']}, mtl:mldsa44 {plans[1]['verdict']}" in repr(result)
    with pytest.raises(dnsgauge.SettingError, match="no sweep"):
        result.sweep_to_pandas()


@pytest.mark.parametrize(
    ("call", "kind", "says"),
    [
        (lambda it: it.analyze("none.pcap"), "MissingFileError", "none.pcap: cannot be read"),
        (lambda it: it.exchanges("none.pcap"), "MissingFileError", "none.pcap: cannot be read"),
        (lambda it: it.zone_forecast("none.zone"), "MissingFileError", "none.zone: cannot be"),
        (lambda it: it.read(SMALL).save("no/a.profile"), "MissingFileError", "cannot be written"),
        (lambda it: it.analyze(EXAMPLE), "InputError", "example.zone: "),
        (lambda it: it.zone_forecast(DEMO), "InputError", "name a text file"),
        (lambda it: it.exchanges(SMALL), "InputError", "Profile"),
        (lambda it: it.exchanges(it.read(SMALL)), "InputError", "no single exchanges"),
        (lambda it: it.read(DEMO, port=54), "InputError", r"port 53 .*\(see the argument port\)"),
        (lambda it: it.analyze([]), "SettingError", "nothing to read"),
        (lambda it: it.exchanges([]), "SettingError", "nothing to read"),
        (lambda it: it.analyze(SMALL, "mldsa45"), "PlanError", "mldsa45"),
        (lambda it: it.analyze(SMALL, udp_limit=5), "SettingError", "^udp_limit: 5 is impossible"),
        (lambda it: it.analyze(SMALL, udp_limit=-1), "SettingError", "^udp_limit: -1 is out of"),
        (lambda it: it.analyze(SMALL, adoption=30), "SettingError", "^adoption: .* from 0 to 1"),
        (lambda it: it.analyze(SMALL, growth=float("nan")), "SettingError", "^growth: NaN"),
        (lambda it: it.analyze(SMALL, sweep="size"), "SettingError", "^sweep: .*, signature"),
        (lambda it: it.analyze(SMALL, set={"stale": 1}), "SettingError", "stale"),
        (lambda it: it.analyze(SMALL, port=0), "SettingError", "^port: 0"),
        (lambda it: it.read(SMALL, resolver_address="a"), "SettingError", "^resolver_address: "),
        (lambda it: it.analyze(it.read(SMALL), only="nl."), "SettingError", "read the capture"),
        (lambda it: it.zone_forecast(EXAMPLE, opt_out=True), "SettingError", "nsec3=True"),
        (lambda it: it.analyze(SMALL, growth="2"), "TypeError", "^growth: "),
        (lambda it: it.analyze(SMALL, growth=[1, 2]), "TypeError", "^growth: "),
        (lambda it: it.analyze(SMALL, adoption=False), "TypeError", "^adoption: "),
        (lambda it: it.analyze(SMALL.read_bytes()), "TypeError", "expected a path, not bytes"),
    ],
)
def test_a_mistake_raises_its_own_exception(dnsgauge, call, kind, says):
    with pytest.raises(Exception, match=says) as raised:
        call(dnsgauge)
    assert raised.type.__name__ == kind


def test_a_missing_file_is_also_pythons_own_error(dnsgauge):
    with pytest.raises(FileNotFoundError) as raised:
        dnsgauge.read("none.pcap")
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.errno, copy.filename, str(copy)) == (2, "none.pcap", str(raised.value))


def test_many_zones_are_those_of_the_command(dnsgauge, report):
    Path("zones").mkdir()
    shutil.copy(EXAMPLE, "zones")
    Path("zones/bad.zone").write_text("$ORIGIN bad.\n@ 60 SOA ns a 1 1 1 1 60\n@ A 192.0.2\n")
    with pytest.warns(dnsgauge.ForecastWarning, match="bad.zone"):
        result = dnsgauge.zone_forecast("zones", "mldsa44")
    assert result.to_dict() == report("zone", "forecast", "zones", "--plan=mldsa44", status=1)
    assert result.to_pandas()[["origin", "plan"]].values.tolist() == [["example.", "mldsa44"]]


def test_it_needs_no_other_package(python, run):
    script = """
        import sys
        sys.modules.update(pandas=None, pyarrow=None, numpy=None)
        import dnsgauge
        try:
            dnsgauge.analyze(sys.argv[1]).to_pandas()
        except ImportError as error:
            print("dnsgauge", dnsgauge.__version__, error)
    """
    version = run("dnsgauge", "--version").strip()
    assert python(script, SMALL) == f"{version} this needs pandas; run `pip install pandas`\n"


@pytest.mark.full
def test_the_stubs_describe_the_native_module(python):
    script = """
        import os, runpy
        os.environ["MYPYPATH"] = os.environ["PYTHONPATH"].split(":")[0]
        runpy.run_module("mypy.stubtest", run_name="__main__")
    """
    assert "Success" in python(script, "dnsgauge._native", "--mypy-config-file", ROOT / "mypy.ini")


@pytest.mark.full
def test_the_manual_and_the_example_run(python, tmp_path):
    shutil.copy(DEMO, tmp_path / "dns.pcap")
    shutil.copy(EXAMPLE, tmp_path)
    scripts = [it for it in blocks(ROOT / "docs/python.md") if it.language == "python"]
    printed = python("".join(it.text for it in scripts)).splitlines()
    shown = [line for it in scripts for line in it.output.splitlines()]
    assert shown and [it for it in shown if it not in printed] == []
    python((ROOT / "examples/size_sweep.py").read_text(), "sweep.svg")
    assert "critical from" in (tmp_path / "sweep.svg").read_text()


@pytest.mark.full
def test_a_notebook_shows_the_report_and_is_left_alone(dnsgauge, tmp_path):
    shutil.copy(SERVER_RUN, '"><i>.xz')
    shown = dnsgauge.analyze('"><i>.xz', ["mldsa44", "falcon512"])._repr_html_()
    page = tmp_path / "notebook.html"
    page.write_text(f'<!DOCTYPE html><meta charset="utf-8"><h1>Notebook</h1>{shown}')
    with chromium(tmp_path) as browser:
        browser.open(page, 1000)
        assert browser.evaluate("all('body *').map(it => it.tagName)") == ["H1", "IFRAME"]
        assert browser.evaluate("document.styleSheets.length") == 0
        browser.post("frame", id=0)
        assert '"><i>.xz' in browser.evaluate("document.body.innerText")
        # Only the report's script shows these buttons.
        assert browser.evaluate("all('.buttons:not([hidden])').length") > 0
        browser.evaluate("all('nav a').at(-1).click()")
        assert browser.evaluate("location.href").startswith("about:srcdoc#part-")
        assert browser.evaluate("window.origin") == "null"
        assert browser.complaints() == []


def test_statistics_are_forecast_only_with_the_server_that_they_were_read_with(dnsgauge, run):
    run("dnsgauge", "zone", "sign", EXAMPLE, "--plan=p256", "-o", "signed")
    Path("day.yaml").write_text(
        "service: ns1.example\nstart-period: 2026-09-15T00:00:00Z\nmetric: traffic-sizes\n"
        "udp-response-sizes: {48-63: 9000, 80-95: 2000, 160-175: 48000, 496-511: 8000}\n"
    )
    settings = {"zone": "signed", "server": "knot"}
    with warnings.catch_warnings(action="ignore", category=dnsgauge.ForecastWarning):
        profile = dnsgauge.read("day.yaml", **settings)
        direct = dnsgauge.analyze("day.yaml", "falcon512", **settings).to_dict()
        assert dnsgauge.analyze(profile, "falcon512", server="knot").to_dict() == direct
    with pytest.raises(dnsgauge.SettingError, match="the same ones"):
        dnsgauge.analyze(profile, server="bind")
    with pytest.raises(dnsgauge.SettingError, match="give it to analyze"):
        dnsgauge.read(DEMO, zone="signed")
