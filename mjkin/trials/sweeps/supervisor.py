"""Runs each trial in a child process, which can crash or be killed without harming the executor.

Executors cannot stop a task that hangs, and most fail every other task when one kills its worker.
So what an executor runs is `run_job`, which only waits for the child.
"""

import math
import multiprocessing
import os
import pickle
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cloudpickle

from mjkin.errors import MjkinError, TrialError
from mjkin.processes import ChildProcess, Reply
from mjkin.trials.sweeps import values, worker

_IDLE_SECONDS = 10.0  # on another machine, nothing else says that the sweep is over
_LOAD_SECONDS = 600.0
_EXIT_SECONDS = 2.0
_POLL_SECONDS = 0.05
# The cores are shared out by trial, so a thread pool in each would only contend.
_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
}
_SCRIPT_ADVICE = "Move that object from the script to a module, or into the trial function."
_ENVIRONMENT_ADVICE = (
    "Every worker needs the same Python, and the modules that the function imports."
)

cloudpickle.register_pickle_by_value(worker)


@dataclass(frozen=True)
class Job:
    """One trial, with all that a fresh interpreter on another machine needs to run it."""

    sweep_id: str
    function: bytes
    param: bytes
    seed: int
    timeout: float | None
    folder: str
    import_path: tuple[str, ...]


class _WorkerProcess:
    """A child with a `Worker` in it. It serves one sweep, so it never holds outdated modules."""

    def __init__(self, job: Job) -> None:
        self.sweep_id = job.sweep_id
        self.idle_timer: threading.Timer | None = None
        self.child = ChildProcess(
            "Its process",
            TrialError,
            _ENVIRONMENT | dict(os.environ),
            import_path=job.import_path,
            capture_output=False,
            exit_timeout=_EXIT_SECONDS,
            watchdog=True,
        )
        self._key: int | None = None

    def load(self, job: Job) -> None:
        if self._key is None:
            self._key = self.child.create(worker.Worker, timeout=_LOAD_SECONDS)
        self.child.call(self._key, "load", job.function, job.param, job.folder).result(
            _LOAD_SECONDS
        )

    def run(self, job: Job) -> dict[str, Any]:
        assert self._key is not None
        clock = _TrialClock()
        try:
            reply = self.child.call(self._key, "run", job.seed, on_progress=clock.set_paused)
            outcome = clock.wait_for(reply, job.timeout or math.inf)
        except TimeoutError:
            self.child.kill()
            error = f"It was still running after {job.timeout:g} s."
            outcome = {"status": "timeout", "error": error}
        except TrialError as ending:
            self.child.kill()
            outcome = {"status": "crashed", "error": str(ending)}
        return outcome | {"seconds": round(clock.seconds(), 3)}


class _TrialClock:
    """The wall time of a trial. It is paused while the worker compiles kernels."""

    def __init__(self) -> None:
        # One tuple, since another thread replaces it: seconds so far, and since when it runs.
        self._state: tuple[float, float | None] = 0.0, time.monotonic()

    def seconds(self) -> float:
        counted, running_since = self._state
        return counted if running_since is None else counted + time.monotonic() - running_since

    def set_paused(self, paused: bool) -> None:
        self._state = self.seconds(), None if paused else time.monotonic()

    def wait_for(self, reply: Reply, timeout: float) -> Any:
        while True:
            try:
                return reply.result(_POLL_SECONDS)
            except TimeoutError:
                if self.seconds() >= timeout:
                    raise
            if _is_orphan():
                raise TrialError("The program that ran the sweep has ended.")


def _is_orphan() -> bool:
    """Whether this is a worker of a process pool whose owner was killed, which it would outlive."""
    owner = multiprocessing.parent_process()
    if owner is None or owner.pid is None:
        return False
    try:
        os.kill(owner.pid, 0)
    except ProcessLookupError:
        return True
    return not owner.is_alive()  # not enough alone: a forked sibling keeps its pipe open


class _WorkerPool:
    """The worker processes that this process has started, kept from one trial to the next."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[_WorkerProcess] = []
        self._busy: set[_WorkerProcess] = set()
        self._ended_sweeps: set[str] = set()

    def acquire(self, job: Job) -> _WorkerProcess:
        with self._lock:
            if job.sweep_id in self._ended_sweeps:
                raise TrialError("The sweep has ended.")
            process = self._pop_idle(job.sweep_id) or _WorkerProcess(job)
            self._busy.add(process)
            return process

    def release(self, process: _WorkerProcess) -> None:
        with self._lock:
            self._busy.discard(process)
            if process.child.running and process.sweep_id not in self._ended_sweeps:
                self._idle.append(process)
                process.idle_timer = threading.Timer(_IDLE_SECONDS, self._stop_if_idle, [process])
                process.idle_timer.daemon = True
                process.idle_timer.start()
                return
        process.child.kill()

    def end_sweep(self, sweep_id: str) -> None:
        with self._lock:
            self._ended_sweeps.add(sweep_id)
            busy = [process for process in self._busy if process.sweep_id == sweep_id]
            idle = list(iter(lambda: self._pop_idle(sweep_id), None))
        for process in idle:
            process.child.stop(wait=False)  # so that they exit side by side
        for process in busy:
            process.child.kill()
        for process in idle:
            process.child.stop()

    def _pop_idle(self, sweep_id: str) -> _WorkerProcess | None:
        for process in self._idle:
            if process.sweep_id == sweep_id:
                self._idle.remove(process)
                if process.idle_timer:
                    process.idle_timer.cancel()
                return process
        return None

    def _stop_if_idle(self, process: _WorkerProcess) -> None:
        with self._lock:
            if process not in self._idle:
                return
            self._idle.remove(process)
        process.child.stop()


_pool = _WorkerPool()
os.register_at_fork(after_in_child=lambda: _WorkerPool.__init__(_pool))


def end_sweep(sweep_id: str) -> None:
    """End the worker processes that this process has started for one sweep, busy or not."""
    _pool.end_sweep(sweep_id)


def run_job(job: Job, attempt: int) -> dict[str, Any]:
    """A trial's outcome. Raises `TrialError` if it cannot be started, which is not its fault.

    `attempt` only tells a second try from the first, whose failure Dask would otherwise reuse.
    """
    outcome = _run(job)
    if outcome["status"] == "ok":
        try:
            outcome["result"] = _encoded(pickle.loads(outcome["result"]))
        except Exception as error:
            del outcome["result"]
            outcome |= {"status": "raised", "error": f"{type(error).__name__}: {error}"}
    return outcome


def _run(job: Job) -> dict[str, Any]:
    """Starting the worker and importing modules do not count toward the trial's timeout."""
    for _ in range(2):  # a worker may have died while it was idle
        process = _pool.acquire(job)
        try:
            process.load(job)
            return process.run(job)
        except BaseException as error:
            process.child.kill()
            if not isinstance(error, MjkinError | TimeoutError):
                raise
            problem = str(error).rstrip(".") or "no answer"
        finally:
            _pool.release(process)
    raise TrialError(
        f"A worker could not load the trial function or its parameters: {problem}. "
        + (_SCRIPT_ADVICE if "__main__" in problem else _ENVIRONMENT_ADVICE)
    )


def _encoded(result: object) -> dict[str, Any]:
    if not isinstance(result, Mapping) or not all(isinstance(name, str) for name in result):
        raise TrialError(
            "The trial function must return a dict of results by name, "
            f"but returned {result!r:.80}."
        )
    return {name: values.encode(value, f"The result {name!r}") for name, value in result.items()}
