"""The object that runs a sweep's trials, in a child process.

It is sent there by value and imports nothing of mjkin, so that only trials that need MuJoCo load
it, and a trial can still set `MUJOCO_GL` first.
"""

import contextlib
import os
import pickle
import random
import sys
import traceback
from collections.abc import Callable
from typing import Any

import cloudpickle
import numpy as np


class Worker:
    """Call `load` and then `run`, once for each trial."""

    def __init__(self) -> None:
        self._pid = os.getpid()
        self._report: Callable[[bool], None] | None = None
        sys.addaudithook(self._audit)

    def load(self, function: bytes, param: bytes, folder: str) -> None:
        """Unpickle a fresh copy, so that no trial sees what an earlier one did to its closure."""
        with contextlib.suppress(OSError):  # another machine may not have the folder
            os.chdir(folder)
        self._trial_fn, self._arguments = pickle.loads(function), pickle.loads(param)

    def run(self, seed: int, report: Callable[[bool], None]) -> dict[str, Any]:
        """The trial's outcome. `report` is told when compiling a kernel begins and ends."""
        random.seed(seed)
        np.random.seed(seed)
        self._report = report
        try:
            return {"status": "ok", "result": cloudpickle.dumps(self._trial_fn(**self._arguments))}
        except BaseException as error:  # sys.exit() in a trial ends that trial only
            return {
                "status": "raised",
                "error": f"{type(error).__name__}: {error}",
                "traceback": traceback.format_exc(),
            }
        finally:
            self._report = None
            del self._trial_fn, self._arguments
            for stream in (sys.stdout, sys.stderr):
                with contextlib.suppress(OSError, ValueError):
                    stream.flush()

    def close(self) -> None:
        """There is nothing to free."""

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        # A process that the trial has forked must not write to the parent's socket.
        if event == "mjkin.compiling" and self._report and os.getpid() == self._pid:
            self._report(arguments[0])
