"""Maps capture files to Profiles on a Spark cluster, and reduces them with `dnsgauge merge`.

spark-submit --master spark://HOST:7077 dnsgauge_spark.py 'hdfs:///dns/2026-12/*' -o month.profile

Exit status: 0 done, 1 done without some files, 2 nothing could be done.
"""

import argparse
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from py4j.protocol import Py4JError  # type: ignore[import-untyped]
from pyspark import SparkFiles, StorageLevel, TaskContext
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

# Spark holds each file in one array.
MAX_FILE_BYTES = 2**31 - 2**20
MERGED_AT_ONCE = 64


class Outcome(NamedTuple):
    profile: bytes | None
    fault: str


def to_profile(path: str, content: bytes, program: str, flags: list[str]) -> Outcome:
    """Runs on a worker. The file keeps its name, which the Profile's warnings give."""
    with tempfile.TemporaryDirectory() as folder:
        name = Path(unquote(path)).name
        Path(folder, name).write_bytes(content)
        command = [SparkFiles.get(program), "analyze", "--plan=current", "--save=-", *flags]
        done = subprocess.run([*command, "--", name], cwd=folder, capture_output=True)
    if done.returncode < 0:
        # That may say nothing about the file, so Spark tries once more.
        task, fault = TaskContext.get(), f"dnsgauge was killed by signal {-done.returncode}"
        if task and task.attemptNumber() == 0:
            raise RuntimeError(f"{fault} on {path}")
        return Outcome(None, fault)
    lines = done.stderr.decode(errors="replace").splitlines()
    faults = [line.split(f"{name}: ", 1)[-1] for line in lines if f": {name}: " in line]
    if done.returncode:
        return Outcome(None, "; ".join(faults or lines))
    return Outcome(done.stdout, "; ".join(faults))


def merge(program: str, profiles: Iterable[bytes], output: Path) -> bool:
    """Merges in order, as full tables make the result depend on it. False if there are none."""
    remaining = iter(profiles)
    with tempfile.TemporaryDirectory() as folder:
        total = Path(folder, "total")
        while batch := list(itertools.islice(remaining, MERGED_AT_ONCE)):
            paths = [Path(folder, str(number)) for number in range(len(batch))]
            for path, profile in zip(paths, batch, strict=True):
                path.write_bytes(profile)
            inputs = [total, *paths] if total.exists() else paths
            subprocess.run([program, "merge", *inputs, "-o", total], check=True)
        if total.exists():
            subprocess.run([program, "merge", total, "-o", output], check=True)
        return total.exists()


def run(spark: SparkSession, arguments: argparse.Namespace, flags: list[str]) -> int:
    program = Path(arguments.dnsgauge)
    spark.sparkContext.addFile(str(program))
    # Each file is a task of its own, so a lost worker costs only the files that it had.
    spark.conf.set("spark.sql.files.maxPartitionBytes", 1)
    reader = spark.read.format("binaryFile").option("recursiveFileLookup", True)
    files = reader.load(arguments.inputs)
    rows = files.where(files.length <= MAX_FILE_BYTES).select("path", "content").rdd
    outcomes = rows.map(
        lambda row: (unquote(row.path), to_profile(row.path, row.content, program.name, flags))
    ).persist(StorageLevel.DISK_ONLY)
    # A path may start with one slash or with three.
    missing = {unquote(path).replace(":///", ":/") for path in files.inputFiles()}
    faults: list[str] = []

    def profiles() -> Iterator[bytes]:
        seen: set[str] = set()
        in_order: Iterator[tuple[str, Outcome]] = outcomes.sortByKey().toLocalIterator()
        for path, (profile, fault) in in_order:
            if path in seen:
                continue
            seen.add(path)
            missing.discard(path.replace(":///", ":/"))
            if fault:
                faults.append(f"{path}: {'' if profile else 'left out, as '}{fault}")
            if profile:
                yield profile

    has_any = merge(str(program), profiles(), arguments.output)
    faults += [f"{path}: left out, as it is empty or over 2 GiB" for path in sorted(missing)]
    for fault in faults:
        print("warning:", ascii(fault)[1:-1], file=sys.stderr)
    if not has_any:
        print("error: no file gave a Profile; check the paths and the flags", file=sys.stderr)
    return int(bool(faults)) if has_any else 2


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("inputs", nargs="+", metavar="PATH", help="files, folders or globs")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a file on the driver")
    parser.add_argument(
        "--dnsgauge", default="dnsgauge", help="the program, which workers are sent"
    )
    passed_on = ["port", "resolver-address", "only"]
    for flag in passed_on:
        parser.add_argument(f"--{flag}", action="append", default=[], help="as for `analyze`")
    arguments = parser.parse_args()
    flags = [
        f"--{flag}={it}" for flag in passed_on for it in vars(arguments)[flag.replace("-", "_")]
    ]
    if not (program := shutil.which(arguments.dnsgauge)):
        parser.error(f"{arguments.dnsgauge} is not found; install it, or name it with --dnsgauge")
    if not os.access(arguments.output.absolute().parent, os.W_OK):
        parser.error(f"{arguments.output} cannot be written; check its folder")
    arguments.dnsgauge = os.path.abspath(program)
    spark = SparkSession.builder.appName("dnsgauge").getOrCreate()
    try:
        return run(spark, arguments, flags)
    except (Py4JError, PySparkException, subprocess.CalledProcessError) as error:
        print("error:", error, file=sys.stderr)
        return 2
    finally:
        spark.stop()


if __name__ == "__main__":
    sys.exit(main())
