"""The program that a `ChildProcess` runs."""

import os
import sys
from multiprocessing.connection import Connection
from typing import Any

import mujoco

from mjkin.errors import MjkinError, RenderError


def serve(connection: Connection) -> None:
    """Answer requests until the caller says stop or is gone, then close what is still open."""
    objects: dict[int, Any] = {}
    try:
        while (request := connection.recv()) is not None:
            connection.send(_answer(objects, *request))
    except (EOFError, OSError):
        pass
    finally:
        for each in reversed(objects.values()):
            each.close()


def _answer(
    objects: dict[int, Any], key: int, action: Any, args: tuple[Any, ...]
) -> tuple[Any, MjkinError | None]:
    try:
        if callable(action):
            objects[key] = action(*args)
            return None, None
        target = objects.pop(key) if action == "close" else objects[key]
        return getattr(target, action)(*args), None
    except MjkinError as error:
        return None, error
    except Exception as error:
        return None, RenderError(f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    mujoco.set_mju_user_warning(lambda text: print(text, file=sys.stderr))  # no MUJOCO_LOG.TXT
    serve(Connection(int(sys.argv[1])))
    os._exit(0)  # GL libraries can hang or crash while the interpreter unloads them
