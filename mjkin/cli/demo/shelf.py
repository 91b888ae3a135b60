"""`mjkin demo --task shelf`: move objects from a bin into a shelf, given only where they go."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

import mjkin
from mjkin import Shape, controllers, robots
from mjkin.cli.demo.task import Task

_TURNS = 12  # about the vertical; an object may stand in the shelf at any of them


@dataclass
class Item:
    """An object that stands in the bin at `start`, and belongs on a `board` at `goal`."""

    fields: dict[str, Any]
    height: float  # of its centre
    start: tuple[float, float, float]  # x, y and yaw from the middle of the bin
    board: str
    goal: tuple[float, float]  # from the middle of the board


ITEMS = {
    "box": Item(
        {"shape": Shape.BOX, "size": (0.02, 0.035, 0.05), "mass": 0.2, "rgba": (0.9, 0.45, 0.1, 1)},
        height=0.05, start=(0.06, 0.09, 0.5), board="shelf_upper", goal=(-0.04, 0.1),
    ),
    "can": Item(
        {"shape": Shape.CYLINDER, "size": (0.03, 0.058), "mass": 0.35, "rgba": (0.8, 0.1, 0.15, 1)},
        height=0.058, start=(0.05, -0.09, 0.0), board="shelf_upper", goal=(-0.04, -0.1),
    ),
    "ball": Item(
        {"shape": Shape.SPHERE, "size": (0.03,), "mass": 0.06, "rgba": (0.75, 0.85, 0.15, 1)},
        height=0.03, start=(-0.06, 0.04, 0.0), board="shelf_lower", goal=(-0.05, 0.1),
    ),
    "bar": Item(
        {"shape": Shape.BOX, "size": (0.05, 0.014, 0.014), "mass": 0.1, "rgba": (0.5, 0.3, 0.7, 1)},
        height=0.014, start=(-0.06, -0.08, 1.1), board="shelf_lower", goal=(-0.04, -0.1),
    ),
}  # fmt: skip


@dataclass
class Result:
    """How far each object is from its goal at the end, in metres."""

    errors: dict[str, float]

    def __str__(self) -> str:
        return "\n".join(
            f"placement error  {1000 * error:.2f} mm  {name}" for name, error in self.errors.items()
        )


def scene(menagerie: bool) -> mjkin.SceneSpec:
    """The arm on its table, the bin to its right with the objects in it, and the shelf."""
    arm = robots.kinova_gen3(
        ft_sensor=True, gripper=True, menagerie=menagerie, attach_to="table_top", pos=(-0.4, 0, 0)
    )
    bin_floor = np.array([-0.05, -0.24, 0.76])
    furniture = [
        mjkin.SceneObject(name="table", path=mjkin.assets.path("table")),
        mjkin.SceneObject(name="bin", path=mjkin.assets.path("bin"), pos=(*bin_floor[:2], 0.75)),
        mjkin.SceneObject(
            name="shelf", path=mjkin.assets.path("shelf"), pos=(0.4, 0.12, 0.75), quat=_yaw(0.25)
        ),
    ]
    items = [
        mjkin.SceneObject(
            name=name,
            pos=bin_floor + np.array([*item.start[:2], item.height]),
            quat=_yaw(item.start[2]),
            friction=(0.8, 0.005, 0.0005),
            condim=6,
            **item.fields,
        )
        for name, item in ITEMS.items()
    ]
    camera = mjkin.CameraSpec(
        name="demo", attach_to="table_top", pos=(-0.85, -1.35, 0.95), look_at=(0, 0, 0.25), fovy=36
    )
    return mjkin.SceneSpec(
        timestep=0.001,
        add_floor=True,
        add_skybox=True,
        robots=[arm],
        objects=[*furniture, *items],
        cameras=[camera],
        contacts="firm",
    )


def _yaw(angle: float) -> tuple[float, float, float, float]:
    return 0.0, 0.0, math.sin(angle / 2), math.cos(angle / 2)


class Shelving(Task[Result]):
    """The task. Every grasp and every path is found from the scene's geometry."""

    def __init__(self, env: mjkin.Env) -> None:
        super().__init__(env)
        self.osc = controllers.OperationalSpace(self.arm)
        self.goals = {
            name: env.site_pose(item.board).act(np.array([*item.goal, item.height]))
            for name, item in ITEMS.items()
        }

    def motion(self) -> mjkin.Motion[Result]:
        """The whole trial."""
        for name, goal in self.goals.items():
            poses = [mjkin.pose(goal, _yaw(math.tau * turn / _TURNS)) for turn in range(_TURNS)]
            self.begin(f"picking the {name}")
            yield from controllers.pick(self.osc, name, destination=poses)
            self.begin(f"shelving the {name}")
            yield from controllers.place(self.osc, poses)
        yield from self.env.wait(0.5)
        return Result(
            {
                name: math.dist(self.env.body_pose(name).translation, goal)
                for name, goal in self.goals.items()
            }
        )

    def annotate(self) -> None:
        """Write the stage in videos and the viewer."""
        mjkin.Overlay(self.env).text(lambda: self.stage)
