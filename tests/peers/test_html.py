"""The HTML reports in Chromium: on a phone, on a desktop and on paper."""

import time
from xml.etree import ElementTree

import pytest
from browser import chromium
from daemons import EXAMPLE, LAB_RUN, ROOT

pytestmark = pytest.mark.full

PHONE, DESKTOP = 390, 1280
# The width of A4 between the page's margins.
PAPER = 680
SERVER_RUN = ROOT / "tests/data/runs/servers/nsd-p256/capture.pcap.xz"
REPORTS = {
    "analyze": ["analyze", "--demo", "--plan=mayo2", "--plan=ecdsap256+mldsa44"],
    "long plans": ["analyze", "--demo", "--plan=ksk=mldsa44,zsk=ecdsap256", "--plan=oob:uov1s"],
    "server": ["analyze", SERVER_RUN, "--plan=falcon512", "--udp-limit=4096"],
    "zone": ["zone", "forecast", EXAMPLE],
    "predict": ["model", "predict", "--model=hageman-ams"],
}
SIZES = "(//figure[figcaption='Size of complete answers'])[1]"


@pytest.fixture
def browser(tmp_path):
    with chromium(tmp_path) as browser:
        yield browser
        assert browser.complaints() == []


def beyond(selector, width):
    """An expression for the text of the matching elements that reach over the right edge."""
    is_beyond = f"it => it.getBoundingClientRect().right > {width} + 1"
    return f"all('{selector}').filter({is_beyond}).map(it => it.textContent)"


def saved(browser, figure, file):
    browser.click(f"{figure}//button[.='Save as SVG']")
    deadline = time.monotonic() + 30
    while not (file.exists() and file.stat().st_size):
        assert time.monotonic() < deadline, f"{file.name} was not saved"
        browser.evaluate("new Promise(requestAnimationFrame)")
    return ElementTree.parse(file).getroot()


@pytest.mark.parametrize("name", REPORTS)
def test_no_summary_is_out_of_sight(run, browser, tmp_path, name):
    run("dnsgauge", *REPORTS[name], "--html", "page.html")
    for width in (PHONE, DESKTOP):
        browser.open(tmp_path / "page.html", width)
        assert browser.evaluate("document.documentElement.scrollWidth") <= width
        assert browser.evaluate("all('#part-1 td b').length") >= 3
        assert browser.evaluate(beyond("#part-1 td, td b, svg", width)) == []
        assert browser.evaluate("performance.getEntriesByType('resource').length") == 0

    browser.open(tmp_path / "page.html", PAPER, "print")
    assert browser.evaluate(beyond("td, svg", PAPER)) == []
    (tmp_path / "page.pdf").write_bytes(browser.pdf())
    text = run("pdftotext", "page.pdf", "-")
    assert "Validated by" in text and "Save as SVG" not in text


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_the_chosen_plans_are_shown_and_saved(run, browser, tmp_path, width):
    run("dnsgauge", "analyze", SERVER_RUN, "--plan=falcon512", "--plan=mldsa44", "--html=page.html")
    browser.open(tmp_path / "page.html", width)

    def is_drawn(plan):
        lines = f"all('g[data-series=\"{plan}\"] polyline')"
        return set(browser.evaluate(f"{lines}.map(it => it.getClientRects().length > 0)"))

    assert is_drawn("falcon512") == {True}
    browser.click(f"{SIZES}//button[.='Show none']")
    for plan in ("today", "mldsa44"):
        browser.click(f"{SIZES}//label[.='{plan}']")
    assert [is_drawn(it) for it in ("today", "mldsa44", "falcon512")] == [{True}, {True}, {False}]

    svg = saved(browser, SIZES, tmp_path / "size-of-complete-answers.svg")
    assert svg.tag == "{http://www.w3.org/2000/svg}svg"
    assert {it.get("data-series") for it in svg.iter()} == {None, "today", "mldsa44"}
    texts = {it.strip() for it in svg.itertext()}
    assert {"Size of complete answers", "today", "mldsa44"} <= texts and "falcon512" not in texts

    browser.click(f"{SIZES}//button[.='Show all']")
    assert is_drawn("falcon512") == {True}


def test_a_users_text_stays_text(run, browser, tmp_path):
    name = "</script><img src=x>\"'&amp;"
    run("dnsgauge", "model", "fit", LAB_RUN, "--window=2", "--save", "model")
    lines = (tmp_path / "model").read_text().splitlines()
    at = next(at for at, line in enumerate(lines) if line.startswith("name = "))
    lines[at] = f"name = '''{name}'''"
    (tmp_path / "model").write_text("\n".join(lines))
    run("dnsgauge", "model", "predict", "--model", "model", "--html", "page.html")
    browser.open(tmp_path / "page.html", PHONE)
    assert name in browser.evaluate("document.body.innerText")
    assert browser.evaluate("[all('img').length, all('script').length]") == [0, 1]
