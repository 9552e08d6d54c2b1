"""Forecasting from a zone."""

from __future__ import annotations

from typing import Literal

from . import _native
from ._arguments import OneOrMore, Path, Period, keywords, path
from ._errors import warn
from ._reports import ZoneForecast


def zone_forecast(
    file: Path,
    plans: OneOrMore[str] | None = None,
    *,
    origin: str | None = None,
    rollover_from: str | None = None,
    nsec3: bool = False,
    opt_out: bool = False,
    salt: bytes | None = None,
    iterations: int | None = None,
    udp_limit: int | None = None,
    server: str | None = None,
    host: Path | None = None,
    signer: Literal["bind", "knot", "opendnssec", "dnsgauge"] | None = None,
    cores: float | None = None,
    measure: bool = False,
    resolvers: int | None = None,
    key_kept: Period | None = None,
    algorithms: OneOrMore[Path] | None = None,
) -> ZoneForecast:
    """Forecasts a zone's size, answers and signing time, as `dnsgauge zone forecast` does.

    Args:
        file: A zone file or a saved zone transfer, plain or compressed.
        plans: Such as `"mldsa44"`. `"current"` is the zone with its own keys.
        origin: The zone's name, if the file has relative names before any `$ORIGIN`.
        rollover_from: The plan that an algorithm rollover starts from. It is the flag `--from`.
        nsec3: Use NSEC3 in place of NSEC.
        opt_out: Leave delegations without a DS out of the NSEC3 chain.
        salt: The NSEC3 salt.
        iterations: Extra NSEC3 iterations.
        udp_limit: The largest response over UDP. The default is 1232 bytes.
        server: The authoritative server: `"nsd"`, `"knot"`, `"bind"` or `"pdns"`.
        host: The machine whose costs are used: a name from `dnsgauge hosts`, a file, or `"here"`.
        signer: The program that signs.
        cores: How many cores sign.
        measure: Also sign the zone in memory on all cores, and time that.
        resolvers: For an `oob:` plan, how many validating resolvers ask for the zone.
        key_kept: For an `oob:` plan, how long each keeps a key, as in `"30d"`.
        algorithms: TOML files with further algorithms for plans to name.

    It raises and warns as `analyze` does.
    """
    settings = keywords(locals(), without="file")
    result = ZoneForecast(_native.zone_forecast(path(file, "file"), settings))
    warn(result.warnings)
    return result
