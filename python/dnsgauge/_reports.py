"""Results. They hold what the command would write, and compute nothing."""

from __future__ import annotations

import html
import io
import json
from typing import TYPE_CHECKING, Any

from ._errors import SettingError
from ._frames import frame, optional

if TYPE_CHECKING:
    from pandas import DataFrame

    from ._native import Rendered

# Without `allow-same-origin`, the report's script cannot reach the notebook.
_FRAME = (
    '<iframe title="dnsgauge report" sandbox="allow-scripts allow-downloads" srcdoc="{}" '
    'style="width: 100%; height: 42rem; border: 1px solid #d0d7de; resize: vertical"></iframe>'
)


class Report:
    """A result. `print` shows its summary, and a notebook shows all of it with charts."""

    def __init__(self, rendered: Rendered) -> None:
        self._rendered = rendered

    @property
    def warnings(self) -> list[str]:
        """The caveats about its figures. Show these wherever the figures are shown."""
        return list(self._rendered["warnings"])

    def to_dict(self) -> dict[str, Any]:
        """Every figure, as the command gives it with `--format json`. Unknown is `None`."""
        figures: dict[str, Any] = json.loads(self.to_json())
        return figures

    def to_json(self) -> str:
        """What the command prints with `--format json`."""
        return self._rendered["json"]

    def to_csv(self) -> str:
        """What the command prints with `--format csv`."""
        return self._rendered["csv"]

    def to_html(self) -> str:
        """The self-contained page that the command writes with `--html`. Save it as UTF-8."""
        return self._rendered["html"]

    def to_text(self, *, details: bool = False) -> str:
        """The summary as plain text, or with `details` every table."""
        return self._rendered["details" if details else "summary"]

    def to_pandas(self) -> DataFrame:
        """One row for each plan, or each zone and plan. The columns are the JSON's keys."""
        return frame(self._plans(), first=["origin", "file", "plan", "verdict"])

    def _plans(self) -> list[dict[str, Any]]:
        figures = self.to_dict()
        return [
            {key: zone[key] for key in ("origin", "file") if key in zone} | plan
            for zone in figures.get("zones", [figures])
            for plan in zone["forecasts"]
        ]

    def __str__(self) -> str:
        return self.to_text().rstrip("\n")

    def __repr__(self) -> str:
        figures = self.to_dict()
        words = ", ".join(f"{it['plan']} {it['verdict']}" for it in figures.get("forecasts", []))
        if "zones" in figures:
            words = f"{len(figures['zones'])} zone{'s' * (len(figures['zones']) != 1)}"
        count = len(self.warnings)
        caveats = f"; {count} warning{'s' * (count > 1)}" if count else ""
        return f"<dnsgauge.{type(self).__name__}: {words}{caveats}>"

    def _repr_html_(self) -> str:
        # A link within the report would otherwise be resolved against the notebook's address.
        page = self.to_html().replace("<head>", '<head><base href="about:srcdoc">', 1)
        return _FRAME.format(html.escape(page))


class Analysis(Report):
    """Today's traffic and what each plan would make of it, from `analyze`."""

    def to_pandas(self, *, today: bool = False) -> DataFrame:
        """One row for each plan, after one for the captured traffic if `today` is set.

        The columns are the JSON's keys, such as `verdict`, `failures.share` and
        `upstream.tcp_fallbacks`. An unknown figure is missing, and never zero.
        """
        figures = self.to_dict()
        rows = [figures["today"], *figures["forecasts"]] if today else figures["forecasts"]
        return frame(rows, first=["plan", "verdict"])

    def sweep_to_pandas(self) -> DataFrame:
        """One row for each point of the sweep: its `value`, and the columns of `to_pandas`."""
        sweep = self.to_dict()["sweep"]
        if sweep is None:
            raise SettingError('this analysis has no sweep; ask for one, as in sweep="signature"')
        return frame(sweep["points"], first=["value", "stage", "plan", "verdict"])


class ZoneForecast(Report):
    """One zone or many, and what each plan would make of them, from `zone_forecast`."""


class NameCheck(Report):
    """Zones as their servers answer today and under each plan, from `check`."""

    @property
    def warnings(self) -> list[str]:
        """The caveats about its figures, and why each name that failed could not be checked."""
        failures = [f"{it['name']!r}: {it['message']}" for it in self.to_dict()["failures"]]
        return super().warnings + failures

    def to_pandas(self) -> DataFrame:
        """One row for each zone and plan, with the columns of the command's CSV."""
        table: DataFrame = optional("pandas").read_csv(io.StringIO(self.to_csv()))
        return table
