"""What a `Viewer` does as its `Env` steps."""

import logging
import math
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

import mujoco
import numpy as np

from mjkin.errors import RenderError
from mjkin.holding import slow_work
from mjkin.interrupts import deferral, uninterrupted
from mjkin.processes import ChildProcess, Reply
from mjkin.sim import Env, Observer
from mjkin.view.overlay import drawing_of
from mjkin.view.render.backends import has_display, install_advice, start_gl_process
from mjkin.view.render.drawing import Drawing
from mjkin.view.render.frame import FrameSource
from mjkin.view.render.viewpoints import Viewpoint, exists
from mjkin.view.viewer.drag import Drag
from mjkin.view.viewer.pacing import Pacer
from mjkin.view.viewer.recordings import KeyRecordings
from mjkin.view.viewer.status import HELP, HELP_HINT, status_lines
from mjkin.view.viewer.window import STATE, UserInput, Window, WindowContent

REDRAW_SECONDS = 1 / 60
_SHORTEST_SLEEP = 0.002
_OPEN_SECONDS = 120.0


def open_window(title: str, quality: str, first: WindowContent) -> tuple[ChildProcess, int]:
    """A child process with a `Window` in it, and the window's key."""
    if not has_display():
        raise RenderError(
            "The viewer needs a display, but DISPLAY is not set. Run from a desktop or with "
            "'ssh -X', or record with VideoRecorder, which needs none."
        )
    python = sys.executable
    if sys.platform == "darwin":  # MuJoCo's launcher, which keeps the main thread for the window
        python = shutil.which("mjpython", path=Path(python).parent) or "mjpython"
    child = start_gl_process("glfw", python)
    try:
        return child, child.create(Window, title, quality, first, timeout=_OPEN_SECONDS)
    except (RenderError, TimeoutError) as error:
        child.kill()
        raise RenderError(
            f"The viewer's window did not open: {error or 'no answer'}\nCheck that the display "
            f"can be reached. If it lacks OpenGL: {install_advice(window=True)}"
        ) from None
    except BaseException:
        child.kill()
        raise


def content_of(
    source: FrameSource, model: mujoco.MjModel, data: mujoco.MjData, drawing: Drawing
) -> WindowContent:
    """The window's content for a state, without the text boxes."""
    state = np.empty(mujoco.mj_stateSize(model, STATE))
    mujoco.mj_getState(model, data, state, STATE)
    frame = source.make(model, data.qpos, None, None, drawing)
    return WindowContent(frame, state, model.opt.disableactuator)


class Session(Observer):
    """Sends states to the window and acts on its input. It never waits for a redraw."""

    def __init__(
        self,
        env: Env,
        title: str,
        quality: str,
        factor: float,
        camera: Viewpoint,
        recordings: KeyRecordings,
    ) -> None:
        self.pacer = Pacer(factor, time.perf_counter())
        self.recordings = recordings
        self.paused = False
        self.is_open = True
        self.input = UserInput(camera=camera)
        self.next_camera: Viewpoint | None = camera
        self.callbacks: dict[str, list[Callable[[], object]]] = {}
        self._env = env
        self._drag = Drag(env)
        self._source = FrameSource()
        self._help = HELP_HINT
        self._reply: Reply | None = None
        self._next_redraw = -math.inf
        self._actions: dict[str, Callable[[], object]] = {
            "space": lambda: setattr(self, "paused", not self.paused),
            ",": self.pacer.slower,
            ".": self.pacer.faster,
            "backspace": env.reset,
            "d": lambda: self._child.call(self._window, "deselect"),
            "f1": lambda: setattr(self, "_help", HELP_HINT if self._help is HELP else HELP),
            "f9": recordings.toggle,
            "f10": recordings.next_camera,
        }
        self._child, self._window = open_window(title, quality, self._content())
        self.pacer.restart(time.perf_counter())

    def before_step(self, env: Env) -> bool:
        if self._child.inherited:  # a forked process runs on without the window
            self.closed(env)
            return True
        while self.update():
            now = time.perf_counter()
            if self.paused:
                self.pacer.restart(now + REDRAW_SECONDS)
            wait = self.pacer.wait(now) if env.is_simulated or self.paused else 0.0
            if wait < _SHORTEST_SLEEP:
                self._drag.apply()
                return True
            with slow_work():
                time.sleep(min(wait, REDRAW_SECONDS))
            deferral.deliver()  # the step holds Ctrl-C back, and a pause can last for ever
        return False

    def stepped(self, env: Env) -> None:
        self.pacer.stepped(env.timestep, time.perf_counter())

    def rebuilt(self, env: Env) -> None:
        self._drag.release()

    def closed(self, env: Env) -> None:
        env.remove_observer(self)
        self._shut()

    def update(self) -> bool:
        """When a redraw is due, act on the input and send the state. False once closed."""
        if self._child.inherited:
            return False
        now = time.perf_counter()
        if now >= self._next_redraw and self.is_open:
            self._next_redraw = now + REDRAW_SECONDS
            if self._reply is not None and self._reply.done():
                reply, self._reply = self._reply, None
                self._act_on(reply)
            if self._reply is None and self.is_open:
                with uninterrupted():  # the source takes each frame that it makes as sent
                    self._reply = self._child.call(self._window, "show", self._content())
        return self.is_open

    def _act_on(self, reply: Reply) -> None:
        try:
            latest = reply.result()
        except RenderError as error:
            if self._child.exit_status != 0:
                logging.getLogger("mjkin").error("The viewer's window was lost. %s", error)
            self._shut()
            return
        self.input = latest
        with uninterrupted():
            self._drag.follow(latest.selected, latest.drag)
        if latest.reset:
            self._env.reset()
        for key in latest.pressed:
            built_in = [self._actions[key]] if key in self._actions else []
            for action in tuple(self.callbacks.get(key, built_in)):
                if self.is_open:
                    action()
        self.recordings.aim(latest.camera, latest.selected)

    def _content(self) -> WindowContent:
        env = self._env
        drawing, status = drawing_of(env), status_lines(env, self.pacer, self.paused)
        content = content_of(self._source, env.model, env.data, drawing)
        selected = [("Selected", self.input.selected)] if self.input.selected else []
        content.status = [*status, *selected, ("Recording", self.recordings.describe())]
        content.help = self._help
        content.taken_keys = {*self._actions, *self.callbacks}
        camera, self.next_camera = self.next_camera, None
        content.camera = camera if exists(env.model, camera) else None
        return content

    @slow_work()
    def _shut(self) -> None:
        if self.is_open:
            try:
                with uninterrupted():
                    self.is_open = False
                    self.input = UserInput(camera=self.input.camera)
                    self._child.kill()  # it holds nothing to save, and this cannot hang
                    self._drag.release()
            finally:
                self.recordings.stop()
