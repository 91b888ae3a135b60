"""`mjkin demo`: a Gen3 does a task under torque control, on video and in a trial file."""

import argparse
import contextlib
from collections.abc import Callable
from pathlib import Path

import mjkin
from mjkin.cli.demo import shelf
from mjkin.cli.demo.cube import GOAL, MASS, TOUCH, PickAndPlace, scene
from mjkin.cli.demo.task import Task

__all__ = ["GOAL", "MASS", "TOUCH", "PickAndPlace", "add_arguments", "run", "scene"]

_TASKS: dict[str, tuple[Callable[[bool], mjkin.SceneSpec], type[Task]]] = {
    "cube": (scene, PickAndPlace),
    "shelf": (shelf.scene, shelf.Shelving),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's flags."""
    parser.add_argument(
        "--task", choices=_TASKS, default="cube",
        help="weigh and place a cube (the default), or move objects from a bin into a shelf",
    )  # fmt: skip
    parser.add_argument(
        "--out", type=Path, default=Path("out"), metavar="DIR",
        help="where demo.mp4 and demo.mcap go, replacing earlier ones (default: out)",
    )  # fmt: skip
    parser.add_argument("--menagerie", action="store_true", help="use Menagerie's arm and gripper")
    parser.add_argument("--no-video", action="store_true", help="make no video; needs no OpenGL")
    parser.add_argument("--gui", action="store_true", help="show the run in a window")


def run(args: argparse.Namespace) -> int:
    """Run the trial and print what it measured."""
    args.out.mkdir(parents=True, exist_ok=True)
    video, trial = args.out / "demo.mp4", args.out / "demo.mcap"
    make_scene, make_task = _TASKS[args.task]
    with mjkin.Env(make_scene(args.menagerie)) as env, contextlib.ExitStack() as watchers:
        task = make_task(env)
        if args.gui or not args.no_video:
            task.annotate()
        if args.gui:
            watchers.enter_context(mjkin.Viewer(env, title="mjkin demo")).use_camera("demo")
        if not args.no_video:
            watchers.enter_context(mjkin.VideoRecorder(env, video, camera="demo"))
        watchers.enter_context(mjkin.TrialLog(env, trial, overwrite=True))
        result = env.run(task.watch, task.from_the_top_at_each_reset())
    if result is None:
        print("The window was closed before the end.")
        return 1
    print(result)
    print(f"wrote {trial}" if args.no_video else f"wrote {video} and {trial}")
    return 0
