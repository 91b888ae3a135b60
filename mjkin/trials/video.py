"""A video of a trial, made afterwards."""

import math

import mujoco
from tqdm import tqdm

from mjkin.errors import TrialError
from mjkin.scene.specs import FilePath
from mjkin.spatial import positive
from mjkin.trials.log.trial import Trial, as_trial, checked_span, output_path
from mjkin.view.render.quality import Size
from mjkin.view.render.viewpoints import Viewpoint, check_viewpoint, exists
from mjkin.view.video.writer import VideoWriter


def render_trial(
    trial: Trial | FilePath,
    path: FilePath,
    *,
    camera: Viewpoint | None = None,
    size: Size = (1280, 720),
    fps: float = 30,
    speed: float = 1.0,
    start: float | None = None,
    end: float | None = None,
    quality: str = "auto",
    progress: bool = False,
) -> int:
    """Make a video from a trial or its file, and return the number of frames.

    It needs neither the scene's files nor a display. `path`, `camera`, `size` and `quality` are
    as for `VideoRecorder`; a `.png` shows the moment `end`, or else `start`, or else the last.

    Args:
        speed: Simulated seconds per second of video; 0.25 is slow motion.
        start: Where to begin, on the clock of `Trial.elapsed`.
        end: Where to stop.
        progress: Whether to show a progress bar.
    """
    trial = as_trial(trial)
    first, last = checked_span(trial, start, end)
    period = positive(speed, "speed", TrialError) / positive(fps, "fps", TrialError)
    path = output_path(trial, path)
    if path.suffix.lower() == ".png":
        moments = [first if start is not None and end is None else last]
    else:
        count = max(1, math.ceil((last - first) / period - 1e-6))
        moments = [first + frame * period for frame in range(count)]
    check_viewpoint(_model_with(trial, camera, moments[0], moments[-1]), camera)
    with VideoWriter(path, size=size, fps=fps, quality=quality) as writer:
        for moment in tqdm(moments, unit="frame", disable=not progress):
            model, data = trial.state_at(moment)
            writer.camera = camera if exists(model, camera) else None
            writer.write(model, data.qpos, data.mocap_pos, data.mocap_quat)
    return len(moments)


def _model_with(
    trial: Trial, camera: Viewpoint | None, first: float, last: float
) -> mujoco.MjModel:
    """The first scene that has what `camera` names, which may come and go; else the last one."""
    rebuilds = [
        e.elapsed for e in trial.events if e.kind == "rebuild" and first < e.elapsed <= last
    ]
    for moment in [first, *rebuilds]:
        model, _ = trial.state_at(moment)
        if exists(model, camera):
            break
    return model
