"""One row for each exchange, as an Arrow stream."""

from __future__ import annotations

import os
from ipaddress import IPv4Address, IPv6Address
from typing import TYPE_CHECKING

from . import _native
from ._arguments import OneOrMore, Path, Period, keywords, listed, path
from ._errors import InputError, warn
from ._frames import optional
from ._traffic import Profile

if TYPE_CHECKING:
    from pandas import DataFrame


class Exchanges:
    """The rows of `dnsgauge export`, for any library that takes an Arrow stream.

        polars.DataFrame(rows)
        duckdb.sql("SELECT server, count(*) FROM rows GROUP BY server")
        pyarrow.RecordBatchReader.from_stream(rows)

    It holds no rows. Each use reads the captures again, in bounded memory. If they have changed or
    cannot be read by then, that library raises an exception.
    """

    def __init__(self, native: _native.Exchanges) -> None:
        self._native = native

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return self._native.columns

    @property
    def warnings(self) -> list[str]:
        """The caveats about the rows."""
        return self._native.warnings

    def to_pandas(self) -> DataFrame:
        """All rows in memory. This needs pandas and PyArrow."""
        optional("pandas")
        try:
            table = optional("pyarrow").table(self)
        except OSError as error:
            raise InputError(str(error).removeprefix("Io error: ")) from None
        rows: DataFrame = table.to_pandas()
        return rows

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """A new stream of all rows. As Arrow's interface allows, a requested schema is ignored."""
        return self._native.stream()

    def __repr__(self) -> str:
        return f"<dnsgauge.Exchanges: an Arrow stream of {', '.join(self.columns)}>"


def exchanges(
    inputs: OneOrMore[Path],
    plans: OneOrMore[str] | None = None,
    *,
    client_addresses: bool = False,
    only: OneOrMore[str] | None = None,
    udp_limit: int | None = None,
    zone_size: int | None = None,
    resign_interval: Period | None = None,
    resolver: str | None = None,
    server: str | None = None,
    algorithms: OneOrMore[Path] | None = None,
    port: OneOrMore[int] | None = None,
    resolver_address: OneOrMore[str | IPv4Address | IPv6Address] | None = None,
) -> Exchanges:
    """One row for each exchange, with its size today and under each plan, like `dnsgauge export`.

    This reads the captures once, to learn how each server truncates, and raises and warns as
    `analyze` does. The rows are made later, as they are consumed.

    Args:
        inputs: Captures, or folders of them. A Profile holds no single exchanges.
        plans: The plans to add columns for.
        client_addresses: Add a column with each client's address, and keep reverse names whole.

    The other arguments are those of `analyze`.
    """
    settings = keywords(locals(), without="inputs")
    rows = Exchanges(_native.exchanges(list(map(_capture, listed(inputs))), settings))
    warn(rows.warnings)
    return rows


def _capture(value: object) -> str:
    if isinstance(value, Profile):
        raise InputError("a Profile holds no single exchanges; give the captures that it is of")
    name = path(value, "inputs")
    # The file is opened again later, when the working folder may be another.
    return name if name in ("-", "") else os.path.join(os.getcwd(), name)
