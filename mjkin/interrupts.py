"""Ctrl-C, held back while work that must not be cut in half is under way."""

import _signal  # `signal` without its conversions to enums, which cost half a physics step
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Deliver a Ctrl-C that comes during the block at its end."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield  # Python interrupts only the main thread, and only through a handler
        return
    caught: list[tuple[int, FrameType | None]] = []
    signal.signal(signal.SIGINT, lambda *arguments: caught.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if caught:
            handler(*caught[0])


class _Deferral:
    """A block that holds back a first Ctrl-C until its end, or until `deliver()`.

    Unlike `uninterrupted`, it lets a second Ctrl-C through at once, so it may run the user's code.
    It nests, does nothing outside the main thread, and is cheap enough to wrap every step.

    Attributes:
        thread: The id of the main thread while it is inside the block, else None.
        pending: Whether a Ctrl-C is being held back.
    """

    def __init__(self) -> None:
        self.thread: int | None = None
        self.pending = False
        self._depth = 0
        self._handler: Any = signal.default_int_handler
        self._catcher = self._catch  # one bound method, to recognise it by

    def __enter__(self) -> None:
        thread = threading.get_ident()
        if thread == self.thread:
            self._depth += 1
        elif thread == threading.main_thread().ident:
            handler = _signal.getsignal(_signal.SIGINT)
            if handler is not self._catcher:
                self._handler = handler
                if callable(handler):
                    _signal.signal(_signal.SIGINT, self._catcher)
            self._depth, self.thread = 1, thread

    def __exit__(self, *exception: object) -> None:
        if threading.get_ident() == self.thread:
            self._depth -= 1
            if not self._depth:
                self.thread = None
                if _signal.getsignal(_signal.SIGINT) is self._catcher:
                    _signal.signal(_signal.SIGINT, self._handler)
                if self.pending:
                    self._interrupt(None)

    def deliver(self) -> None:
        """Let a Ctrl-C that is being held back take effect now."""
        if self.pending and threading.get_ident() == self.thread:
            self._interrupt(None)

    def _catch(self, _number: int, frame: FrameType | None) -> None:
        if self.pending or self.thread is None:
            self._interrupt(frame)
        else:
            self.pending = True

    def _interrupt(self, frame: FrameType | None) -> None:
        self.pending = False
        self._handler(signal.SIGINT, frame)


deferral = _Deferral()
