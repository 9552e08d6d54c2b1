"""What the scripts that measure dnsgauge share."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
CORPUS = ROOT / os.environ.get("DNSGAUGE_CORPUS", "../shared/corpus")
DNSGAUGE = Path(os.environ.get("DNSGAUGE", ROOT / "target" / "release" / "dnsgauge")).absolute()


def report(*arguments: str | Path, capture: bytes | None = None) -> dict[str, Any]:
    """Runs the release build and returns its JSON."""
    command = [DNSGAUGE, *arguments, "--format", "json"]
    done = subprocess.run(command, input=capture, capture_output=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr.decode(errors="replace"))
    return dict(json.loads(done.stdout))


class Checks:
    """Prints each result, and remembers whether any missed its target."""

    def __init__(self) -> None:
        self.count = 0
        self.failed = 0

    def add(self, passed: bool, text: str) -> None:
        self.count += 1
        self.failed += not passed
        print("ok  " if passed else "MISS", text, flush=True)

    def status(self) -> int:
        """The exit status. Having checked nothing is a failure too."""
        print(f"{self.count - self.failed} of {self.count} targets met")
        return int(self.failed > 0 or self.count == 0)
