"""Forecasts what a change of DNSSEC algorithm does to a DNS service.

    import dnsgauge

    result = dnsgauge.analyze("dns.pcap", plans=["mldsa44", "falcon512"])
    print(result)          # the report; in a notebook, just `result`
    result.to_pandas()     # one row for each plan
    result.to_dict()       # the JSON of `dnsgauge analyze`

`read` keeps traffic as a Profile for many forecasts, `exchanges` streams one row for each exchange,
and `zone_forecast` forecasts from a zone file. To try it without a capture, use `read_demo()` in
place of the file.

Each keyword argument is a flag of the `dnsgauge` command, with `_` for `-`. Where a flag can be
repeated, its keyword takes one value or a list. All calls let go of the GIL and stop at Ctrl-C.
"""

from ._errors import (
    Error,
    FileError,
    ForecastWarning,
    InputError,
    MissingFileError,
    PlanError,
    SettingError,
)
from ._exchanges import Exchanges, exchanges
from ._native import VERSION as _VERSION
from ._reports import Analysis, NameCheck, Report, ZoneForecast
from ._traffic import Profile, analyze, read, read_demo
from ._zones import check, zone_forecast

__version__: str = _VERSION

__all__ = [
    "Analysis",
    "Error",
    "Exchanges",
    "FileError",
    "ForecastWarning",
    "InputError",
    "MissingFileError",
    "NameCheck",
    "PlanError",
    "Profile",
    "Report",
    "SettingError",
    "ZoneForecast",
    "analyze",
    "check",
    "exchanges",
    "read",
    "read_demo",
    "zone_forecast",
]

# Tracebacks then show `dnsgauge.PlanError`, which is the name to catch it by.
for _kind in (Error, FileError, InputError, MissingFileError, PlanError, SettingError):
    _kind.__module__ = __name__
