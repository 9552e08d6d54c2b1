"""Turns the many ways to give an argument in Python into the one that `_native` takes."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import TypeVar, Union

T = TypeVar("T")

Path = Union[str, "os.PathLike[str]"]
OneOrMore = Union[T, Iterable[T]]
Period = Union[timedelta, int, str]

_SWITCHES = {"independent", "client_addresses", "nsec3", "opt_out", "measure"}
_PATHS = {"algorithms", "config", "host", "zone"}
_PERIODS = {"resign_interval", "key_kept"}


def listed(value: object) -> list[object]:
    """The values of an argument that takes one or several."""
    # Text, bytes and open files can be iterated over too, but each of them is one value.
    is_one = isinstance(value, (str, bytes, os.PathLike)) or hasattr(value, "read")
    return list(value) if isinstance(value, Iterable) and not is_one else [value]


def path(value: object, name: str) -> str:
    """A path as text, with `~` for the home folder as in a shell."""
    if not isinstance(value, (str, os.PathLike)):
        raise TypeError(f"{name}: expected a path, not {type(value).__name__}")
    return os.path.expanduser(os.fsdecode(value))


def keywords(arguments: Mapping[str, object], without: str = "") -> dict[str, object]:
    """Those of a function's arguments that were given, except the one that names its inputs."""
    return {
        name: _plain(name, value)
        for name, value in arguments.items()
        if name != without and value is not None and not (name in _SWITCHES and value is False)
    }


def _plain(name: str, value: object) -> object:
    if isinstance(value, bool) and name not in _SWITCHES:
        raise TypeError(f"{name}: expected a value, not {value}")
    if name in _PERIODS:
        seconds = value.total_seconds() if isinstance(value, timedelta) else value
        return str(seconds).removesuffix(".0")
    if name == "link":
        return str(value)
    if isinstance(value, Mapping):
        return [f"{key}={_word(it)}" for key, it in value.items()]
    values = [path(it, name) if name in _PATHS else it for it in listed(value)]
    return values[0] if len(values) == 1 else values


def _word(value: object) -> str:
    """A value as a configuration file or a flag has it."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ",".join(map(str, listed(value)))
