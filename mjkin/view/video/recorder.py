"""Recording an `Env` as it steps."""

import contextlib
from pathlib import Path

from mjkin.closing import Closing
from mjkin.holding import slow_work
from mjkin.interrupts import uninterrupted
from mjkin.scene.specs import FilePath
from mjkin.sim import Bystander, Env
from mjkin.spatial import positive
from mjkin.view.checks import check_open
from mjkin.view.notebook import recording_as_html
from mjkin.view.overlay import drawing_of
from mjkin.view.render.quality import RenderValueError, Size
from mjkin.view.render.viewpoints import Viewpoint, check_viewpoint
from mjkin.view.video.writer import VideoWriter

_ROUNDING = 1e-3  # of a timestep


class VideoRecorder(Closing):
    """Records an `Env` by simulated time, with no display, until it or the `Env` is closed.

    Another process renders and encodes copies of the state. No frame is dropped: the simulation
    waits when it gets too far ahead, and a real robot's frames queue up. The video runs on through
    resets, restores and rebuilds.

    Args:
        path: An `.mp4`, `.mov` or `.mkv` (H.264), a `.gif`, or a `.png` for a still of the last
            state. An earlier video of that name is replaced when the recording has ended well.
        size: Width and height, or "360p", "480p", "720p", "1080p", "2k" or "4k".
        camera: A model camera's name, a `FreeCamera`, a `TrackingCamera`, or None for a view of
            the robots and objects.
        quality: "plain", "smooth" (anti-aliased), "shadows", "best" (both, and reflections), or
            "auto": the best on a GPU, and one of the two effects without one.
        speed: Simulated seconds per second of video; 0.25 is slow motion.

    Raises:
        RenderError: At once if the path cannot be written or nothing can be rendered; from
            `env.step()` or `close()` if writing fails later.
    """

    @slow_work()
    def __init__(
        self,
        env: Env,
        path: FilePath,
        *,
        size: Size = (1280, 720),
        fps: float = 30,
        camera: Viewpoint | None = None,
        quality: str = "auto",
        speed: float = 1.0,
    ) -> None:
        check_open(env, "VideoRecorder")
        check_viewpoint(env.model, camera)
        speed = positive(speed, "speed", RenderValueError)
        self._env = env
        with contextlib.ExitStack() as on_interrupt:
            self._writer = on_interrupt.enter_context(
                VideoWriter(path, size=size, fps=fps, camera=camera, quality=quality, live=True)
            )
            if not env.is_simulated:
                self._writer.never_wait()
            self._sampler = _Sampler(self._writer, speed / self._writer.fps)
            env.add_observer(self._sampler)
            on_interrupt.pop_all()

    @property
    def camera(self) -> Viewpoint | None:
        """Where the next frame is taken from. It can be changed at any time."""
        return self._writer.camera

    @camera.setter
    def camera(self, camera: Viewpoint | None) -> None:
        check_viewpoint(self._env.model, camera)
        self._writer.camera = camera

    @property
    def path(self) -> Path:
        """The file, as an absolute path."""
        return self._writer.path

    @property
    def frame_count(self) -> int:
        """How many frames have been taken."""
        return self._writer.frame_count

    @property
    def closed(self) -> bool:
        """Whether the recording has ended."""
        return self._writer.closed

    def close(self) -> None:
        """Wait for the last frame and finish the file. Closing twice does no harm."""
        self._sampler.closed(self._env)

    def _repr_html_(self) -> str | None:
        return recording_as_html(self.path) if self.closed else None


class _Sampler(Bystander):
    """Takes frame k just before the step during which the recording reaches k frame periods."""

    def __init__(self, writer: VideoWriter, period: float) -> None:
        self._writer = writer
        self._period = period
        self._elapsed = 0.0  # env.time starts again at each reset
        self._step_began = 0.0

    def before_step(self, env: Env) -> bool:
        writer, self._step_began = self._writer, env.time
        if writer.closed:  # after a failure, or in a forked process; the simulation goes on
            env.remove_observer(self)
        elif not writer.is_still:
            end_of_step = self._elapsed + (1 - _ROUNDING) * env.timestep
            while writer.frame_count * self._period < end_of_step:
                self._write(env)
        return True

    def stepped(self, env: Env) -> None:
        self._elapsed += env.timestep if env.is_simulated else env.time - self._step_began

    @slow_work()
    def closed(self, env: Env) -> None:
        try:
            if self._writer.frame_count == 0 and not self._writer.closed:
                with uninterrupted():
                    self._write(env)
        finally:
            self._writer.close()
            env.remove_observer(self)

    def _write(self, env: Env) -> None:
        data = env.data
        self._writer.write(
            env.model, data.qpos, data.mocap_pos, data.mocap_quat, drawing=drawing_of(env)
        )
