"""Recording at 640 x 480 and 30 fps beside an operational-space loop.

The figures are in wall time, since the work is spread over processes: run it on an idle machine.
"""

import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import imageio.v2 as imageio
import mujoco
import numpy as np

import mjkin
from mjkin import controllers, robots

SIZE, FPS = (640, 480), 30
SECONDS, BASELINE_SECONDS = 10.0, 1.0
CAMERA = mjkin.CameraSpec(name="front", pos=(0.75, -1.35, 1.65), look_at=(0, 0, 1.0), fovy=45)


def moving_cell(menagerie: bool) -> tuple[mjkin.Env, object]:
    """The arm on its table, and a task that keeps every link of it moving."""
    table = mjkin.SceneObject(name="table", path=mjkin.assets.path("table"))
    cube = mjkin.SceneObject(
        name="cube",
        shape=mjkin.Shape.BOX,
        size=(0.02, 0.02, 0.02),
        mass=0.1,
        friction=(1.0, 0.02, 0.001),
        pos=(0.2, -0.15, 0.77),
    )
    robot = robots.kinova_gen3(
        ft_sensor=True, gripper=True, menagerie=menagerie, attach_to="table_top", pos=(-0.3, 0, 0)
    )
    env = mjkin.Env(
        mjkin.SceneSpec(
            timestep=0.001,
            add_floor=True,
            add_skybox=True,
            objects=[table, cube],
            robots=[robot],
            cameras=[CAMERA],
        )
    )
    arm = env.create_robot()
    law, home = controllers.OperationalSpace(arm), arm.tcp_pose

    def to_and_fro() -> mjkin.Motion[None]:
        while True:
            for side in (-0.15, 0.15):
                goal = home.translation + np.array([0.0, side, -0.2])
                yield from law.move_to(mjkin.pose(goal, mjkin.quat_of(home)), 1.0)

    return env, to_and_fro()


def recorder_speed(menagerie: bool, folder: Path) -> float:
    """Simulated seconds per second, from before the recorder starts until its file is finished."""
    env, task = moving_cell(menagerie)
    started = time.perf_counter()
    with env, mjkin.VideoRecorder(env, folder / "ours.mp4", size=SIZE, fps=FPS, camera="front"):
        env.run(task, duration=SECONDS)
    return SECONDS / (time.perf_counter() - started)


def baseline_speed(folder: Path) -> float:
    """The same for `mujoco.Renderer` and imageio in the loop, but leaving out their start."""
    env, task = moving_cell(menagerie=True)
    renderer = mujoco.Renderer(env.model, height=SIZE[1], width=SIZE[0])
    renderer.update_scene(env.data, "front")
    renderer.render()
    frames = 0

    def record() -> None:
        nonlocal frames
        if env.time >= frames / FPS:
            renderer.update_scene(env.data, "front")
            writer.append_data(renderer.render())
            frames += 1

    started = time.perf_counter()
    with env, renderer, imageio.get_writer(folder / "baseline.mp4", fps=FPS) as writer:
        env.run(task, record, duration=BASELINE_SECONDS)
    return BASELINE_SECONDS / (time.perf_counter() - started)


def measure() -> list[tuple[str, str, str, bool]]:
    """Rows of work, target, measured and whether the target is met."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        embedded = recorder_speed(False, folder)
        work = "Record the embedded cell with shadows, 640 x 480 at 30 fps"
        rows = [(work, ">= 1x real time", f"{embedded:.2f}x", embedded >= 1)]
        if importlib.util.find_spec("mujoco_menagerie"):
            ours = recorder_speed(True, folder)
            # mujoco.Renderer's back end is fixed at import, so it needs a process of its own.
            baseline = subprocess.run(
                [sys.executable, "-m", "benchmarks.recording", name],
                env={"MUJOCO_GL": "cgl" if sys.platform == "darwin" else "egl", **os.environ},
                cwd=Path(__file__).parents[1],
                stdout=subprocess.PIPE,
                check=True,
            )
            ratio = ours / float(baseline.stdout)
            work = "Record Menagerie's meshes, against mujoco.Renderer's defaults and imageio"
            measured = f"{ratio:.1f}x ({ours:.2f}x real time)"
            rows.append((work, ">= 5x faster", measured, ratio >= 5))
    return rows


if __name__ == "__main__":
    if sys.argv[1:]:
        print(baseline_speed(Path(sys.argv[1])))
    else:
        for row in measure():
            print(*row[:3], "met" if row[3] else "MISSED", sep=" | ")
