"""Waiting for other processes, and pressing Ctrl-C at a chosen instant."""

import contextlib
import signal
import sys
import time

import psutil

PATIENCE = 90.0


def until(condition, *, doing=lambda: None, pause=0.0):
    """Keep doing something until the condition holds."""
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        doing()
        time.sleep(pause)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def interrupted_at(line, action):
    """Run `action`, with Ctrl-C at the nth line of view or process code. False if it has fewer."""
    lines, sources = 0, ("/mjkin/view/", "/mjkin/processes/")

    def trace(frame, event, _):
        nonlocal lines
        code = frame.f_code
        if code.co_name.startswith("<") or not any(each in code.co_filename for each in sources):
            return None
        lines += event == "line"
        if event == "line" and lines == line:
            signal.raise_signal(signal.SIGINT)
        return trace

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with contextlib.suppress(KeyboardInterrupt):
            sys.settrace(trace)
            action()
            assert lines < line, "Ctrl-C was swallowed"
    finally:
        sys.settrace(None)
        signal.signal(signal.SIGINT, handler)
    return lines >= line
