"""A child process that keeps objects and runs their methods.

All OpenGL work happens in one. MuJoCo binds to one GL library per process, fixed at import, and a
failing driver or a lost display ends the process that it is in: none of that can reach the caller.
"""

import contextlib
import itertools
import os
import pickle
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.connection import Connection, Pipe
from typing import IO, Any

from mjkin.errors import RenderError

_EXIT_SECONDS = 60.0
_LOG_LINES_QUOTED = 3


class ChildProcess:
    """Requests run in order. A thread carries them, so Ctrl-C never leaves half of one sent.

    When this process ends, however it ends, the child closes its objects and exits.
    """

    def __init__(self, environment: Mapping[str, str], executable: str = sys.executable) -> None:
        self.owner = os.getpid()
        self._keys = itertools.count()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the child)
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [executable, "-P", "-m", "mjkin.view.host", str(theirs.fileno())],
                env={
                    **os.environ,
                    "PYTHONPATH": os.pathsep.join(str(entry) or "." for entry in sys.path),
                    "OPENBLAS_NUM_THREADS": "1",
                    **environment,
                },
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for the caller; the child has a file to finish
            )
        self._courier = ThreadPoolExecutor(1, thread_name_prefix="mjkin-view")
        self._finalizer = weakref.finalize(
            self, _stop, self.owner, self._process, self._connection, self._log
        )

    @property
    def running(self) -> bool:
        """Whether it can take requests from this process."""
        return self.owner == os.getpid() and self._finalizer.alive and self._process.poll() is None

    @property
    def exit_status(self) -> int | None:
        """None until it has ended."""
        return self._process.poll()

    def create(self, factory: Callable[..., Any], *args: Any, timeout: float | None = None) -> int:
        """Make `factory(*args)` in the child, and return the key to call it by."""
        key = next(self._keys)
        self._request(key, factory, args).result(timeout)
        return key

    def call(self, key: int, method: str, *args: Any) -> Future[Any]:
        """Queue a call, with copies of the arguments. Calling `close` also forgets the object."""
        return self._request(key, method, args)

    def stop(self) -> None:
        """Finish what is queued, and wait for the child to exit."""
        if self.owner == os.getpid():
            self._courier.shutdown()
            self._finalizer()

    def kill(self) -> None:
        """End the child at once."""
        if self.owner == os.getpid():
            self._process.kill()
            self.stop()

    def _request(self, key: int, action: object, args: tuple[Any, ...]) -> Future[Any]:
        if self.owner != os.getpid():
            raise RenderError(
                "This camera, recorder or viewer was made before the process forked. "
                "Make it in the process that uses it."
            )
        message = pickle.dumps((key, action, args), pickle.HIGHEST_PROTOCOL)
        return self._courier.submit(_exchange, message, self._process, self._connection, self._log)


def _exchange(
    message: bytes, process: subprocess.Popen[bytes], connection: Connection, log: IO[bytes]
) -> Any:
    try:
        connection.send_bytes(message)
        result, failure = connection.recv()
    except (EOFError, OSError):
        status = process.wait()
        raise RenderError(
            f"The rendering process ended with status {status}. {last_lines(log)}".strip()
        ) from None
    if failure is not None:
        raise failure
    return result


def _stop(
    owner: int, process: subprocess.Popen[bytes], connection: Connection, log: IO[bytes]
) -> None:
    if owner != os.getpid():
        return
    with contextlib.suppress(OSError):
        connection.send(None)  # closing is not enough: a forked process may hold this end too
    try:
        process.wait(_EXIT_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
    connection.close()
    log.close()


def last_lines(log: IO[bytes]) -> str:
    """The end of what a process wrote, on one line."""
    log.seek(0)
    lines = log.read().decode(errors="replace").splitlines()
    unindented = [line for line in lines if line[:1].strip()]  # leaves out a traceback's frames
    return " ".join(unindented[-_LOG_LINES_QUOTED:])
