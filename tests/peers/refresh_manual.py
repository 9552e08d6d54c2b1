"""Rewrites the outputs that the manual shows with what is printed now: refresh_manual.py [PAGE...].

A `text` block may show only a part of the output, so each run of its lines is replaced with the
most similar run of as many printed lines.
"""

import json
import subprocess
import sys
import tempfile
from difflib import SequenceMatcher
from pathlib import Path

from manual import blocks
from test_manual import FOLLOW, PAGES


def most_similar(shown: str, printed: list[str]) -> str:
    count = shown.count("\n")
    runs = ("".join(printed[at : at + count]) for at in range(len(printed) - count + 1))
    return max(runs, key=lambda it: SequenceMatcher(None, shown, it, autojunk=False).ratio())


def refresh(page: Path) -> None:
    scripts = [it for it in blocks(page) if it.language == "sh"]
    if not any(it.output for it in scripts):
        return
    with tempfile.TemporaryDirectory() as folder:
        outputs = json.loads(subprocess.check_output([*FOLLOW, page], cwd=folder))
    text = page.read_text()
    for script, output in zip(scripts, outputs, strict=True):
        printed = [f"{it.rstrip()}\n" for it in output.splitlines()]
        runs = [most_similar(it, printed) for it in script.output.split("...\n")]
        text = text.replace(
            f"```text\n{script.output}```", "```text\n" + "...\n".join(runs) + "```"
        )
    page.write_text(text)


if __name__ == "__main__":
    for page in [Path(it).resolve() for it in sys.argv[1:]] or PAGES:
        refresh(page)
