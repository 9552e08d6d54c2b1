"""Data frames. pandas is optional, so it is imported only when one is asked for."""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame


def optional(name: str) -> ModuleType:
    """Imports a package that installing dnsgauge does not bring."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        raise ModuleNotFoundError(
            f"this needs {name}; run `pip install {name}`", name=name
        ) from None


def frame(records: list[dict[str, Any]], first: list[str]) -> DataFrame:
    """One row for each JSON object, whose nested keys are joined with dots."""
    table: DataFrame = optional("pandas").json_normalize(records)
    # An object that is null in some rows would get an empty column beside those of its keys.
    objects = {
        name.rsplit(".", depth)[0] for name in table for depth in range(1, name.count(".") + 1)
    }
    others = [name for name in table if name not in objects and name not in first]
    return table[[name for name in first if name in table] + others]
