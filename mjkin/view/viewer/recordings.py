"""Recordings that are started and stopped from the viewer's keys."""

import itertools
import logging

from mjkin.errors import RenderError
from mjkin.paths import checked_path
from mjkin.scene.specs import FilePath
from mjkin.sim import Env
from mjkin.spatial import positive
from mjkin.view.render.quality import RenderValueError, Size, checked_size
from mjkin.view.render.viewpoints import TrackingCamera, Viewpoint, camera_names, exists
from mjkin.view.video.recorder import VideoRecorder
from mjkin.view.video.writer import check_even

_BUILT_IN_CAMERAS = ("current view", "free", "tracking")


class KeyRecordings:
    """Numbered videos in one folder. A key press that fails is logged, and the run goes on."""

    def __init__(self, env: Env, folder: FilePath, size: Size, fps: float, quality: str) -> None:
        self._env = env
        self._folder = checked_path(folder, RenderValueError, "videos")
        self._size = checked_size(size)
        check_even(self._size)
        self._fps = positive(fps, "video_fps", RenderValueError)
        self._quality = quality
        self._choice = 0
        self._last_result = "off"
        self.recorder: VideoRecorder | None = None

    def toggle(self) -> None:
        """Start a recording, or finish the one that is running."""
        try:
            if self.recorder is not None:
                self.stop()
                return
            paths = (self._folder / f"recording-{number:03}.mp4" for number in itertools.count(1))
            path = next(path for path in paths if not path.exists())
            self.recorder = VideoRecorder(
                self._env, path, size=self._size, fps=self._fps, quality=self._quality
            )
        except RenderError as error:
            self._last_result = "failed: see the log"
            logging.getLogger("mjkin").error("%s", error)

    def stop(self) -> None:
        """Finish the recording, if there is one."""
        recorder, self.recorder = self.recorder, None
        if recorder is not None:
            recorder.close()
            self._last_result = f"saved {recorder.path.name}"
            logging.getLogger("mjkin").info("Saved %s.", recorder.path)

    def next_camera(self) -> None:
        """Go on to the next choice of camera."""
        self._choice = (self._choice + 1) % len(self._choices())

    def aim(self, window_view: Viewpoint | None, selected: str | None) -> None:
        """Keep the recorder on the chosen camera."""
        if self.recorder is not None and self.recorder.closed:
            self.recorder, self._last_result = None, "stopped"
        if self.recorder is None:
            return
        choices = self._choices()
        tracked = selected or self._body_to_track()
        cameras = [window_view, None, TrackingCamera(tracked), *choices[len(_BUILT_IN_CAMERAS) :]]
        camera = cameras[self._choice % len(choices)]
        self.recorder.camera = camera if exists(self._env.model, camera) else None

    def describe(self) -> str:
        """A line for the status box."""
        choices = self._choices()
        state = self._last_result if self.recorder is None else f"REC {self.recorder.path.name}"
        return f"{state} ({choices[self._choice % len(choices)]})"

    def _choices(self) -> list[str]:
        return [*_BUILT_IN_CAMERAS, *camera_names(self._env.model)]

    def _body_to_track(self) -> str:
        model, robots = self._env.model, self._env.robots
        return robots[0].tip_body if robots else model.body(model.nbody - 1).name
