"""Runs each trial in a child process, which can crash or be killed without harming the executor.

Executors cannot stop a task that hangs, and most fail every other task when one kills its worker.
So what an executor runs is `run_job`, which only waits. The child is a fresh interpreter: a fork
would hang in EGL, and `multiprocessing` would run the user's script again and cannot start from
Dask's daemonic workers.
"""

import contextlib
import math
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from multiprocessing import Pipe
from typing import Any

from mjkin.errors import TrialError
from mjkin.trials.sweeps import values, worker

_POLL_SECONDS = 0.2
_IDLE_SECONDS = 10.0  # on another machine, nothing else says that the sweep is over
_LOAD_SECONDS = 600.0
_EXIT_SECONDS = 2.0
_BOOTSTRAP = (
    "import runpy, sys; sys.path[:] = sys.argv[4:]; del sys.argv[4:];"
    "runpy.run_path(sys.argv.pop(1), run_name='__main__')"
)
# The cores are shared out by trial, so a thread pool in each would only contend.
_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
}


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


class _Child:
    def __init__(self, job: Job) -> None:
        self.sweep_id = job.sweep_id
        self.idle_timer: threading.Timer | None = None
        self.connection, theirs = Pipe()
        path = dict.fromkeys([*job.import_path, *map(str, sys.path)])
        arguments = [worker.__file__, str(theirs.fileno()), str(os.getpid()), *path]
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOTSTRAP, *arguments],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=_ENVIRONMENT | dict(os.environ),
                start_new_session=True,
            )

    def receive(self, seconds: float | None) -> Any:
        """The next answer. Raises `TimeoutError`, or `EOFError` if the child has died."""
        deadline = time.monotonic() + (seconds or math.inf)
        while not self.connection.poll(max(0, min(_POLL_SECONDS, deadline - time.monotonic()))):
            if self.process.poll() is not None:  # a process that it forked may hold the pipe open
                raise EOFError
            if time.monotonic() >= deadline:
                raise TimeoutError
        return self.connection.recv()

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)

    def end(self, patience: float = 0.0) -> str:
        """End the child and whatever it started, and say how it went."""
        self.connection.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(patience)
        self.kill()
        status = self.process.wait()
        if status < 0:
            return f"was killed by signal {-status} ({signal.strsignal(-status)})"
        return f"exited with status {status}"


class _Children:
    """This process's children. Each serves one sweep, so that none holds outdated modules."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[_Child] = []
        self._busy: set[_Child] = set()
        self._ended_sweeps: set[str] = set()

    def take(self, job: Job) -> _Child:
        with self._lock:
            if job.sweep_id in self._ended_sweeps:
                raise TrialError("The sweep has ended.")
            child = self._take_idle(job.sweep_id) or _Child(job)
            self._busy.add(child)
            return child

    def _take_idle(self, sweep_id: str) -> _Child | None:
        for child in self._idle:
            if child.sweep_id == sweep_id:
                self._idle.remove(child)
                if child.idle_timer:
                    child.idle_timer.cancel()
                return child
        return None

    def give_back(self, child: _Child) -> None:
        with self._lock:
            self._busy.discard(child)
            if child.connection.closed:
                return
            if child.sweep_id in self._ended_sweeps:
                child.end()
                return
            self._idle.append(child)
            child.idle_timer = threading.Timer(_IDLE_SECONDS, self._retire, [child])
            child.idle_timer.daemon = True
            child.idle_timer.start()

    def _retire(self, child: _Child) -> None:
        with self._lock:
            if child not in self._idle:
                return
            self._idle.remove(child)
        child.end(_EXIT_SECONDS)

    def end_sweep(self, sweep_id: str) -> None:
        with self._lock:
            self._ended_sweeps.add(sweep_id)
            for child in self._busy:
                if child.sweep_id == sweep_id:
                    child.kill()
            idle = list(iter(lambda: self._take_idle(sweep_id), None))
        for child in idle:
            child.connection.close()  # all at once, so that they exit side by side
        for child in idle:
            child.end(_EXIT_SECONDS)


_children = _Children()
os.register_at_fork(after_in_child=lambda: _Children.__init__(_children))


def end_sweep(sweep_id: str) -> None:
    """End this process's children of one sweep, busy or not."""
    _children.end_sweep(sweep_id)


def run_job(job: Job, attempt: int) -> dict[str, Any]:
    """A trial's outcome. Raises `TrialError` if it cannot be started, which is not its fault.

    `attempt` only tells a second try from the first, whose failure Dask would otherwise reuse.
    """
    child = _loaded_child(job)
    started = time.monotonic()
    try:
        outcome = child.receive(job.timeout)
    except TimeoutError:
        child.end()
        outcome = {"status": "timeout", "error": f"It was still running after {job.timeout:g} s."}
    except (EOFError, OSError):
        outcome = {"status": "crashed", "error": f"Its process {child.end(_EXIT_SECONDS)}."}
    except BaseException:
        child.end()
        raise
    finally:
        _children.give_back(child)
    seconds = round(time.monotonic() - started, 3)
    if outcome["status"] == "ok":
        try:
            outcome["result"] = _encoded(pickle.loads(outcome["result"]))
        except Exception as error:
            outcome = {"status": "raised", "error": f"{type(error).__name__}: {error}"}
    return outcome | {"seconds": seconds}


def _encoded(result: object) -> dict[str, Any]:
    if not isinstance(result, Mapping) or not all(isinstance(name, str) for name in result):
        raise TrialError(
            "The trial function must return a dict of results by name, "
            f"but returned {result!r:.80}."
        )
    return {name: values.encode(value, f"The result {name!r}") for name, value in result.items()}


def _loaded_child(job: Job) -> _Child:
    """A child that has begun the trial. Starting and importing do not count toward its timeout."""
    for _ in range(2):  # a child may have died while it was idle
        child = _children.take(job)
        try:
            child.connection.send((job.function, job.param, job.seed, job.folder))
            problem = child.receive(_LOAD_SECONDS)
            if problem is None:
                return child
            child.end()
        except (EOFError, OSError):
            problem = f"its process {child.end(_EXIT_SECONDS)}"
        _children.give_back(child)
    raise TrialError(
        f"A worker could not load the trial function or its parameters: {problem}. "
        "Every worker needs the same Python, and the modules that the function imports."
    )
