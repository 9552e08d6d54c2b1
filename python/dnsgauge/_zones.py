"""Forecasting from zone files, and from the names of zones."""

from __future__ import annotations

from datetime import timedelta
from ipaddress import IPv4Address, IPv6Address
from typing import Literal

from . import _native
from ._arguments import OneOrMore, Path, Period, keywords, listed, path
from ._errors import InputError, warn
from ._reports import NameCheck, ZoneForecast


def zone_forecast(
    files: OneOrMore[Path],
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
        files: Zone files or saved transfers, plain or compressed, or folders of them. One file
            gives `forecasts`. Several or a folder give `zones`, and a warning for each that
            cannot be read.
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
    settings = keywords(locals(), without="files")
    result = ZoneForecast(
        _native.zone_forecast([path(it, "files") for it in listed(files)], settings)
    )
    unreadable = [it["error"] for it in result.to_dict().get("unreadable", [])]
    warn(
        result.warnings
        + [it for it in unreadable if not any(it in said for said in result.warnings)]
    )
    return result


def check(
    names: OneOrMore[str],
    plans: OneOrMore[str] | None = None,
    *,
    via: str | IPv4Address | IPv6Address | None = None,
    server: str | None = None,
    timeout: timedelta | float | None = None,
    algorithms: OneOrMore[Path] | None = None,
) -> NameCheck:
    """Forecasts zones by their names, as `dnsgauge check` does. Only this uses the network.

    Args:
        names: Zones, or names or URLs in them.
        via: The resolver that finds each zone, as in `"192.0.2.53"`. The default is the system's.
        timeout: How long each try waits for its response. A number is in seconds.

    The other arguments are those of `analyze`. A name that cannot be checked gives a warning, and
    is among the result's `failures`. If no name can be checked, it raises `InputError`.
    """
    settings = keywords(locals(), without="names")
    if via is not None:
        settings["via"] = str(via)
    if isinstance(timeout, timedelta):
        settings["timeout"] = timeout.total_seconds()
    result = NameCheck(_native.check(listed(names), settings))
    if not result.to_dict()["zones"]:
        raise InputError("; ".join(result.warnings))
    warn(result.warnings)
    return result
