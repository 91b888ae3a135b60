"""A child process that holds objects and runs their methods on request.

The child is a fresh interpreter. A fork would hang in EGL, and `multiprocessing` would run the
user's script again and cannot start from Dask's daemonic workers. It has a session of its own, so
the Ctrl-C that a terminal or Jupyter sends to the whole process group does not reach it.
"""

import contextlib
import itertools
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from multiprocessing.connection import Pipe
from typing import IO, Any, NamedTuple

import cloudpickle

from mjkin.errors import MjkinError
from mjkin.interrupts import uninterrupted
from mjkin.processes import host
from mjkin.processes.reply import Reply

_POLL_SECONDS = 0.2
_LOG_LINES_QUOTED = 3
# Kills a process group when its own input ends. A thread in the child could not do this job, since
# it would never run while a stuck solver holds the GIL.
_WATCHDOG = ["/bin/sh", "-c", 'read -r line; kill -s KILL -- "-$0" 2>/dev/null']


class ChildProcess:
    """Requests run in order. Each method can be interrupted by Ctrl-C without harm.

    When the parent ends, however it ends, the child closes its objects and exits.

    Args:
        name: What messages call the child, such as "The rendering process".
        error: What is raised when the child dies, or raises an exception that is not mjkin's.
        environment: Variables to set in the child.
        import_path: Folders that the child searches for modules, before those in `sys.path`.
        capture_output: Whether to hide what the child prints, and quote it only if it dies.
        exit_timeout: Seconds that the child has to close its objects before it is killed.
        watchdog: Whether to kill the child as soon as the parent dies, without closing anything.
            The processes that the child has started then never outlive it either.
    """

    def __init__(
        self,
        name: str,
        error: type[MjkinError],
        environment: Mapping[str, str],
        *,
        executable: str = sys.executable,
        import_path: Sequence[str] = (),
        capture_output: bool = True,
        exit_timeout: float = 60.0,
        watchdog: bool = False,
    ) -> None:
        self._keys = itertools.count()
        command = [executable, "-P", host.__file__]
        folders = list(dict.fromkeys([*import_path, *map(str, sys.path)]))
        with uninterrupted():
            self._channel = _Channel(name, error, exit_timeout)
            self._channel.start(command, folders, environment, capture_output, watchdog)
            weakref.finalize(self, self._channel.stop)

    @property
    def inherited(self) -> bool:
        """Whether this process is a fork of the parent, and so must leave the child alone."""
        return self._channel.inherited

    @property
    def running(self) -> bool:
        """Whether it can take requests from this process."""
        return not (self.inherited or self._channel.stopping) and self.exit_status is None

    @property
    def exit_status(self) -> int | None:
        """None until it has ended."""
        return self._channel.process.poll()

    def create(self, factory: Callable[..., Any], *args: Any, timeout: float | None = None) -> int:
        """Make `factory(*args)` in the child, and return the key to call it by.

        The object must have a `close` method.
        """
        key = next(self._keys)
        self._channel.request(key, factory, args, None).result(timeout)
        return key

    def call(
        self, key: int, method: str, *args: Any, on_progress: Callable[[Any], None] | None = None
    ) -> Reply:
        """Queue a call, with copies of the arguments. Calling `close` also forgets the object.

        With `on_progress`, the method gets a keyword argument `report`. Each value that it passes
        to that function is passed to `on_progress` here, in a background thread.
        """
        return self._channel.request(key, method, args, on_progress)

    def stop(self, *, wait: bool = True) -> None:
        """Let the child finish the queued requests, close its objects and exit."""
        self._channel.stop(wait=wait)

    def kill(self) -> None:
        """End the child, and the processes that it started, at once."""
        self._channel.kill()
        self.stop()


class _Request(NamedTuple):
    message: bytes
    on_progress: Callable[[Any], None] | None
    reply: Reply


class _Channel:
    """The process, and the thread that talks to it, so that Ctrl-C never cuts a message in half.

    It does not refer to its `ChildProcess`, which can therefore be garbage collected.
    """

    def __init__(self, name: str, error: type[MjkinError], exit_timeout: float) -> None:
        self.inherited = self.stopping = False
        self._name, self._error, self._exit_timeout = name, error, exit_timeout
        self._requests: queue.SimpleQueue[_Request | None] = queue.SimpleQueue()
        self._exited = Reply()
        self._thread = threading.Thread(target=self._serve, name="mjkin-child", daemon=True)
        self._watchdog: subprocess.Popen[bytes] | None = None

    def start(
        self,
        command: list[str],
        import_path: list[str],
        environment: Mapping[str, str],
        capture_output: bool,
        watchdog: bool,
    ) -> None:
        self._log = tempfile.TemporaryFile() if capture_output else None  # noqa: SIM115
        self._connection, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [*command, str(theirs.fileno()), *import_path],
                env={**os.environ, **environment},
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        if watchdog:
            self._watchdog = subprocess.Popen(
                [*_WATCHDOG, str(self.process.pid)],
                stdin=subprocess.PIPE,
                bufsize=0,
                start_new_session=True,
            )
        _channels.add(self)
        self._thread.start()

    def request(
        self, key: int, action: object, args: object, on_progress: Callable[[Any], None] | None
    ) -> Reply:
        if self.inherited:
            raise self._error(f"{self._name} belongs to the process that this one was forked from.")
        message = cloudpickle.dumps((key, action, args, bool(on_progress)))
        reply = Reply()
        self._requests.put(_Request(message, on_progress, reply))
        if self.stopping and self._exited.done():
            self._refuse_queued()
        return reply

    def stop(self, *, wait: bool = True) -> None:
        if self.inherited:
            return
        self.stopping = True
        self._requests.put(None)
        if wait and threading.current_thread() is not self._thread:  # a finalizer can run there
            self._exited.result()

    def kill(self) -> None:
        if not self.inherited and self.process.returncode is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)

    def disown(self) -> None:
        """After a fork, close the copies of the pipes whose end tells the child to exit."""
        self.inherited = True
        self._connection.close()
        if self._watchdog and self._watchdog.stdin:
            self._watchdog.stdin.close()

    def _serve(self) -> None:
        try:
            while (request := self._requests.get()) is not None:
                try:
                    request.reply.complete(self._exchange(request))
                except Exception as error:
                    request.reply.complete(error=error)
                del request  # its reply may hold a large picture
            self._reap()
            if self._log:
                self._log.close()
        finally:
            self._exited.complete()
            self._refuse_queued()

    def _exchange(self, request: _Request) -> Any:
        try:
            self._connection.send_bytes(request.message)
            kind, value = self._receive()
            while kind == "progress" and request.on_progress:
                request.on_progress(value)
                kind, value = self._receive()
        except (EOFError, OSError):
            self._reap()
            raise self._ended_error() from None
        if kind == "result":
            return value
        raise value if kind == "error" else self._error(value)

    def _receive(self) -> tuple[str, Any]:
        while not self._connection.poll(_POLL_SECONDS):
            # A process that the child forked may keep the socket open after the child's death.
            if self.process.poll() is not None and not self._connection.poll():
                raise EOFError
        return self._connection.recv()

    def _reap(self) -> None:
        """Disconnect, which tells the child to exit, and wait until it has."""
        self._connection.close()
        try:
            self.process.wait(self._exit_timeout)
        except subprocess.TimeoutExpired:
            self.kill()
            self.process.wait()
        if self._watchdog and self._watchdog.returncode is None:
            self._watchdog.communicate()

    def _refuse_queued(self) -> None:
        """Fail the requests that came after the request to stop."""
        with contextlib.suppress(queue.Empty):
            while True:
                if request := self._requests.get_nowait():
                    request.reply.complete(error=self._ended_error())

    def _ended_error(self) -> MjkinError:
        status = self.process.returncode
        how = f"exited with status {status}"
        if status < 0:
            how = f"was killed by signal {-status} ({signal.strsignal(-status)})"
        output = last_lines(self._log) if self._log and not self._log.closed else ""
        return self._error(f"{self._name} {how}. {output}".strip())


_channels: weakref.WeakSet[_Channel] = weakref.WeakSet()


def _disown_channels() -> None:
    for channel in _channels:
        channel.disown()


os.register_at_fork(after_in_child=_disown_channels)


def last_lines(log: IO[bytes]) -> str:
    """The end of what a process wrote, on one line."""
    log.seek(0)
    lines = log.read().decode(errors="replace").splitlines()
    unindented = [line for line in lines if line[:1].strip()]  # leaves out a traceback's frames
    return " ".join(unindented[-_LOG_LINES_QUOTED:])
