"""The build backend (PEP 517): maturin's, with the `dnsgauge` command added to each wheel.

maturin packs a module or a program, but not both. The command has to be the program itself and not
a Python entry point, because the lab runs its own executable again and commands handle signals.

`pip install --config-settings profile=NAME` chooses another Cargo profile than `release`.
"""

from __future__ import annotations

import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

import maturin

# maturin would warn that it is not the backend that pyproject.toml names.
os.environ.setdefault("MATURIN_NO_MISSING_BUILD_BACKEND_WARNING", "1")

build_sdist = maturin.build_sdist
prepare_metadata_for_build_wheel = maturin.prepare_metadata_for_build_wheel
prepare_metadata_for_build_editable = maturin.prepare_metadata_for_build_editable


def build_wheel(
    wheel_directory: str,
    config_settings: Mapping[str, str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    return _build(maturin.build_wheel, wheel_directory, config_settings or {})


def build_editable(
    wheel_directory: str,
    config_settings: Mapping[str, str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    return _build(maturin.build_editable, wheel_directory, config_settings or {})


def _build(with_module: Callable[..., str], folder: str, settings: Mapping[str, str]) -> str:
    flags = ["--locked", "--profile", settings.get("profile", "release")]
    command = _build_command(flags)
    with tempfile.TemporaryDirectory() as work:
        name = with_module(work, {"maturin.build-args": flags + _platform_flags()})
        _run_wheel("unpack", "--dest", work, str(Path(work, name)))
        release = "-".join(name.split("-")[:2])
        scripts = Path(work, release, f"{release}.data", "scripts")
        scripts.mkdir(parents=True)
        copy = shutil.copy(command, scripts)
        if shutil.which("strip"):
            subprocess.run(["strip", copy], check=True)
        _run_wheel("pack", "--dest-dir", folder, str(Path(work, release)))
    return name


def _build_command(flags: list[str]) -> str:
    """Builds the program, and returns its path."""
    if not shutil.which("cargo"):
        sys.exit("Building dnsgauge takes Rust and a C compiler; see https://rustup.rs")
    # With both packages named, the libraries get the module's features too, and are compiled once.
    packages = ["--package=dnsgauge", "--package=dnsgauge-python", "--bin=dnsgauge"]
    cargo = ["cargo", "build", *packages, *flags, "--message-format=json-render-diagnostics"]
    messages = map(json.loads, subprocess.check_output(cargo).splitlines())
    return str(next(it["executable"] for it in messages if it.get("executable")))


def _platform_flags() -> list[str]:
    """maturin cannot see what the command needs, so the wheel asks for this machine's glibc."""
    library, version = platform.libc_ver()
    if library != "glibc":
        return []
    major, minor = version.split(".")[:2]
    return ["--auditwheel", "skip", "--compatibility", f"manylinux_{major}_{minor}"]


def _run_wheel(*arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "wheel", *arguments], check=True)
