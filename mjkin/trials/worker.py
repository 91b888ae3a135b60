"""The process in which a sweep's trials run. `supervisor` starts it and speaks to it."""

import contextlib
import os
import pickle
import random
import signal
import sys
import threading
import time
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from mjkin.errors import TrialError
from mjkin.trials import values

_ORPHAN_CHECK_SECONDS = 0.25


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


def serve(descriptor: int, parent: int) -> None:
    """Answer each job twice: None or an error once it is loaded, and then its outcome."""
    os.set_inheritable(descriptor, False)
    connection = Connection(descriptor)
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            _answer(connection, connection.recv())


def _die_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_ORPHAN_CHECK_SECONDS)
    os.killpg(0, signal.SIGKILL)  # the group is this process and what its trials started


def _answer(connection: Connection, job: Job) -> None:
    with contextlib.suppress(OSError):  # another machine may not have the folder
        os.chdir(job.folder)
    try:
        # Loaded afresh, so that what one trial does to its closure never reaches the next.
        function, param = pickle.loads(job.function), pickle.loads(job.param)
    except Exception as error:
        connection.send(f"{type(error).__name__}: {error}")
        return
    connection.send(None)
    random.seed(job.seed)
    np.random.seed(job.seed)
    outcome: dict[str, Any]
    try:
        outcome = {"status": "ok", "result": _encoded(function(**param))}
    except BaseException as error:  # sys.exit() in a trial ends that trial only
        outcome = {
            "status": "raised",
            "error": f"{type(error).__name__}: {error}",
            "traceback": traceback.format_exc(),
        }
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
    connection.send(outcome)


def _encoded(result: object) -> Any:
    if not isinstance(result, Mapping) or not all(isinstance(name, str) for name in result):
        raise TrialError(
            "The trial function must return a dict of results by name, "
            f"but returned {result!r:.80}."
        )
    return {name: values.encode(value, f"The result {name!r}") for name, value in result.items()}
