"""A video from states of a model. It needs no `Env`."""

import logging
import math
import sys
from collections import deque
from pathlib import Path

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjkin.closing import Closing
from mjkin.errors import RenderError, listed
from mjkin.interrupts import uninterrupted
from mjkin.paths import checked_path
from mjkin.processes import Reply
from mjkin.scene.specs import FilePath
from mjkin.spatial import Array, positive, vector
from mjkin.view.render.backends import start_renderer
from mjkin.view.render.drawing import Drawing
from mjkin.view.render.frame import FrameSource
from mjkin.view.render.quality import RenderValueError, Size, checked_quality, checked_size
from mjkin.view.render.viewpoints import Viewpoint, exists
from mjkin.view.video.encoder import CONTAINERS
from mjkin.view.video.file import VideoFile

_BACKLOG_SECONDS = 0.4
_FASTEST_GIF = 50
_log = logging.getLogger("mjkin")


class VideoWriter(Closing):
    """Each `write()` adds one frame, which another process renders and encodes.

    `write()` waits only when that process is 0.4 s of video behind. A `.png` path keeps the last
    frame. `camera` can change between frames, and so can the model. An earlier file of the same
    name is kept if the `with` block raises, and, unless the recording is `live`, if the program
    ends without closing it.
    """

    def __init__(
        self,
        path: FilePath,
        *,
        size: Size = (1280, 720),
        fps: float = 30,
        camera: Viewpoint | None = None,
        quality: str = "auto",
        live: bool = False,
    ) -> None:
        self.path = checked_path(path, RenderValueError, "run.mp4")
        self.size = checked_size(size)
        self.fps = positive(fps, "fps", RenderValueError)
        self.camera = camera
        self.frame_count = 0
        self._closed = False
        quality = checked_quality(quality)
        container = _checked_container(self.path, self.size, self.fps)
        self.is_still = container == "png"
        if self.is_still and quality == "auto":
            quality = "best"
        self._source = FrameSource()
        self._backlog: deque[Reply] = deque()
        self._longest_backlog = math.ceil(_BACKLOG_SECONDS * self.fps)
        self._child, _ = start_renderer()
        try:
            self._file = self._child.create(
                VideoFile, self.path, container, self.size, self.fps, quality, live
            )
        except BaseException:
            self._child.stop()
            raise
        if self.path.suffix.lower() not in CONTAINERS:
            names = listed(CONTAINERS)
            _log.warning("%s does not end in %s, so it is written as MP4.", self.path, names)

    @property
    def closed(self) -> bool:
        """Whether it takes no more frames. In a forked process it never does."""
        return self._closed or self._child.inherited

    def never_wait(self) -> None:
        """Let frames queue up without limit, for a loop that a real robot paces."""
        self._longest_backlog = sys.maxsize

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
            self._abort()
            raise
        with uninterrupted():  # a frame is either sent and counted, or neither
            frame = self._source.make(model, *state, drawing or Drawing())
            self._backlog.append(self._child.call(self._file, "add", frame, self.camera))
            self.frame_count += 1

    def close(self) -> None:
        """Wait for the last frame and finish the file. Closing twice does no harm."""
        self._finish(complete=True)
        self._catch_up(0)

    def __exit__(self, *exception: object) -> None:
        if exception[0] is None:
            self.close()
        else:
            self._abort()

    def _abort(self) -> None:
        """End after an error, which later ones would only repeat."""
        self._finish(complete=False)
        self._backlog.clear()

    def _finish(self, *, complete: bool) -> None:
        try:
            with uninterrupted():
                if not self.closed:
                    self._backlog.append(self._child.call(self._file, "close", complete))
                    self._closed = True
                    self._child.stop(wait=False)
            self._child.stop()
        except KeyboardInterrupt:
            self._child.stop()  # the file is finished first, unless Ctrl-C is pressed again
            raise

    def _catch_up(self, allowed: int) -> None:
        """Wait until no more than `allowed` frames are unwritten, and raise their first error."""
        backlog = self._backlog
        while (
            backlog and not self._child.inherited and (len(backlog) > allowed or backlog[0].done())
        ):
            try:
                backlog[0].result()
            except RenderError:
                backlog.clear()
                raise
            backlog.popleft()


def _rows(value: ArrayLike | None, shape: tuple[int, int], what: str) -> Array | None:
    if value is None:
        return None
    return vector(np.ravel(value), math.prod(shape), what, RenderValueError).reshape(shape)


def _checked_container(path: Path, size: tuple[int, int], fps: float) -> str:
    container = CONTAINERS.get(path.suffix.lower(), "mp4")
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
