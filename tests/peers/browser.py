"""Drives Chromium through ChromeDriver, by the few WebDriver commands that the tests need."""

import base64
import json
import os
import shutil
import subprocess
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from daemons import free_port

FLAGS = [
    *["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--no-proxy-server"],
    *["--disable-background-networking", "--disable-component-update", "--disable-sync"],
    "--host-resolver-rules=MAP * ~NOTFOUND",
    # Chromium does not start as root with its sandbox.
    *["--no-sandbox"] * (os.geteuid() == 0),
]


def call(method: str, url: str, body: dict[str, Any] | None = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(urllib.request.Request(url, data, method=method), timeout=120) as response:
        return json.load(response)["value"]


class Browser:
    def __init__(self, session: str) -> None:
        self.session = session

    def post(self, path: str, **body: Any) -> Any:
        return call("POST", f"{self.session}/{path}", body)

    def devtools(self, command: str, **parameters: Any) -> Any:
        return self.post("goog/cdp/execute", cmd=command, params=parameters)

    def open(self, page: Path, width: int, media: str = "screen") -> None:
        screen = {"width": width, "height": 844, "deviceScaleFactor": 1, "mobile": False}
        self.devtools("Emulation.setDeviceMetricsOverride", **screen)
        self.devtools("Emulation.setScrollbarsHidden", hidden=True)
        self.devtools("Emulation.setEmulatedMedia", media=media)
        self.post("url", url=page.as_uri())

    def evaluate(self, expression: str) -> Any:
        """`all(selector)` gives the matching elements as an array."""
        script = f"const all = it => [...document.querySelectorAll(it)]; return {expression};"
        return self.post("execute/sync", script=script, args=[])

    def click(self, xpath: str) -> None:
        [element] = self.post("element", using="xpath", value=xpath).values()
        self.post(f"element/{element}/click")

    def complaints(self) -> list[str]:
        """Errors of scripts, and whatever the page's policy blocked."""
        return [entry["message"] for entry in self.post("se/log", type="browser")]

    def pdf(self) -> bytes:
        return base64.b64decode(self.devtools("Page.printToPDF", paperWidth=8.27)["data"])


@contextmanager
def chromium(downloads: Path) -> Iterator[Browser]:
    port = free_port()
    command = ["timeout", "300", "chromedriver", f"--port={port}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as driver:
        try:
            assert driver.stdout and any("successfully" in line for line in driver.stdout)
            preferences = {"download.default_directory": str(downloads)}
            options = {"binary": shutil.which("chromium"), "args": FLAGS, "prefs": preferences}
            wanted = {"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "WARNING"}}
            url = f"http://127.0.0.1:{port}/session"
            session = call("POST", url, {"capabilities": {"alwaysMatch": wanted}})["sessionId"]
            try:
                yield Browser(f"{url}/{session}")
            finally:
                call("DELETE", f"{url}/{session}")
        finally:
            driver.terminate()
