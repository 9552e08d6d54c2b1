"""The README's examples, as a new user would type them."""

import os
import re
import shutil
import subprocess

from daemons import BINARY, DEMO, EXAMPLE, ROOT

FIRST, OUTPUT, JOBS = re.findall(r"(?s)```\w+\n(.*?)```", (ROOT / "README.md").read_text())


def shell(script, folder):
    script = re.sub(r"(?m)^(cargo|tcpdump) .*", "", script)
    environment = os.environ | {"PATH": f"{BINARY.parent}:{os.environ['PATH']}"}
    options = {"cwd": folder, "env": environment, "text": True, "timeout": 300}
    return subprocess.check_output(["sh", "-ec", script], **options)


def test_its_output_is_real(tmp_path):
    assert OUTPUT in shell(FIRST, tmp_path)


def test_the_five_jobs_work(tmp_path):
    shutil.copy(DEMO, tmp_path / "dns.pcap")
    shutil.copy(EXAMPLE, tmp_path)
    assert re.search(r"(?m)^mldsa44 +insecure", shell(JOBS, tmp_path))
    assert all((tmp_path / it).stat().st_size for it in ("report.html", "example.signed"))
