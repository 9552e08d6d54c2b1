"""The Python module beside Ctrl-C, other threads and other processes."""

import os

import pytest
from daemons import ROOT
from python_package import DEMO, write_repeated


@pytest.mark.parametrize(
    "call",
    [
        "read('pipe')",
        "analyze('pipe')",
        "analyze(sys.argv[1], algorithms='pipe')",
        "exchanges('pipe')",
        "zone_forecast('pipe')",
    ],
)
def test_other_threads_run_and_ctrl_c_ends_a_call_that_is_blocked(python, tmp_path, call):
    os.mkfifo(tmp_path / "pipe")
    # Opening the pipe returns once the call has opened it too, and going on takes the GIL.
    script = f"""
        import os, signal, sys, threading, dnsgauge

        def interrupt():
            os.open("pipe", os.O_WRONLY)
            os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=interrupt, daemon=True).start()
        try:
            dnsgauge.{call}
        except KeyboardInterrupt:
            print(dnsgauge.read(sys.argv[1]))
    """
    assert "responses" in python(script, ROOT / "tests/data/small.profile")


def test_an_interrupted_forecast_does_not_go_on_unseen(python):
    # It compares CPU time, which does not depend on the machine's load.
    script = """
        import signal, time, dnsgauge
        from waiting import threads, wait_until

        profile, start = dnsgauge.read_demo(), time.process_time()
        dnsgauge.analyze(profile, ["mldsa44"])
        one_plan = time.process_time() - start

        signal.signal(signal.SIGPROF, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_PROF, 2 * one_plan)
        try:
            dnsgauge.analyze(profile, ["mldsa44"] * 100)
        except KeyboardInterrupt:
            start, cores = time.process_time(), threads()
            wait_until(lambda: threads() == 1)
            print((time.process_time() - start) / one_plan / cores)
    """
    assert float(python(script)) < 2


@pytest.mark.full
@pytest.mark.parametrize(
    "consume",
    [
        "duckdb.sql('SELECT count(name) FROM rows').fetchall()",
        "polars.DataFrame(rows)",
        "pyarrow.table(rows)",
        "rows.to_pandas()",
    ],
)
def test_ctrl_c_ends_a_stream_and_is_not_swallowed(python, tmp_path, consume):
    write_repeated(tmp_path / "dns.pcap", 10)
    modules = consume.split(".")[0].replace("rows", "pandas, pyarrow")
    script = f"""
        import os, signal, sys, time, dnsgauge, {modules}
        from waiting import bytes_read

        # Whatever the consumer imports on first use must not be what is interrupted.
        rows = dnsgauge.exchanges(sys.argv[1], "rsa2048")
        {consume}

        start = time.process_time()
        rows = dnsgauge.exchanges("dns.pcap")
        one_pass = time.process_time() - start

        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGPROF, signal.default_int_handler)
        before = bytes_read()
        signal.setitimer(signal.ITIMER_PROF, one_pass / 4)
        try:
            try:
                {consume}
            except Exception as error:
                print(error)
            else:
                print("finished")
        except KeyboardInterrupt:
            print("interrupted" if bytes_read() - before < os.path.getsize("dns.pcap") else "late")
    """
    # DuckDB may see the signal first, and then raises its own error, "Query interrupted".
    assert python(script, DEMO).splitlines()[-1] in ("interrupted", "Query interrupted")


def test_threads_and_forked_processes_can_share_a_profile(python):
    script = """
        import concurrent.futures as futures, multiprocessing, sys, dnsgauge

        profile, plans = dnsgauge.read(sys.argv[1]), [["rsa2048", "ed25519"], ["falcon512", "sk"]]
        expected = [dnsgauge.analyze(profile, it).to_json() for it in plans]
        forked = futures.ProcessPoolExecutor(2, multiprocessing.get_context("fork"))
        for pool in forked, futures.ThreadPoolExecutor(2):
            results = pool.map(dnsgauge.analyze, [profile] * 2, plans)
            print([it.to_json() for it in results] == expected)
    """
    assert python(script, DEMO).split() == ["True", "True"]
