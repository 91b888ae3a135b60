"""Checking that OpenGL, ffmpeg and a display work on this machine."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import mujoco

from mjkin.errors import RenderError
from mjkin.view.render.backends import start_renderer
from mjkin.view.render.drawing import Drawing
from mjkin.view.render.frame import FrameSource
from mjkin.view.video.encoder import find_ffmpeg
from mjkin.view.video.writer import VideoWriter
from mjkin.view.viewer.session import content_of, open_window

_BALL = '<mujoco><worldbody><geom size="0.1"/></worldbody></mujoco>'


class Finding(NamedTuple):
    """`detail` says what was found, or what is wrong and what to do about it."""

    works: bool
    detail: str


def check_graphics() -> dict[str, Finding]:
    """Try "OpenGL", "ffmpeg", "video" and "viewer". With a display, a window opens for a moment."""
    findings = {"OpenGL": _attempt(_opengl), "ffmpeg": _attempt(_ffmpeg)}
    lacking = " and ".join(name for name, finding in findings.items() if not finding.works)
    findings["video"] = Finding(False, f"It needs {lacking}.") if lacking else _attempt(_video)
    findings["viewer"] = _attempt(_viewer)
    return findings


def _attempt(check: Callable[[], str]) -> Finding:
    try:
        return Finding(True, check())
    except RenderError as error:
        return Finding(False, str(error))


def _opengl() -> str:
    child, description = start_renderer()
    child.stop()
    return description


def _ffmpeg() -> str:
    program, banner = find_ffmpeg()
    return f"{banner.partition(' Copyright')[0].removeprefix('ffmpeg version ')}, {program}"


def _video() -> str:
    model = mujoco.MjModel.from_xml_string(_BALL)
    with (
        tempfile.TemporaryDirectory() as folder,
        VideoWriter(Path(folder, "test.mp4"), size=(64, 64), quality="plain") as writer,
    ):
        writer.write(model, model.qpos0)
    return "wrote an H.264 test clip"


def _viewer() -> str:
    model = mujoco.MjModel.from_xml_string(_BALL)
    first = content_of(FrameSource(), model, mujoco.MjData(model), Drawing())
    child, window = open_window("mjkin", "plain", first)
    try:
        return f"opened a window, {child.call(window, 'describe').result()}"
    finally:
        child.kill()
