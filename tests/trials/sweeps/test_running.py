import csv
import functools
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from mjkin.errors import TrialError
from mjkin.scene.specs import CameraSpec, CtrlMode
from mjkin.spatial import pose
from mjkin.trials import load_sweep, sweep
from tests.processes.waiting import has_ended, until

FATES = ["ok", "raise", "ok", "hang", "ok", "crash", "ok", "exit", "ok"]
SLOW_TO_COMPILE = """
import time
from numba.extending import overload
from mjkin.kernel import kernel

def two():
    return 2

@overload(two)
def compile_two():
    time.sleep(1.6)
    return lambda: 2

@kernel
def doubled(x):
    return two() * x
"""
STATUSES = ["ok", "raised", "ok", "timeout", "ok", "crashed", "ok", "raised", "ok"]


def fated_trial():
    calls = []

    def trial(fate):
        calls.append(fate)
        if fate == "raise":
            raise ValueError("no cube")
        if fate == "hang":
            sum(range(10**15))  # holds the GIL and ignores signals, like a stuck solver
        if fate == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if fate == "exit":
            sys.exit(3)
        return {"draw": np.random.rand(), "calls": len(calls)}

    return trial


def run_fates(out, **options):
    return sweep(fated_trial(), [{"fate": fate} for fate in FATES], out, timeout=1.0, **options)


def squaring_trial(calls):
    def trial(x):
        with calls.open("a") as file:
            file.write(f"{x}\n")
        return {"square": x * x}

    return trial


@pytest.fixture(scope="module")
def local_rows(tmp_path_factory):
    return run_fates(tmp_path_factory.mktemp("sweep"), workers=1)


@pytest.fixture(scope="module")
def dask_client(tmp_path_factory):
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "allowed_failures": 0},
            local_directory=str(tmp_path_factory.mktemp("dask")),
        ) as cluster,
        Client(cluster) as client,
    ):
        processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
        sockets = [each for process in processes for each in process.net_connections()]
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
        yield client


def test_a_trial_that_raises_hangs_or_crashes_fails_alone(local_rows):
    assert [row["trial_status"] for row in local_rows] == STATUSES
    assert local_rows[0]["trial_error"] == ""
    assert local_rows[1]["trial_error"] == "ValueError: no cube"
    assert "after 1 s" in local_rows[3]["trial_error"]
    assert "signal 9" in local_rows[5]["trial_error"]


def test_trials_share_no_closure_and_repeats_draw_differently(local_rows):
    assert [row["calls"] for row in local_rows[::2]] == [1] * 5
    assert len({row["draw"] for row in local_rows[::2]}) == 5


def test_results_are_the_same_on_three_workers(local_rows, tmp_path):
    before = set(psutil.Process().children())
    assert run_fates(tmp_path, workers=3) == local_rows
    assert set(psutil.Process().children()) <= before


def test_results_are_the_same_on_a_process_pool(local_rows, tmp_path):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert run_fates(tmp_path, executor=pool) == local_rows


def test_results_are_the_same_on_dask(local_rows, dask_client, tmp_path):
    assert run_fates(tmp_path, executor=dask_client.get_executor()) == local_rows


def test_a_trial_that_takes_down_a_dask_worker_fails_alone(dask_client, tmp_path):
    def trial(x):
        if x == 1:
            os.kill(os.getppid(), signal.SIGKILL)  # the cluster's worker, as if out of memory
            time.sleep(60)
        return {"square": x * x}

    rows = sweep(trial, [{"x": x} for x in range(6)], tmp_path, executor=dask_client)
    assert [row.get("square") for row in rows] == [0, None, 4, 9, 16, 25]
    assert rows[1]["trial_status"] == "crashed"


def test_an_executor_that_has_stopped_fails_no_trial(tmp_path):
    with ThreadPoolExecutor(1) as pool:
        pass
    with pytest.raises(TrialError, match="Finished trials are kept"):
        sweep(lambda x: {}, [{"x": 1}], tmp_path, executor=pool)
    assert load_sweep(tmp_path) == []


def test_a_function_that_workers_cannot_load_fails_no_trial(tmp_path):
    class NeedsMissingModule:
        def __call__(self):
            return {}

        def __reduce__(self):
            return __import__, ("module_on_the_laptop_only",)

    with pytest.raises(TrialError, match="module_on_the_laptop_only"):
        sweep(NeedsMissingModule(), [{}], tmp_path)
    assert load_sweep(tmp_path) == []


def test_a_changed_list_reuses_results_by_their_parameters(tmp_path, caplog):
    calls, out = tmp_path / "calls", tmp_path / "out"
    sweep(squaring_trial(calls), [{"x": x} for x in (1, 2, 3)], out, workers=1)
    with (out / "results.jsonl").open("a") as file:
        file.write('{"key": "cut sho')
    rows = sweep(squaring_trial(calls), [{"x": x} for x in (4, np.int64(3), 1, 1)], out, workers=1)
    assert [row["square"] for row in rows] == [16, 9, 1, 1]
    assert calls.read_text().split() == ["1", "2", "3", "4", "1"]
    assert load_sweep(out) == rows
    assert "damaged" not in caplog.text


def test_failures_are_kept_until_asked_to_retry(tmp_path, caplog):
    file = tmp_path / "input"
    run = functools.partial(sweep, lambda: {"text": file.read_text()}, [{}], tmp_path / "out")
    assert run()[0]["trial_status"] == "raised"
    assert "1 of 1 trials failed" in caplog.text and "Traceback" in caplog.text
    file.write_text("here")
    assert run()[0]["trial_status"] == "raised"
    assert run(retry_failed=True)[0]["text"] == "here"


def test_resuming_with_another_function_warns(tmp_path, caplog):
    def scaled(gain):
        return lambda x: {"y": gain * x}

    sweep(scaled(2), [{"x": 1}], tmp_path)
    sweep(scaled(2), [{"x": 1}], tmp_path)
    assert "changed" not in caplog.text
    for other in scaled(3), lambda x: {"y": x + 1}, functools.partial(lambda x, k: {}, k=1):
        caplog.clear()
        sweep(other, [{"x": 1}], tmp_path)
        assert "trial function has changed" in caplog.text


UNGUARDED_SCRIPT = """
import functools, os
from pathlib import Path
from mjkin.trials import sweep
import neighbour

@functools.cache
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

@functools.singledispatch
def number(value):
    return 0

number.register(int, lambda value: value)

class Scale:
    @functools.cached_property
    def gain(self):
        return self.read()

    @functools.lru_cache(maxsize=2)
    def read(self):
        return neighbour.GAIN

def trial(x):
    with open("calls", "a") as file:
        file.write(f"{x} {os.getpid()}\\n")
    if x == 2 and not Path("go").exists():
        sum(range(10**15))  # holds the GIL
    return {"y": Scale().gain * fibonacci(2) * number(x)}

print([row["y"] for row in sweep(trial, [{"x": x} for x in range(4)], "out", workers=1)])
"""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_script_leaves_no_worker_and_resumes(tmp_path, stop):
    (tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    (tmp_path / "neighbour.py").write_text("GAIN = 10")
    calls, out = tmp_path / "calls", tmp_path / "out"
    calls.touch()
    command = [sys.executable, "script.py"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as script:
        try:
            until(
                lambda: calls.read_text().count("\n") == 3 and len(load_sweep(out)) == 2, pause=0.02
            )
            with pytest.raises(TrialError, match="Another sweep is writing"):
                sweep(lambda: {}, [{}], out)
        finally:
            os.killpg(script.pid, stop)
    until(lambda: has_ended(int(calls.read_text().split()[-1])), pause=0.02)

    (tmp_path / "go").touch()
    resumed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert resumed.stdout == "[0, 10, 20, 30]\n"
    assert "4/4" in resumed.stderr and "changed" not in resumed.stderr
    assert calls.read_text().split()[::2] == ["0", "1", "2", "2", "3"]


POOL_SCRIPT = """
import concurrent.futures, os, mjkin

def trial():
    print(os.getpid(), os.getppid(), flush=True)
    sum(range(10**15))

mjkin.sweep(trial, [{}], "out", executor=concurrent.futures.ProcessPoolExecutor(1))
"""


def test_a_killed_script_leaves_no_trial_running_in_its_process_pool(tmp_path):
    command = [sys.executable, "-c", POOL_SCRIPT]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as script:
        trial, pool_worker = map(int, script.stdout.readline().split())
        script.kill()
    try:
        until(lambda: has_ended(trial), pause=0.02)
    finally:
        os.kill(pool_worker, signal.SIGKILL)


def test_values_survive_the_disk_and_bad_results_fail_their_trial(tmp_path):
    matrix = np.array([[0.1 + 0.2, np.nan], [-np.inf, 5e-324]])
    where = pose((1, 2, 3), (1, 2, 3, 4))
    results = [
        {"m": matrix, "n": np.arange(2, dtype="i2"), "where": where, "by": {1: None, "$a": 2**70}},
        {"case": 7, "mode": "x", "trial_status": "mine"},
        {"lock": range},
        None,
    ]
    camera = CameraSpec(name="top", pos=(0, 0, 1), fovy=45)
    params = [{"case": i, "mode": CtrlMode.TORQUE, "camera": camera} for i in range(4)]
    rows = sweep(lambda case, mode, camera: results[case], params, tmp_path, workers=1)
    assert rows[0]["mode"] is CtrlMode.TORQUE
    for first, second, third, fourth in rows, load_sweep(tmp_path):
        assert first["m"].tobytes() == matrix.tobytes() and first["m"].shape == (2, 2)
        assert first["n"].dtype == "i2" and first["where"] == where
        assert first["by"] == {1: None, "$a": 2**70}
        assert (second["case"], second["result_case"]) == (1, 7)
        assert (second["trial_status"], second["result_trial_status"]) == ("ok", "mine")
        assert "'lock' holds a type" in third["trial_error"]
        assert "must return a dict" in fourth["trial_error"]
    for line in (tmp_path / "results.jsonl").read_text().splitlines():
        json.loads(line, parse_constant=pytest.fail)


def test_a_generator_may_reuse_its_array(tmp_path):
    def params():
        gains = np.zeros(2)
        for gains[0] in (1, 2, 3):
            yield {"gains": gains, "nested": {"gains": [gains]}}

    rows = sweep(lambda gains, nested: {"seen": gains[0]}, params(), tmp_path, workers=1)
    for number, row in enumerate(rows, start=1):
        assert row["seen"] == row["gains"][0] == row["nested"]["gains"][0][0] == number


def test_compiling_on_a_cold_cache_does_not_count_toward_the_timeout(tmp_path, monkeypatch):
    (tmp_path / "slow_to_compile.py").write_text(SLOW_TO_COMPILE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "0")

    class Kernels:  # imported when the trial is loaded
        def __reduce__(self):
            return __import__, ("slow_to_compile",)

    kernels = Kernels()

    def trial(wait):
        result = kernels.doubled(2.0)
        time.sleep(wait)
        return {"result": result}

    rows = sweep(trial, [{"wait": 0}, {"wait": 60}], tmp_path / "out", workers=2, timeout=1.5)
    assert [(row["trial_status"], row.get("result")) for row in rows] == [
        ("ok", 4),
        ("timeout", None),
    ]
    assert len(list((tmp_path / "cache").rglob("doubled-*"))) == 1


@pytest.mark.parametrize("out", [None, 3, ["out"]])
def test_the_folder_must_be_a_path(out):
    with pytest.raises(TrialError, match="must be a file name"):
        sweep(lambda: {}, [{}], out)
    with pytest.raises(TrialError, match="must be a file name"):
        load_sweep(out)


def test_text_stays_text_in_the_table(tmp_path):
    misread = ["=1+1", "+1", "-x", "@a", " =1", "\t1", "007", "1e5", "3/4", "MAR1", "TRUE", "'q"]
    plain = ["cube", 'a,"b"\nc', "größe", "2 arms", "marker"]
    params = [{"text": text} for text in misread + plain]
    sweep(lambda text: {"=name": -1 / 3, "pos": (1, 2)}, params, tmp_path, workers=1)
    with (tmp_path / "results.csv").open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["text"] for row in rows] == [f"'{text}" for text in misread] + plain
    assert float(rows[0]["'=name"]) == -1 / 3
    assert (rows[0]["pos[0]"], rows[0]["pos[1]"]) == ("1", "2")


@pytest.mark.parametrize(
    ("params", "options", "message"),
    [
        ({"x": [1, 2]}, {}, "one dict per trial"),
        ([1], {}, r"params\[0\] must be a dict"),
        ([{"x": 1}, {"y": 1}], {}, r"params\[1\] does not fit"),
        ([{"x": lambda: 1}], {}, "make it inside the trial function"),
        ([{"trial_status": 1}], {}, "Rename"),
        ([{"x": 1}], {"workers": 0}, "workers must be a positive"),
        ([{"x": 1}], {"workers": 1.5}, "whole number"),
        ([{"x": 1}], {"timeout": -1}, "timeout must be a positive"),
        ([{"x": 1}], {"executor": "dask"}, "executor must be"),
        ([{"x": 1}], {"executor": ThreadPoolExecutor(1), "workers": 1}, "not both"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_written(tmp_path, params, options, message):
    with pytest.raises(TrialError, match=message):
        sweep(lambda x: {}, params, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_function_that_cannot_travel_is_refused(tmp_path):
    lock = threading.Lock()
    with pytest.raises(TrialError, match="cannot be sent to another process"):
        sweep(lambda: {"locked": lock.locked()}, [{}], tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("results.csv", "mine", "would replace it"),
        ("results.jsonl", '{"mine": 1}\nmore', "not written by mjkin.sweep"),
        ("results.jsonl", '{"format": "mjkin-sweep", "version": 2}\n', "Upgrade mjkin"),
    ],
)
def test_other_files_are_left_alone(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(TrialError, match=message):
        sweep(lambda: {}, [{}], tmp_path)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {name: content}
