"""The program that a `ChildProcess` runs: `host.py SOCKET_DESCRIPTOR IMPORT_PATH...`.

It imports nothing of mjkin, so that MuJoCo is loaded only if, and when, a request needs it.

A request is (key, action, arguments, wants_progress). It is answered by any number of
("progress", value), and then by one of ("result", value), ("error", an mjkin error) and
("failure", the text of any other exception).
"""

import contextlib
import os
import pickle
import sys
from multiprocessing.connection import Connection
from typing import Any


def serve(connection: Connection) -> None:
    """Answer requests until the parent disconnects or dies, then close the objects left open."""
    objects: dict[int, Any] = {}
    with contextlib.suppress(EOFError, OSError):
        while True:
            connection.send(_answer(connection, objects, connection.recv_bytes()))
    with contextlib.ExitStack() as closing:  # newest first, and each even if another fails
        for each in objects.values():
            closing.callback(each.close)


def _answer(connection: Connection, objects: dict[int, Any], request: bytes) -> tuple[str, Any]:
    def report(value: object) -> None:
        connection.send(("progress", value))

    try:
        key, action, arguments, wants_progress = pickle.loads(request)
        if callable(action):
            objects[key] = action(*arguments)
            return "result", None
        target = objects.pop(key) if action == "close" else objects[key]
        options = {"report": report} if wants_progress else {}
        return "result", getattr(target, action)(*arguments, **options)
    except Exception as error:
        if type(error).__module__.startswith("mjkin."):
            return "error", error
        return "failure", f"{type(error).__name__}: {error}"


if __name__ == "__main__":
    descriptor, sys.path[:] = int(sys.argv[1]), sys.argv[2:]
    del sys.argv[1:]
    os.set_inheritable(descriptor, False)
    serve(Connection(descriptor))
