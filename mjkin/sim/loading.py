"""A robot's chain, for kinematics and dynamics without a simulation."""

import dataclasses

import mujoco

from mjkin.chain import Chain
from mjkin.scene.specs import FilePath, RobotSpec, SceneSpec
from mjkin.sim.env import Env


def load_chain(
    source: FilePath | mujoco.MjSpec | RobotSpec,
    base_body: str | None = None,
    tip_body: str | None = None,
) -> Chain:
    """The `Chain` of a robot file or a `RobotSpec`, as `env.create_robot()` would give it.

    The tool is part of it, with the fingers at home. Gravity is the world's, as the spec's `quat`
    turns the base; its `attach_to` is ignored.

    Args:
        source: A URDF, xacro or MJCF file, or a `RobotSpec`.
        base_body: Where the chain starts, without the spec's prefix; by default the robot's root.
        tip_body: Where it ends; needed only if the robot has several chains.
    """
    spec = source if isinstance(source, RobotSpec) else RobotSpec(path=source)
    robots = [dataclasses.replace(spec, attach_to=None)]
    with Env(SceneSpec(timestep=0.001, add_floor=False, add_skybox=False, robots=robots)) as env:
        return env.create_robot(base_body, tip_body, spec.prefix).chain
