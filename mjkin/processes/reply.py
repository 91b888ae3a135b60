"""The result of a request to a child process, which may not have arrived yet."""

import threading
from typing import Any


class Reply:
    """Like a `concurrent.futures.Future`, but safe to interrupt.

    Ctrl-C in `Future.result()` can leave its lock held, which blocks the thread that completes it.
    """

    def __init__(self) -> None:
        self._outcome: tuple[Any, BaseException | None] | None = None
        self._pending = threading.Lock()
        self._pending.acquire()

    def complete(self, value: Any = None, error: BaseException | None = None) -> None:
        """Set the outcome, and wake whoever waits for it."""
        self._outcome = value, error
        self._pending.release()

    def done(self) -> bool:
        """Whether `result()` would return or raise without waiting."""
        return self._outcome is not None

    def result(self, timeout: float | None = None) -> Any:
        """Wait for the value, or raise the request's error, or `TimeoutError`."""
        seconds = -1 if timeout is None else min(max(timeout, 0), threading.TIMEOUT_MAX)
        if self._outcome is None and self._pending.acquire(timeout=seconds):
            self._pending.release()
        if self._outcome is None:
            raise TimeoutError
        value, error = self._outcome
        if error is not None:
            raise error
        return value
