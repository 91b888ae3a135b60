"""Pictures of a model's states, rendered in a child process. It needs no `Env`."""

import weakref
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from mjkin.closing import Closing
from mjkin.errors import RenderError
from mjkin.interrupts import uninterrupted
from mjkin.processes import ChildProcess
from mjkin.view.render.backends import start_renderer
from mjkin.view.render.drawing import Drawing
from mjkin.view.render.frame import FrameSource
from mjkin.view.render.quality import Size, checked_quality, checked_size
from mjkin.view.render.renderer import Renderer
from mjkin.view.render.viewpoints import Viewpoint

# The shared process, which ends with the last renderer that uses it.
_shared: weakref.WeakSet[ChildProcess] = weakref.WeakSet()


class RemoteRenderer(Closing):
    """Takes a `Camera`'s pictures. The quality "auto" is the same with and without a GPU.

    Args:
        own_process: Whether to start a process for it alone, to render in parallel with others.
    """

    def __init__(self, size: Size, quality: str = "auto", *, own_process: bool = False) -> None:
        self.size, self._quality = checked_size(size), checked_quality(quality)
        self._own_process = own_process
        self._child: ChildProcess | None = self._connect()

    @property
    def closed(self) -> bool:
        """Whether `close()` has been called."""
        return self._child is None

    def rgb(
        self, model: mujoco.MjModel, data: mujoco.MjData, viewpoint: Viewpoint | None
    ) -> NDArray[np.uint8]:
        """The colour picture, top row first."""
        return self.render("rgb", model, data, viewpoint)

    def render(
        self, method: str, model: mujoco.MjModel, data: mujoco.MjData, viewpoint: Viewpoint | None
    ) -> Any:
        """What a method of `Renderer` gives: "rgb", "depth" or "body_ids"."""
        if self._child is None:
            raise RenderError("This Camera is closed, or its Env is. Make a new one.")
        if not self._child.running:  # it has crashed, or this process is a fork
            self._child = self._connect()
        with uninterrupted():  # the source takes each frame that it makes as sent
            frame = self._source.make(model, data.qpos, data.mocap_pos, data.mocap_quat, Drawing())
            reply = self._child.call(self._key, method, frame, viewpoint)
        return reply.result()

    def close(self) -> None:
        """Free the renderer."""
        child, self._child = self._child, None
        if child is not None and self._own_process:
            child.stop()
        elif child is not None and child.running:
            child.call(self._key, "close")

    def _connect(self) -> ChildProcess:
        if self._own_process:
            child, _ = start_renderer()
        else:
            child = next((each for each in _shared if each.running), None) or start_renderer()[0]
            _shared.add(child)
        self._key = child.create(Renderer, self.size, self._quality, False)
        self._source = FrameSource()
        return child
