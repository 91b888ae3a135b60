"""What a `DriveSpec` leaves in a model besides MuJoCo's own physics."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import mujoco
import numpy as np

from mjkin.spatial import Array

RECORD = ":drive"  # after a joint's name, the numeric that holds its `DriveRecord`


class DriveRecord(NamedTuple):
    """One entry per joint in each field; zero for a joint without a `DriveSpec`.

    Attributes:
        friction, viscous_friction, armature: The parts of the joint's `frictionloss`, `damping`
            and `armature` that the belief does not know.
        encoder_resolution, velocity_from_encoder, sensor_delay: As in the `DriveSpec`.
    """

    friction: Array
    viscous_friction: Array
    armature: Array
    encoder_resolution: Array
    velocity_from_encoder: Array
    sensor_delay: Array


def drive_record(model: mujoco.MjModel, joints: Iterable[int]) -> DriveRecord:
    """What the model records of the drives of these joints."""
    rows = []
    for joint in joints:
        name = model.joint(joint).name + RECORD
        numeric = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_NUMERIC, name)
        rows.append(model.numeric(numeric).data if numeric >= 0 else [0] * len(DriveRecord._fields))
    return DriveRecord(*np.array(rows, float).reshape(-1, len(DriveRecord._fields)).T)


def whole_steps(seconds: float, timestep: float) -> int:
    """A delay in steps, rounded up."""
    return math.ceil(round(seconds / timestep, 6))
