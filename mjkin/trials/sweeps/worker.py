"""The process in which a sweep's trials run. `supervisor` starts it and speaks to it.

It is run by its path and imports nothing of mjkin, so that only trials that need MuJoCo load it.
"""

import contextlib
import os
import pickle
import random
import signal
import sys
import threading
import time
import traceback
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle
import numpy as np

_ORPHAN_CHECK_SECONDS = 0.25


def _serve(descriptor: int, parent: int) -> None:
    """Answer each job twice: None or an error once it is loaded, and then its outcome."""
    os.set_inheritable(descriptor, False)
    connection = Connection(descriptor)
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            _answer(connection, *connection.recv())


def _die_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_ORPHAN_CHECK_SECONDS)
    os.killpg(0, signal.SIGKILL)  # the group is this process and what its trials started


def _answer(connection: Connection, function: bytes, param: bytes, seed: int, folder: str) -> None:
    with contextlib.suppress(OSError):  # another machine may not have the folder
        os.chdir(folder)
    try:
        # Loaded afresh, so that what one trial does to its closure never reaches the next.
        trial_fn, arguments = pickle.loads(function), pickle.loads(param)
    except Exception as error:
        connection.send(f"{type(error).__name__}: {error}")
        return
    connection.send(None)
    random.seed(seed)
    np.random.seed(seed)
    outcome: dict[str, Any]
    try:
        outcome = {"status": "ok", "result": cloudpickle.dumps(trial_fn(**arguments))}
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


if __name__ == "__main__":
    _serve(int(sys.argv.pop(1)), int(sys.argv.pop(1)))
