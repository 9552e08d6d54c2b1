"""What goes wrong, and what makes a forecast less certain."""

from __future__ import annotations

import warnings
from collections.abc import Iterable


class Error(Exception):
    """The base of all our exceptions. The message names the input, the cause and the remedy."""


class SettingError(Error, ValueError):
    """An argument has an impossible value, or does not suit the input."""


class PlanError(SettingError):
    """A plan cannot be parsed, or does not suit this forecast."""


class InputError(Error):
    """A capture, a Profile, a zone file or a configuration cannot be used."""


class FileError(Error, OSError):
    """A file cannot be read or written. It has `errno` and `filename` if the system refused."""

    def __init__(self, message: str, errno: int | None = None, filename: str | None = None) -> None:
        super().__init__(message)
        self.errno, self.filename = errno, filename

    def __str__(self) -> str:
        return str(self.args[0])

    def __reduce__(self) -> tuple[type[FileError], tuple[str, int | None, str | None]]:
        return type(self), (str(self), self.errno, self.filename)


class MissingFileError(FileError, FileNotFoundError):
    """A file or its folder does not exist."""


class ForecastWarning(UserWarning):
    """A caveat about the figures, in the words that the command prints on standard error."""


def warn(messages: Iterable[str]) -> None:
    """Issues each as coming from the line that called our caller."""
    for message in messages:
        warnings.warn(message, ForecastWarning, stacklevel=3)
