"""Draws shelf.png: the shelf demo's arm as it sets the can down."""

from pathlib import Path

import mjkin
from mjkin.cli.demo import shelf

with mjkin.Env(shelf.scene(menagerie=False)) as env:
    task = shelf.Shelving(env)
    motion = task.motion()
    while task.stage != "shelving the can":
        env.run(motion, duration=0.1, rate=250)
    env.run(motion, duration=3.0, rate=250)
    path = Path(__file__).with_suffix(".png")
    with mjkin.VideoRecorder(env, path, size=(1120, 630), camera="demo", quality="best"):
        env.step()
