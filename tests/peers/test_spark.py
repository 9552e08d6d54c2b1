"""The Spark job on a standalone master with two workers, and what is lost where one file ends."""

import os
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from daemons import BINARY, LAB_RUN, ROOT

TOOLS = Path(sys.executable).parent
ENVIRONMENT = os.environ | {
    "PATH": f"{TOOLS}:{os.environ['PATH']}",
    "PYSPARK_PYTHON": sys.executable,
    "SPARK_LOCAL_IP": "127.0.0.1",
    "SPARK_LOCAL_HOSTNAME": "localhost",
    "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
}


def kill(session):
    subprocess.run(["pkill", "-KILL", "--session", str(session)])


@contextmanager
def daemon(folder, name, ready, *arguments):
    """Yields the session of a part of Spark, and what followed `ready` in its log."""
    command = ["timeout", "400", "spark-class", f"org.apache.spark.deploy.{name}"]
    command += ["--host", "127.0.0.1", "--port", "0", "--webui-port", "0", *arguments]
    environment = ENVIRONMENT | {"SPARK_LOCAL_DIRS": str(folder)}
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, cwd=folder, env=environment, **options) as process:
        try:
            line = next(line for line in process.stderr if ready in line)
            threading.Thread(target=process.stderr.read, daemon=True).start()
            yield process.pid, line.split(ready)[1].strip()
        finally:
            kill(process.pid)


def split(run, tmp_path, *flags):
    (tmp_path / "parts").mkdir()
    (tmp_path / "whole").write_bytes(subprocess.check_output(["zstd", "-dc", LAB_RUN]))
    run("editcap", *flags, "whole", "parts/dns")
    return sorted((tmp_path / "parts").iterdir())


@pytest.mark.full
def test_a_cluster_gives_what_merge_gives_despite_a_killed_worker_and_bad_files(run, tmp_path):
    parts = split(run, tmp_path, "-c", 3500)
    parts[1] = parts[1].rename(f"{parts[1]} 50%+ü")
    parts[2].write_bytes(parts[2].read_bytes()[:-1001])
    for at, part in enumerate(parts):
        command = [BINARY, "analyze", part.name, "--save", tmp_path / str(at)]
        subprocess.run(command, cwd=part.parent, check=True, capture_output=True)
    run("dnsgauge", "merge", *range(len(parts)), "-o", "expected")
    (tmp_path / "parts" / "corrupt.pcap").write_bytes(bytes(range(256)))
    (tmp_path / "parts" / "empty.pcap").touch()

    # The fourth file to be read names its worker, and hangs until that is killed.
    os.mkfifo(tmp_path / "victim")
    (tmp_path / "program").write_text(f"""#!/bin/sh
        [ "$1" = analyze ] && for turn in 1 2 3 4; do
            mkdir {tmp_path}/turn$turn 2>/dev/null || continue
            [ $turn = 4 ] && ps -o sid= $$ > {tmp_path}/victim && exec tail -f /dev/null
            break
        done
        exec {BINARY} "$@"
    """)
    (tmp_path / "program").chmod(0o755)
    with ExitStack() as stack:
        _, master = stack.enter_context(daemon(tmp_path, "master.Master", "Spark master at"))
        workers = []
        for name in "ab":
            flags = ["--cores", "1", "--memory", "1g", "--work-dir", tmp_path / name, master]
            worker = daemon(tmp_path, "worker.Worker", "Successfully registered", *flags)
            workers.append(stack.enter_context(worker)[0])
        killed = []

        def kill_victim():
            session = int((tmp_path / "victim").read_text())
            killed.extend(it for it in workers if it == session)
            kill(killed[0])

        threading.Thread(target=kill_victim, daemon=True).start()
        submit = ["spark-submit", "--master", master, "--conf", "spark.ui.enabled=false"]
        job = [ROOT / "spark" / "dnsgauge_spark.py", (tmp_path / "parts").as_uri()]
        job += ["--dnsgauge=./program", "-o", "result"]
        options = {"capture_output": True, "text": True, "timeout": 300}
        done = subprocess.run(submit + job, cwd=tmp_path, env=ENVIRONMENT, **options)
    printed = done.stdout + done.stderr
    assert (done.returncode, len(killed)) == (1, 1), printed[-5000:]
    assert (tmp_path / "result").read_bytes() == (tmp_path / "expected").read_bytes()
    warnings = [it for it in printed.splitlines() if it.startswith("warning: file:")]
    expected = [("corrupt.pcap", "left out"), (parts[2].name, "cut short"), ("empty", "left out")]
    assert len(warnings) == len(expected), warnings
    assert all(
        all(word in it for word in words) for it, words in zip(warnings, expected, strict=True)
    )


@pytest.mark.parametrize(
    ("packets", "verifications"), [(3500, [1405, 762, 2145]), (700, [1493, 452, 2662])]
)
def test_reading_files_independently_loses_what_the_manual_says(
    run, report, tmp_path, packets, verifications
):
    split(run, tmp_path, "-c", packets)
    flags = ["--plan=mldsa44", "--resolver=unbound", "--set=rrset-cache-size=1g"]
    whole, rotated, apart = (
        report("analyze", *inputs, *flags)
        for inputs in (["whole"], ["parts"], ["parts", "--independent"])
    )
    assert rotated == whole and apart["observed"] == whole["observed"]
    for leg, split_exchanges in [("upstream", 0), ("client", 1)]:
        ours, truth = apart["forecasts"][0][leg], whole["forecasts"][0][leg]
        assert ours["exchanges"] == truth["exchanges"] + split_exchanges
        assert all(ours[key] == truth[key] for key in ("tcp_fallbacks", "response_bytes"))
    assert [apart["verifications"][key] for key in ("estimate", "low", "high")] == verifications
