"""Ctrl-C, held back while work that must not be cut in half is under way."""

import _signal  # `signal` without its conversions to enums, which cost half a physics step
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import get_ident
from types import FrameType
from typing import Any

# What a Ctrl-C does at once, even while it is held back: it stops real robots.
at_once: list[Callable[[], None]] = []


def _act_at_once() -> None:
    for action in tuple(at_once):
        action()


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Deliver a Ctrl-C that comes during the block at its end."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield  # Python interrupts only the main thread, and only through a handler
        return
    caught: list[tuple[int, FrameType | None]] = []

    def catch(number: int, frame: FrameType | None) -> None:
        _act_at_once()
        caught.append((number, frame))

    signal.signal(signal.SIGINT, catch)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if caught:
            handler(*caught[0])


class _Deferral:
    """A block that holds back a first Ctrl-C until its end, or until `deliver()`.

    Unlike `uninterrupted`, it lets a second Ctrl-C through at once, so it may run the user's code.
    It nests, and does nothing outside the main thread.

    Changing a signal handler takes a system call, too slow for every step of a loop. `begin()` and
    `end()` therefore leave the handler installed, and outside a block it just calls the one that it
    replaced. The end of a `with` block puts that one back.

    Attributes:
        pending: Whether a Ctrl-C is being held back.
    """

    def __init__(self) -> None:
        self.pending = False
        self._depth = 0
        self._main_thread = threading.main_thread().ident
        self._installed: Any = object()  # no handler yet
        self._replaced: Any = signal.default_int_handler

    def begin(self) -> None:
        """Start a block."""
        if get_ident() == self._main_thread:
            if not self._depth and _signal.getsignal(_signal.SIGINT) is not self._installed:
                self._install()
            self._depth += 1

    def end(self) -> None:
        """End a block."""
        if get_ident() == self._main_thread:
            self._depth -= 1
            if self.pending and not self._depth:
                self.deliver()

    def deliver(self) -> None:
        """Let a Ctrl-C that is being held back take effect now."""
        if self.pending and get_ident() == self._main_thread:
            self.pending = False
            self._replaced(signal.SIGINT, None)

    __enter__ = begin

    def __exit__(self, *exception: object) -> None:
        try:
            self.end()
        finally:
            is_outermost = get_ident() == self._main_thread and not self._depth
            if is_outermost and _signal.getsignal(_signal.SIGINT) is self._installed:
                _signal.signal(_signal.SIGINT, self._replaced)

    def _install(self) -> None:
        replaced = _signal.getsignal(_signal.SIGINT)
        if not callable(replaced):  # the signal is ignored, or ends the process
            return

        # A new function each time, for the user's handler may call the one that it replaced.
        def handler(number: int, frame: FrameType | None) -> None:
            _act_at_once()
            if self._depth and not self.pending and handler is self._installed:
                self.pending = True
            else:
                self.pending = False
                replaced(number, frame)

        self._installed, self._replaced = handler, replaced
        _signal.signal(_signal.SIGINT, handler)


deferral = _Deferral()
