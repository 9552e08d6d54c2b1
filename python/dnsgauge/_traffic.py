"""Reading traffic, and forecasting from it."""

from __future__ import annotations

from collections.abc import Mapping
from ipaddress import IPv4Address, IPv6Address
from typing import Literal

from . import _native
from ._arguments import OneOrMore, Path, Period, keywords, listed, path
from ._errors import warn
from ._reports import Analysis


class Profile:
    """All that forecasts need from traffic, in bounded space and without client addresses.

    `read` makes one, and `analyze` takes it in place of the captures. It never changes, so threads
    can share it. Unless it is of statistics, it can be saved, pickled and added to others.
    """

    def __init__(self, native: _native.Profile) -> None:
        self._native = native

    def save(self, file: Path) -> None:
        """Writes it whole or not at all, for `read`, `analyze` and the command to open.

        It never replaces a capture or a private key.
        """
        self._native.save(path(file, "file"))

    def __repr__(self) -> str:
        queries, responses, _ = self._native.observed
        return f"<dnsgauge.Profile: {queries:,} queries, {responses:,} responses>"

    def __getstate__(self) -> tuple[bytes, list[str]]:
        return self._native.to_bytes(), self._native.names

    def __setstate__(self, state: tuple[bytes, list[str]]) -> None:
        self._native = _native.Profile(*state)


def read(
    inputs: OneOrMore[Path | Profile],
    *,
    only: OneOrMore[str] | None = None,
    port: OneOrMore[int] | None = None,
    resolver_address: OneOrMore[str | IPv4Address | IPv6Address] | None = None,
    independent: bool = False,
    zone: OneOrMore[Path] | None = None,
    origin: str | None = None,
    server: str | None = None,
) -> Profile:
    """Reads traffic once, into a Profile that `analyze` can forecast from many times.

    The inputs and the arguments are those of `analyze`. These are fixed when a capture is
    read, except that `only` can still name `root` and `tld` later. The Profile keeps any warnings
    about damaged input, and each forecast gives them. `zone`, `origin` and `server` are only for
    statistics, whose answers are inferred from them. Give `analyze` the same `server`.
    """
    settings = keywords(locals(), without="inputs")
    return Profile(_native.read(_sources(inputs), settings))


def read_demo(*, only: OneOrMore[str] | None = None) -> Profile:
    """Reads the built-in capture of lab traffic, which `dnsgauge analyze --demo` uses."""
    return Profile(_native.read_demo(keywords(locals())))


def analyze(
    inputs: OneOrMore[Path | Profile],
    plans: OneOrMore[str] | None = None,
    *,
    only: OneOrMore[str] | None = None,
    adoption: float | None = None,
    order: Literal["uniform", "popular"] | None = None,
    sweep: Literal["signature", "adoption", "growth"] | None = None,
    sweep_points: int | None = None,
    growth: float | None = None,
    udp_limit: int | None = None,
    tcp_first: Literal["keys", "signed"] | None = None,
    connections: Literal["persistent", "encrypted"] | None = None,
    zone_size: int | None = None,
    resign_interval: Period | None = None,
    resolver: str | None = None,
    server: str | None = None,
    config: OneOrMore[Path] | None = None,
    set: Mapping[str, str | int | bool] | OneOrMore[str] | None = None,
    host: Path | None = None,
    cores: float | None = None,
    link: str | float | None = None,
    threshold: Mapping[str, str | tuple[float, float]] | OneOrMore[str] | None = None,
    algorithms: OneOrMore[Path] | None = None,
    port: OneOrMore[int] | None = None,
    resolver_address: OneOrMore[str | IPv4Address | IPv6Address] | None = None,
    independent: bool = False,
    sample_rate: int | None = None,
    zone: OneOrMore[Path] | None = None,
    origin: str | None = None,
) -> Analysis:
    """Forecasts what each plan would do to this traffic, as `dnsgauge analyze` does.

    Args:
        inputs: Captures (pcap, pcapng, dnstap or C-DNS, plain or compressed), folders of them,
            Profiles (saved or from `read`), or statistics with `zone`. Several are read as one.
        plans: Such as `"mldsa44"`, `"ksk=mldsa44,zsk=ecdsap256"` or `"mtl:mldsa44"`. The default
            is a few usual ones.
        only: The zones that change: `"root"`, `"tld"`, or a zone with its final dot.
        adoption: The share of the signed zones below the TLDs that change, from 0 to 1.
        order: Which of them change first.
        sweep: Also forecast one plan at many values of this, and find where its verdict turns.
        sweep_points: Give that sweep so many evenly spaced points, from 2 to 200.
        growth: A multiple of the captured traffic.
        udp_limit: The largest response over UDP, in bytes.
        tcp_first: The queries for which resolvers skip the try over UDP.
        connections: Keep TCP connections open, or also use TLS for every query.
        zone_size: For an `mtl:` plan, the signed RRsets of each zone.
        resign_interval: For an `mtl:` plan, how often zones are re-signed, as in `"12h"`.
        resolver: Its software, as in `"unbound"` or `"bind:9.20"`. Otherwise it is recognised.
        server: The same for an authoritative server: `"nsd"`, `"knot"`, `"bind"` or `"pdns"`.
        config: The software's configuration files, for their limits.
        set: Limits by the software's own names, as in `{"outgoing-num-tcp": 100}`.
        host: The machine whose costs are used: a name from `dnsgauge hosts`, a file, or `"here"`.
        cores: How many cores it has.
        link: The bandwidth in each direction, as in `"1Gbit/s"`.
        threshold: The thresholds of caution and critical, as in `{"fallbacks": (0.05, 0.25)}`.
        algorithms: TOML files with further algorithms for plans to name.
        port: The ports that carry DNS, in place of 53.
        resolver_address: The addresses of the resolver whose traffic this is.
        independent: Treat each file as a separate capture, and add up their rates.
        sample_rate: The capture holds one packet in so many.
        zone: The files of the signed zones behind RSSAC002 statistics or an authoritative capture.
        origin: The name of that zone, if its file has relative names before any `$ORIGIN`.

    Raises:
        SettingError: An argument or a plan is impossible.
        FileError: A file cannot be read.
        InputError: Its content cannot be used.

    Each caveat about the figures is issued as a `ForecastWarning`, and kept in the result.
    """
    settings = keywords(locals(), without="inputs")
    result = Analysis(_native.analyze(_sources(inputs), settings))
    warn(result.warnings)
    return result


def _sources(inputs: object) -> list[_native.Profile | str]:
    return [it._native if isinstance(it, Profile) else path(it, "inputs") for it in listed(inputs)]
