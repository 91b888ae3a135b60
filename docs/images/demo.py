"""Draws demo.png: the demo's arm as it carries the cube."""

from pathlib import Path

import mjkin
from mjkin.cli import demo

with mjkin.Env(demo.scene(menagerie=False)) as env:
    task = demo.PickAndPlace(env)
    task.annotate()
    motion = task.motion()
    while not task.stage.startswith("carrying"):
        env.run(motion, duration=0.1)
    env.run(motion, duration=0.9)
    path = Path(__file__).with_suffix(".png")
    with mjkin.VideoRecorder(env, path, size=(1120, 630), camera="demo", quality="best"):
        env.step()
