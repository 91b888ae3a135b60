"""Calls into MuJoCo's compiler, with its messages turned into mjkin's."""

import atexit
import functools
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import mujoco

from mjkin.errors import MjkinError, SceneError

log = logging.getLogger("mjkin")
_EMPTY_PREFIX = "with an empty prefix"  # a warning about class names, which saving.py handles


@functools.cache
def _route_messages() -> None:
    """Send MuJoCo's warnings to the log, and not to MUJOCO_LOG.TXT in the working directory."""
    config = mujoco.MjLogConfig.get()
    config.logto_file = False
    config.set()
    if mujoco.get_mju_user_warning() is None:
        mujoco.set_mju_user_warning(_log_warning)
        atexit.register(mujoco.set_mju_user_warning, None)


def _log_warning(message: str) -> None:
    if _EMPTY_PREFIX not in message:
        log.warning("MuJoCo: %s", message)


@contextmanager
def as_scene_error(what: str) -> Iterator[None]:
    """Raise what MuJoCo refuses inside the block as a `SceneError` about `what`."""
    _route_messages()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", f".*{_EMPTY_PREFIX}")
            yield
    except MjkinError:
        raise
    except (ValueError, mujoco.FatalError) as error:
        cause = " ".join(str(error).removeprefix("Error:").split())
        raise SceneError(f"MuJoCo refuses {what}: {cause}") from error


def compile_spec(spec: mujoco.MjSpec, what: str) -> mujoco.MjModel:
    """The compiled model, or a `SceneError` about `what`."""
    with as_scene_error(what):
        return spec.compile()


def warn(notes: list[str], sentence: str) -> None:
    """Like `note`, for something that will give surprising results."""
    log.warning(sentence)
    notes.append(sentence)


def note(notes: list[str], sentence: str) -> None:
    """Log something that was changed on the user's behalf, and keep it for `env.notes`."""
    log.info(sentence)
    notes.append(sentence)
