"""The command-line arguments that name a robot file and a chain in it, and its scene."""

import argparse
import dataclasses
from pathlib import Path

import mujoco

import mjkin

_TIMESTEP = 0.001


def add_robot_arguments(parser: argparse.ArgumentParser) -> None:
    """The file, and what a chain or a URDF may need."""
    parser.add_argument("file", type=Path, help="an MJCF, URDF or xacro file")
    parser.add_argument("--base", metavar="BODY", help="the chain's base body")
    parser.add_argument("--tip", metavar="BODY", help="the chain's tip body")
    parser.add_argument(
        "--package-dir",
        metavar="DIR",
        action="append",
        default=[],
        help="a folder to search for package:// paths; may be repeated",
    )
    parser.add_argument(
        "--xacro-arg",
        metavar="NAME=VALUE",
        action="append",
        default=[],
        type=_assignment,
        help="an argument of a xacro file; may be repeated",
    )


def robot_spec(args: argparse.Namespace) -> mjkin.RobotSpec:
    """The robot that the arguments name."""
    return mjkin.RobotSpec(
        path=args.file, package_dirs=args.package_dir, xacro_args=dict(args.xacro_arg)
    )


def robot_scene(robot: mjkin.RobotSpec) -> mjkin.SceneSpec:
    """A floor is added below the robot, unless the file has brought its own."""
    scene = mjkin.SceneSpec(timestep=_TIMESTEP, add_floor=False, add_skybox=True, robots=[robot])
    model, data = mjkin.build_scene(scene)
    if (model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE).any():
        return scene
    upward = data.geom_xmat[:, 6:]
    centres = data.geom_xpos[:, 2] + (upward * model.geom_aabb[:, :3]).sum(axis=1)
    bottoms = centres - (abs(upward) * model.geom_aabb[:, 3:]).sum(axis=1)
    return dataclasses.replace(scene, add_floor=True, floor_z=float(bottoms.min(initial=0.0)))


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.replace(":=", "=", 1).partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} must look like NAME=VALUE")
    return name, value
