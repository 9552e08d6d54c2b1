"""The README and the manual: their commands work as written, and their links lead somewhere."""

import json
import re
import sys
from pathlib import Path

import pytest
from daemons import ROOT
from labs import outcomes
from manual import blocks
from matrices import full

HERE = Path(__file__).parent
FOLLOW = ["unshare", "--map-root-user", "--net", sys.executable, "-B", HERE / "manual.py"]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
# These commands measure for some seconds, however fast the machine is.
MEASURES = "dnsgauge (bench|lab run|zone signing-time)|--host here"
# How many of a page's `dig` commands must get an authenticated answer.
AUTHENTICATED = {"lab.md": 2, "out-of-band.md": 1, "sk.md": 2}


def pages_with_commands():
    for page in PAGES:
        script = "".join(it.text for it in blocks(page) if it.language == "sh")
        is_slow = re.search(MEASURES, script) and page.name != "README.md"
        if script:
            yield (full if is_slow else pytest.param)(str(page.relative_to(ROOT)))


@pytest.mark.parametrize("name", list(pages_with_commands()))
def test_the_commands_of_a_page_work_and_print_what_it_shows(run, name):
    page = ROOT / name
    printed = json.loads(run(*FOLLOW, page))
    scripts = [it for it in blocks(page) if it.language == "sh"]
    for script, text in zip(scripts, printed, strict=True):
        lines = [it.rstrip() for it in text.splitlines()]
        missing = [it for it in script.output.splitlines() if it not in [*lines, "...", ""]]
        assert not missing, text
    answers = outcomes("".join(printed))
    assert answers.count(("NOERROR", True)) >= AUTHENTICATED.get(page.name, 0), answers


@pytest.mark.parametrize(
    "command", ["dnsgauge hosts --stale | cat", "dnsgauge serve example.zone --stale", "make stale"]
)
def test_a_stale_command_fails(run, tmp_path, command):
    (tmp_path / "page.md").write_text(f"```sh\ndnsgauge hosts\n{command}\n```\n")
    run(*FOLLOW, "page.md", status=1, says="stale")


@pytest.mark.parametrize("software", ["unbound", "named", "knot"])
def test_each_server_sends_all_its_dnstap(lab, software):
    exchanges = json.loads(lab(f"{sys.executable} -B {HERE / 'dnstap_senders.py'} {software}"))
    # A resolver may also ask for the root's servers.
    assert 5 <= exchanges["upstream"] <= 7
    assert exchanges.get("client") == (None if software == "knot" else 5)


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", it.lower()).replace(" ", "-") for it in headings}


def test_links_lead_to_a_file_and_a_heading():
    links = [(it, link) for it in PAGES for link in re.findall(r"\]\((?!http)([^)]+)\)", prose(it))]
    broken = []
    for page, link in links:
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{page.name}: {link}")
    assert links
    assert not broken
