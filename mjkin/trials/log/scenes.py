"""The scenes in a trial file: MuJoCo archives, each without what an earlier one already holds."""

import contextlib
import hashlib
import io
import logging
import tempfile
import threading
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import mujoco

from mjkin.errors import TrialError
from mjkin.sim import Env
from mjkin.trials.log.format import scene_name

_ARCHIVE = "scene.mjz"

_log = logging.getLogger("mjkin")


class ScenePacker:
    """Remembers which scene holds each file, so that a rebuild does not store the meshes again."""

    def __init__(self) -> None:
        self.count = 0
        self._holders: dict[tuple[str, bytes], int] = {}

    def pack(self, env: Env) -> tuple[bytes, dict[str, Any]]:
        """The next scene's archive, and the details of the event that announces it."""
        with tempfile.TemporaryDirectory() as folder, _held_warnings() as warnings:
            env.save_model(Path(folder) / _ARCHIVE)
            archive = (Path(folder) / _ARCHIVE).read_bytes()
        own, shared = {}, {}
        for name, content in _members(archive).items():
            holder = self._holders.setdefault((name, hashlib.sha256(content).digest()), self.count)
            if holder == self.count:
                own[name] = content
            else:
                shared[name] = holder
        joints = [env.model.joint(index).name for index in range(env.model.njnt)]
        details = {"scene": self.count, "shared": shared, "joints": joints}
        details |= {"layout": layout_of(env.model), "warnings": warnings}
        self.count += 1
        return _zipped(own, zipfile.ZIP_DEFLATED) if shared else archive, details


@contextlib.contextmanager
def _held_warnings() -> Iterator[list[str]]:
    """What the archive lacks matters to one who takes it out, so it is said then and not now."""
    messages: list[str] = []
    thread = threading.get_ident()

    def passes(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            messages.append(record.getMessage())
        return record.thread != thread

    _log.addFilter(passes)
    try:
        yield messages
    finally:
        _log.removeFilter(passes)


def layout_of(model: mujoco.MjModel) -> str:
    """A digest that two compilations of a scene share only if their arrays mean the same."""
    return hashlib.sha256(mujoco.__version__.encode() + model.names).hexdigest()[:16]


def whole_archive(event: Mapping[str, Any], attachments: Mapping[str, bytes]) -> bytes:
    """The complete `.mjz` of the scene that `event` announces."""
    try:
        members = _members(attachments[scene_name(event["scene"])])
        for holder in set(event["shared"].values()):
            held = _members(attachments[scene_name(holder)])
            members |= {name: held[name] for name, at in event["shared"].items() if at == holder}
    except Exception as error:  # zipfile and zlib have many ways to say so
        raise TrialError(
            f"The trial's scene is damaged ({error}). Its signals can still be read."
        ) from error
    return _zipped(members, zipfile.ZIP_STORED)


def compiled(event: Mapping[str, Any], attachments: Mapping[str, bytes]) -> mujoco.MjModel:
    """The model of the scene that `event` announces."""
    archive = whole_archive(event, attachments)
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / _ARCHIVE).write_bytes(archive)
        try:
            model = mujoco.MjSpec.from_file(str(Path(folder) / _ARCHIVE)).compile()
        except ValueError as error:
            raise TrialError(
                f"MuJoCo {mujoco.__version__} cannot compile the trial's scene: {error}. "
                "The version that made it is in trial.metadata."
            ) from error
    if [model.joint(index).name for index in range(model.njnt)] != event["joints"]:
        raise TrialError(
            f"MuJoCo {mujoco.__version__} gives the trial's scene other joints than its states "
            "have. The version that made it is in trial.metadata."
        )
    return model


def _members(archive: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(archive)) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def _zipped(members: Mapping[str, bytes], compression: int) -> bytes:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()
