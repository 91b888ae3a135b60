"""Scenes whose pictures are easy to judge, and ways to read those pictures."""

import subprocess
import sys
import textwrap
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import psutil

import mjkin
from mjkin import robots

RED, BLUE = (1, 0, 0, 1), (0, 0, 1, 1)
SMALL = {"size": (160, 120), "quality": "plain"}
# Seen from here +x is right and +z is up, and a metre at y = 0 is PIXELS_PER_METRE.
FRONT = mjkin.FreeCamera((0, 0, 0), 2.0, 90, 0)
PIXELS_PER_METRE = 60 / (2.0 * np.tan(np.radians(22.5)))


def cube(name="cube", pos=(0, 0, 0), rgba=RED, half=0.05, **more):
    return mjkin.SceneObject(
        name=name,
        shape=mjkin.Shape.BOX,
        size=(half,) * 3,
        mass=1.0,
        friction=(1, 0.02, 0.001),
        pos=pos,
        rgba=rgba,
        **more,
    )


def space(*objects, timestep=0.002, cameras=()):
    """A red cube afloat in the dark."""
    return mjkin.Env(
        mjkin.SceneSpec(
            timestep=timestep,
            add_floor=False,
            add_skybox=False,
            gravity=(0, 0, 0),
            objects=list(objects) or [cube()],
            cameras=list(cameras),
        )
    )


def cell(*, cameras=(), menagerie=False):
    """The Gen3 on its table, with a cube."""
    table = mjkin.SceneObject(name="table", path=mjkin.assets.path("table"))
    arm = robots.kinova_gen3(
        ft_sensor=True, gripper=True, menagerie=menagerie, attach_to="table_top", pos=(-0.3, 0, 0)
    )
    return mjkin.Env(
        mjkin.SceneSpec(
            timestep=0.001,
            add_floor=True,
            add_skybox=True,
            objects=[table, cube(pos=(0.25, -0.15, 0.77), half=0.02)],
            robots=[arm],
            cameras=list(cameras),
        )
    )


def decode(path):
    """Every frame in a file, as it is stored, and the file's metadata."""
    reader = imageio_ffmpeg.read_frames(f"file:{path}", output_params=["-fps_mode", "passthrough"])
    meta = next(reader)
    width, height = meta["size"]
    return [np.frombuffer(each, np.uint8).reshape(height, width, 3) for each in reader], meta


def ffmpeg_writing(path):
    """The encoder of a recording, which may be writing to a temporary folder."""
    children = psutil.Process().children(recursive=True)
    (process,) = (each for each in children if each.cmdline()[-1].endswith(f"/{path.name}"))
    return process


def coloured(picture, channel):
    """Where the picture is clearly red (0), green (1) or blue (2)."""
    picture = picture.astype(int)
    return picture[..., channel] > 2 * np.delete(picture, channel, axis=2).max(axis=2) + 30


def centre(mask):
    """Column and row of the middle of a mask."""
    assert mask.any()
    return np.argwhere(mask).mean(axis=0)[::-1]


def seen_from_front(picture, channel=0):
    """The x and z of a coloured cube, whose near face is what is seen."""
    column, row = centre(coloured(picture, channel))
    return np.array([column - 79.5, 59.5 - row]) / PIXELS_PER_METRE * 0.98


def start_script(folder, source, **options):
    """Run a user's script, which has no __main__ guard, with this module's names at hand."""
    script = folder / "script.py"
    root = str(Path(__file__).parents[2])
    preamble = f"import sys; sys.path.insert(0, {root!r})\nfrom tests.view.scenes import *\n"
    script.write_text(preamble + textwrap.dedent(source))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, script], cwd=folder, **pipes, **options)


def without_gl(folder, monkeypatch):
    """Hide the system's GL libraries from processes started from now on."""
    folder.mkdir()
    for name in ("EGL", "GL", "GLX", "OpenGL", "OSMesa"):
        for suffix in ("", *(f".{version}" for version in range(10))):
            (folder / f"lib{name}.so{suffix}").touch()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folder))
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
