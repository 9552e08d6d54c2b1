"""`dnsgauge.exchanges` in DuckDB, Polars and pandas, against `dnsgauge export`."""

import struct
import subprocess
from pathlib import Path

import duckdb
import pytest
from matrices import full
from python_package import DEMO, write_repeated

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def with_duckdb(rows):
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        return connection.sql("SELECT count(name) FROM rows").fetchall()[0][0]


def with_polars(rows):
    import polars

    return len(polars.DataFrame(rows))


def with_pandas(rows):
    import pandas

    return len(pandas.DataFrame.from_arrow(rows))


def with_our_method(rows):
    return len(rows.to_pandas())


CONSUMERS = [with_duckdb, *map(full, [with_polars, with_pandas, with_our_method])]


@pytest.mark.parametrize(
    ("keywords", "flags"),
    [
        ({}, ""),
        (
            dict(
                plans=["current", "csk=ed25519"], udp_limit=512, client_addresses=True, only="tld"
            ),
            "--plan current --plan csk=ed25519 --udp-limit 512 --client-addresses --only tld",
        ),
    ],
)
def test_duckdb_finds_the_rows_of_the_export(dnsgauge, run, keywords, flags):
    run("dnsgauge", "export", DEMO, *flags.split(), "-o", "dns.parquet")
    rows = dnsgauge.exchanges(DEMO, **keywords)
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        ours, theirs = connection.sql("FROM rows"), connection.sql("FROM 'dns.parquet'")
        assert (rows.columns, ours.types) == (theirs.columns, theirs.types)
        connection.register("rows", rows)
        query = "SELECT * REPLACE (epoch_us(time) AS time) FROM {}"
        ours, theirs = [
            connection.sql(query.format(it)).fetchall() for it in ("rows", "'dns.parquet'")
        ]
    # It takes more than one batch.
    assert len(ours) > 8192 and ours == theirs


@pytest.mark.full
def test_polars_and_pandas_find_the_rows_of_the_export(dnsgauge, run):
    import pandas
    import polars
    import polars.testing

    run("dnsgauge", "export", DEMO, "--plan=mldsa44", "-o", "dns.parquet")
    rows = dnsgauge.exchanges([DEMO], plans=["mldsa44"])
    polars.testing.assert_frame_equal(polars.DataFrame(rows), polars.read_parquet("dns.parquet"))
    for frame in (pandas.DataFrame.from_arrow(rows), rows.to_pandas()):
        pandas.testing.assert_frame_equal(frame, pandas.read_parquet("dns.parquet"))


@pytest.mark.parametrize("count", CONSUMERS)
def test_a_fault_midway_is_not_the_end_of_the_stream(dnsgauge, count):
    capture = Path("dns.pcap")
    write_repeated(capture, 2)
    rows = dnsgauge.exchanges(capture, "mldsa44")
    assert count(rows) > 2 * 8192
    # Whole batches come before the place where it now ends.
    capture.write_bytes(capture.read_bytes()[:-100_000])
    with pytest.raises(Exception, match="changed since it was first read"):
        count(rows)
    capture.unlink()
    with pytest.raises(Exception, match="dns.pcap: cannot be read"):
        count(rows)


def test_the_stream_outlives_a_pipe_and_a_change_of_folder(dnsgauge, monkeypatch):
    Path("dns.zst").write_bytes(DEMO.read_bytes())
    with subprocess.Popen(["cat", DEMO], stdout=subprocess.PIPE) as cat:
        piped = dnsgauge.exchanges(f"/dev/fd/{cat.stdout.fileno()}", "mldsa44")
    rows = dnsgauge.exchanges("dns.zst", "mldsa44")
    monkeypatch.chdir("/")
    assert with_duckdb(piped) == with_duckdb(rows) > 8192


def test_the_warnings_of_the_export_are_issued(dnsgauge, run):
    write_repeated(Path("cut.pcap"), 1)
    with open("cut.pcap", "ab") as capture:
        capture.write(struct.pack("<4I", 0, 0, 100, 100))
    with pytest.warns(dnsgauge.ForecastWarning, match="cut.pcap") as issued:
        rows = dnsgauge.exchanges("cut.pcap", "mldsa44")
    assert [str(it.message) for it in issued] == rows.warnings
    run("dnsgauge", "export", Path("cut.pcap").resolve(), "-o", "a.csv", says=rows.warnings[0])


@pytest.mark.full
def test_rows_are_made_as_they_are_consumed(python, tmp_path):
    write_repeated(tmp_path / "dns.pcap", 20)
    script = """
        import os, dnsgauge, pyarrow
        from waiting import bytes_read, is_idle, threads, wait_until

        rows = dnsgauge.exchanges("dns.pcap", "mldsa44")
        reader, before = pyarrow.RecordBatchReader.from_stream(rows), bytes_read()
        reader.read_next_batch()
        wait_until(is_idle)
        print((bytes_read() - before) / os.path.getsize("dns.pcap"))
        reading = threads()
        del reader
        wait_until(lambda: threads() < reading)
        print((bytes_read() - before) / os.path.getsize("dns.pcap"))
    """
    shares = map(float, python(script).split())
    assert [0 < it < 0.5 for it in shares] == [True, True]
