"""`mjkin view`: a robot file in the viewer, weightless, ready to be dragged about."""

import argparse
import dataclasses
from pathlib import Path

import mjkin
from mjkin import controllers
from mjkin.cli.robot_arguments import add_robot_arguments, robot_scene, robot_spec

_DAMPING = 4.0  # 1/s, so that the robot stops where it is let go


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The file, and what a chain or a URDF may need."""
    add_robot_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Show the robot until the window is closed."""
    with (
        weightless(robot_spec(args), args.base, args.tip) as env,
        mjkin.Viewer(env, title=Path(args.file).name),
    ):
        print("Double-click a link, then hold Ctrl and drag with the right button. F1 lists keys.")
        env.run()
    return 0


def weightless(robot: mjkin.RobotSpec, base: str | None, tip: str | None) -> mjkin.Env:
    """The robot under gravity compensation; or, if it is not one fixed chain, without gravity."""
    robot = dataclasses.replace(robot, modes=[mjkin.CtrlMode.TORQUE])
    scene = robot_scene(robot)
    env = mjkin.Env(scene)
    try:
        arm = env.create_robot(base, tip)
        if not (base or tip) and env.model.body(arm.base_body).weldid[0] != 0:
            raise mjkin.SceneError(f"The base {arm.base_body!r} is not fixed to the world.")
    except mjkin.SceneError as error:
        env.close()
        if base or tip:
            raise
        print(f"{error}\nGravity is switched off instead; --base and --tip choose a chain.")
        env = mjkin.Env(dataclasses.replace(scene, gravity=(0, 0, 0)))
    else:
        controllers.GravityCompensation(arm, damping=_DAMPING).activate()
    return env
