"""The interactive window."""

import math
import time
from collections.abc import Callable

from numpy.typing import ArrayLike

from mjkin.closing import Closing
from mjkin.holding import slow_work
from mjkin.interrupts import deferral
from mjkin.scene.specs import FilePath
from mjkin.sim import Env
from mjkin.spatial import positive
from mjkin.view.checks import check_open
from mjkin.view.render.frame import posed_copy
from mjkin.view.render.quality import RenderValueError, Size, checked_quality
from mjkin.view.render.viewpoints import FreeCamera, Viewpoint, check_viewpoint, overview
from mjkin.view.video.recorder import VideoRecorder
from mjkin.view.viewer.keys import checked_key
from mjkin.view.viewer.recordings import KeyRecordings
from mjkin.view.viewer.session import REDRAW_SECONDS, Session

_NARROWEST_WINDOW = 4 / 3


class Viewer(Closing):
    """A window on an `Env`. The control loop stays as it is.

    `env.step()` paces itself to the clock, waits while paused, applies what the mouse drags and
    resets on request. Once the user closes the window it returns False, until `close()` is called.
    F1 in the window lists the keys.

    Args:
        realtime_factor: Simulated seconds per second; `math.inf` never waits.
        camera: The first view, as for `use_camera`.
        quality: As for `VideoRecorder`.
        video_folder: Where F9 writes `recording-001.mp4` and so on, at `video_size` and
            `video_fps`.

    Raises:
        RenderError: If there is no display, or no window can be opened on it.
    """

    @slow_work()
    def __init__(
        self,
        env: Env,
        *,
        title: str = "mjkin",
        realtime_factor: float = 1.0,
        camera: Viewpoint | None = None,
        quality: str = "auto",
        video_folder: FilePath = ".",
        video_size: Size = (1280, 720),
        video_fps: float = 30,
    ) -> None:
        check_open(env, "Viewer")
        self._env = env
        recordings = KeyRecordings(
            env, video_folder, video_size, video_fps, checked_quality(quality)
        )
        factor = _checked_factor(realtime_factor)
        self._session = Session(
            env, str(title), quality, factor, self._resolved(camera), recordings
        )
        env.add_observer(self._session)

    @property
    def is_open(self) -> bool:
        """False once the window has closed."""
        return self._session.is_open

    @property
    def paused(self) -> bool:
        """While it is True, `env.step()` waits. Space toggles it."""
        return self._session.paused

    @paused.setter
    def paused(self, paused: bool) -> None:
        self._session.paused = bool(paused)

    @property
    def realtime_factor(self) -> float:
        """The speed that is asked for. The keys `,` and `.` change it too."""
        return self._session.pacer.factor

    @realtime_factor.setter
    def realtime_factor(self, factor: float) -> None:
        self._session.pacer.factor = _checked_factor(factor)

    @property
    def selected_body(self) -> str | None:
        """The body that was double-clicked."""
        return self._session.input.selected

    @property
    def camera(self) -> Viewpoint | None:
        """The view in the window at its last redraw, ready to give to a recorder or a `Camera`."""
        return self._session.input.camera

    @property
    def recorder(self) -> VideoRecorder | None:
        """The recording that F9 has started, while it runs."""
        return self._session.recordings.recorder

    def key_pressed(self, key: str) -> bool:
        """Whether a key is down. A quick tap counts for one redraw, so a loop cannot miss it.

        A key is its character or a name such as "space", "left" or "f5". Once asked about, it no
        longer does what it did in the viewer.
        """
        key, latest = checked_key(key), self._session.input
        self._session.callbacks.setdefault(key, [])
        return key in latest.held or key in latest.pressed

    def on_key(self, key: str, callback: Callable[[], object]) -> None:
        """Call a function at each press of a key, in place of what the key did in the viewer.

        It is called from inside `env.step()`, also while paused, so it may change the `Env`.
        """
        key = checked_key(key)
        if not callable(callback):
            raise RenderValueError(f"on_key needs a function to call, but got {callback!r}.")
        self._session.callbacks.setdefault(key, []).append(callback)

    def use_camera(self, camera: Viewpoint | None = None) -> None:
        """Look from a model camera, a `FreeCamera` or a `TrackingCamera`; None frames the scene."""
        self._session.next_camera = self._resolved(camera)

    def set_free_camera(
        self, lookat: ArrayLike, distance: float, azimuth: float, elevation: float
    ) -> None:
        """Move the free camera, as `FreeCamera` describes it."""
        self.use_camera(FreeCamera(lookat, distance, azimuth, elevation))

    def update(self) -> bool:
        """Show the state and act on keys, in a loop that does not step. False once closed."""
        return self._session.update()

    def hold(self) -> None:
        """Keep showing the scene, with time standing still, until the user closes the window."""
        self.paused = True
        while self.update():
            with slow_work():
                time.sleep(REDRAW_SECONDS)
            deferral.deliver()  # inside `env.run()`, Ctrl-C is being held back

    def close(self) -> None:
        """Close the window and let the `Env` run on without it. Closing twice does no harm."""
        self._session.closed(self._env)

    def _resolved(self, camera: Viewpoint | None) -> Viewpoint:
        model = self._env.model
        check_viewpoint(model, camera)
        return camera or overview(model, posed_copy(model, self._env.data), _NARROWEST_WINDOW)


def _checked_factor(factor: float) -> float:
    return math.inf if factor == math.inf else positive(factor, "realtime_factor", RenderValueError)
