"""The part that is written in Rust, in crates/python."""

from collections.abc import Sequence
from typing import TypedDict, final, type_check_only

__all__ = [
    "VERSION",
    "Exchanges",
    "Profile",
    "analyze",
    "check",
    "exchanges",
    "read",
    "read_demo",
    "zone_forecast",
]

VERSION: str

@type_check_only
class Rendered(TypedDict):
    json: str
    csv: str
    html: str
    summary: str
    details: str
    warnings: list[str]

@final
class Profile:
    def __new__(cls, stored: bytes, names: Sequence[str]) -> Profile: ...
    @property
    def names(self) -> list[str]: ...
    @property
    def observed(self) -> tuple[int, int, int]: ...
    def to_bytes(self) -> bytes: ...
    def save(self, path: str) -> None: ...

@final
class Exchanges:
    @property
    def columns(self) -> list[str]: ...
    @property
    def warnings(self) -> list[str]: ...
    def stream(self) -> object: ...

def read(inputs: Sequence[Profile | str], keywords: dict[str, object]) -> Profile: ...
def read_demo(keywords: dict[str, object]) -> Profile: ...
def analyze(inputs: Sequence[Profile | str], keywords: dict[str, object]) -> Rendered: ...
def exchanges(paths: Sequence[str], keywords: dict[str, object]) -> Exchanges: ...
def check(names: Sequence[object], keywords: dict[str, object]) -> Rendered: ...
def zone_forecast(files: Sequence[str], keywords: dict[str, object]) -> Rendered: ...
