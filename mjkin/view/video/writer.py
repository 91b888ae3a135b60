"""A video from states of a model. It needs no `Env`."""

import logging
import math
import os
import weakref
from collections import deque
from concurrent.futures import Future
from pathlib import Path

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjkin.closing import Closing
from mjkin.errors import RenderError, listed
from mjkin.paths import checked_path
from mjkin.scene.specs import FilePath
from mjkin.spatial import Array, positive, vector
from mjkin.view.render.backends import start_renderer
from mjkin.view.render.drawing import Drawing
from mjkin.view.render.frame import Frame, FrameSource
from mjkin.view.render.quality import RenderValueError, Size, checked_quality, checked_size
from mjkin.view.render.renderer import Renderer
from mjkin.view.render.viewpoints import Viewpoint, exists
from mjkin.view.video.encoder import CONTAINERS, Encoder, save_png, unwritable

_BACKLOG_SECONDS = 0.4
_FASTEST_GIF = 50
_log = logging.getLogger("mjkin")
_writers: weakref.WeakValueDictionary[Path, "VideoWriter"] = weakref.WeakValueDictionary()


class VideoWriter(Closing):
    """Each `write()` adds one frame, which another process renders and encodes.

    `write()` waits only when that process is 0.4 s of video behind. A `.png` path keeps the last
    frame. `camera` can change between frames, and so can the model.
    """

    def __init__(
        self,
        path: FilePath,
        *,
        size: Size = (1280, 720),
        fps: float = 30,
        camera: Viewpoint | None = None,
        quality: str = "auto",
    ) -> None:
        self.path = checked_path(path, RenderValueError, "run.mp4")
        self.size = checked_size(size)
        self.fps = positive(fps, "fps", RenderValueError)
        self.camera = camera
        self.frame_count = 0
        self.closed = False
        quality = checked_quality(quality)
        container = _checked_container(self.path, self.size, self.fps)
        self.is_still = container == "png"
        _check_writable(self.path)
        if self.is_still and quality == "auto":
            quality = "best"
        self._source = FrameSource()
        self._backlog: deque[Future[None]] = deque()
        self._longest_backlog = math.ceil(_BACKLOG_SECONDS * self.fps)
        self._child, _ = start_renderer()
        try:
            self._film = self._child.create(
                _Film, self.path, container, self.size, self.fps, quality
            )
        except BaseException:
            self._child.kill()
            raise
        _writers[self.path.resolve()] = self

    def write(
        self,
        model: mujoco.MjModel,
        qpos: ArrayLike,
        mocap_pos: ArrayLike | None = None,
        mocap_quat: ArrayLike | None = None,
        *,
        drawing: Drawing | None = None,
    ) -> None:
        """Add a frame. The arrays are laid out as in `MjData`, and are copied."""
        if self.closed:
            raise RenderError(f"{self.path} is closed. Make a new recorder to record more.")
        if not exists(model, self.camera):
            _log.warning("%r is gone, so %s goes on with an overview.", self.camera, self.path.name)
            self.camera = None
        state = (
            vector(qpos, model.nq, "qpos", RenderValueError),
            _rows(mocap_pos, (model.nmocap, 3), "mocap_pos"),
            _rows(mocap_quat, (model.nmocap, 4), "mocap_quat"),
        )
        try:
            self._catch_up(self._longest_backlog - 1)
        except RenderError:
            self._abandon()
            raise
        frame = self._source.make(model, *state, drawing or Drawing())
        self._backlog.append(self._child.call(self._film, "add", frame, self.camera))
        self.frame_count += 1

    def close(self) -> None:
        """Wait for the last frame and finish the file. Closing twice does no harm."""
        if self.closed:
            return
        try:
            self._catch_up(0)
            self._child.call(self._film, "close").result()
        finally:
            self._abandon()

    def _catch_up(self, allowed: int) -> None:
        while self._backlog and (len(self._backlog) > allowed or self._backlog[0].done()):
            self._backlog.popleft().result()

    def _abandon(self) -> None:
        self.closed = True
        self._child.stop()


class _Film:
    """The writer's other half, in the child process."""

    def __init__(
        self, path: Path, container: str, size: tuple[int, int], fps: float, quality: str
    ) -> None:
        self._path = path
        self._renderer = Renderer(size, quality)
        self._encoder = None if container == "png" else Encoder(path, container, size, fps)

    def add(self, frame: Frame, viewpoint: Viewpoint | None) -> None:
        pixels = self._renderer.next_rgb(frame, viewpoint)
        if self._encoder:
            self._encoder.write(pixels)
        else:
            save_png(pixels, self._path)

    def close(self) -> None:
        if self._encoder:
            self._encoder.close()
        self._renderer.close()


def _rows(value: ArrayLike | None, shape: tuple[int, int], what: str) -> Array | None:
    if value is None:
        return None
    return vector(np.ravel(value), math.prod(shape), what, RenderValueError).reshape(shape)


def _checked_container(path: Path, size: tuple[int, int], fps: float) -> str:
    container = CONTAINERS.get(path.suffix.lower())
    if container is None:
        _log.warning("%s does not end in %s, so it is written as MP4.", path, listed(CONTAINERS))
        container = "mp4"
    if container == "gif" and fps > _FASTEST_GIF:
        raise RenderValueError(
            f"A GIF plays at no more than {_FASTEST_GIF} fps, but fps is {fps:g}. "
            "Lower it, or write an MP4."
        )
    if container not in ("gif", "png"):
        check_even(size)
    return container


def check_even(size: tuple[int, int]) -> None:
    """Refuse a size that H.264 cannot hold."""
    if size[0] % 2 or size[1] % 2:
        even = tuple(side + side % 2 for side in size)
        raise RenderValueError(
            f"H.264 video needs an even width and height, but size is {size}. "
            f"Use {even}, or write a GIF or a PNG."
        )


def _check_writable(path: Path) -> None:
    """Try the path, and leave it as it was: the recording may yet fail to start."""
    try:
        existed = os.path.lexists(path)
        path.open("ab").close()
        if not existed:
            path.unlink()
    except OSError as error:
        raise unwritable(path, error) from None
    if (other := _writers.get(path.resolve())) and not other.closed:
        raise RenderError(f"Another recorder is writing {path}. Close it, or choose another name.")
