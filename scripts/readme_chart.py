#!/usr/bin/env python3
"""Writes docs/fallbacks.svg: the first chart in the report of the README's first example."""

import re
import subprocess
import tempfile
from pathlib import Path

from common import DNSGAUGE, ROOT

MARGIN = 28


def main() -> None:
    command = re.findall(r"(?m)^dnsgauge (analyze --demo.*)", (ROOT / "README.md").read_text())[0]
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.html")
        subprocess.run([DNSGAUGE, *command.split(), "--html", report], check=True)
        figure = re.findall(r"(?s)<figure>.*?</figure>", report.read_text())[0]
    title = re.findall(r"<figcaption>(.*?)<", figure)[0]
    chart, width, height = re.findall(r'(?s)(<svg width="(\d+)" height="(\d+)".*</svg>)', figure)[0]
    # The report has the title and the legend in HTML.
    legend = "".join(
        f'<tspan dx="14" fill="{colour}">■</tspan> {label}'
        for colour, label in re.findall(r'background:(#\w+)"></i>(.*?)<', figure)
    )
    height = int(height) + MARGIN + 6
    (ROOT / "docs" / "fallbacks.svg").write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        ' font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="#fff"/>\n'
        f'<text x="8" y="18"><tspan font-weight="bold">{title}</tspan>{legend}</text>\n'
        f'<g transform="translate(0 {MARGIN})">{chart}</g></svg>\n'
    )


if __name__ == "__main__":
    main()
