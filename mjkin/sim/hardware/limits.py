"""The bounds on what is sent to a real robot."""

from dataclasses import dataclass
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjkin.chain.joint_parameters import effort_range, velocity_limits
from mjkin.errors import SceneError
from mjkin.mjmodel.names import is_hinge
from mjkin.mjmodel.sampling import default_qpos, sample_poses
from mjkin.scene.drives.modes import per_joint
from mjkin.spatial import Array

# For a hinge and for a slide.
_SPEED = 1.0, 0.25
_FOLLOWING_ERROR = 0.2, 0.05
_POSITION_SLACK = 0.01, 0.001  # how far past its limit a joint may be measured
_ACCELERATION = 20.0, 5.0  # that a torque limit allows for, where the file gives none

_TORQUE_RISE_TIME = 0.1  # s from zero to the torque limit
_GRAVITY_MARGIN = 2.0
_POSES = 50


@dataclass(frozen=True, kw_only=True)
class SafetyLimits:
    """The bounds on commands to a driver. Each is one number or one per joint, in chain order.

    They only tighten the robot file's own limits. What is left out gets a finite, cautious value.

    Attributes:
        speed: By default 1 rad/s or 0.25 m/s.
        torque: In N m or N, gravity included. By default the file's limit. Without one, twice what
            gravity can ask of the joint, and enough for 20 rad/s² or 5 m/s².
        torque_rate: In N m/s or N/s. By default from zero to the file's torque limit in 0.1 s.
        following_error: How far a position command may be from the arm; by default 0.2 rad or
            0.05 m.
        command_timeout: The seconds without a command, or without a reading, that stop the arm.
    """

    speed: ArrayLike | None = None
    torque: ArrayLike | None = None
    torque_rate: ArrayLike | None = None
    following_error: ArrayLike | None = None
    command_timeout: float = 0.1


class JointLimits(NamedTuple):
    """The limits in force, with one entry per joint. Only `lower` and `upper` can be infinite.

    Attributes:
        slack: How far beyond `lower` or `upper` a joint may be measured without a fault.
        inertia: The most torque that the joint needs if all joints accelerate by one unit.
    """

    lower: Array
    upper: Array
    slack: Array
    speed: Array
    torque: Array
    torque_rate: Array
    following_error: Array
    inertia: Array


def joint_limits(safety: SafetyLimits, model: mujoco.MjModel, joints: list[int]) -> JointLimits:
    """The tighter of the user's limits and the file's, with defaults for the rest."""
    hinges = [is_hinge(model, joint) for joint in joints]

    def given(name: str, default: Array) -> Array:
        if (value := getattr(safety, name)) is None:
            return default
        values = np.array(per_joint(value, len(joints), f"SafetyLimits.{name}"))
        if not values.all():
            raise SceneError(f"SafetyLimits.{name} must be above zero, but is {value!r}.")
        return values

    gravity, inertia = _heaviest_loads(model, joints)
    ranges = np.array([effort_range(model, joint) for joint in joints])
    efforts = np.minimum(-ranges[:, 0], ranges[:, 1])
    needed = _GRAVITY_MARGIN * gravity + inertia * np.where(hinges, *_ACCELERATION)
    torque = np.where(np.isfinite(efforts), efforts, needed)
    limited = model.jnt_limited[joints].astype(bool)
    return JointLimits(
        lower=np.where(limited, model.jnt_range[joints, 0], -np.inf),
        upper=np.where(limited, model.jnt_range[joints, 1], np.inf),
        slack=np.where(hinges, *_POSITION_SLACK),
        speed=np.minimum(given("speed", np.where(hinges, *_SPEED)), velocity_limits(model, joints)),
        torque=np.minimum(given("torque", torque), efforts),
        torque_rate=given("torque_rate", torque / _TORQUE_RISE_TIME),
        following_error=given("following_error", np.where(hinges, *_FOLLOWING_ERROR)),
        inertia=inertia,
    )


def _heaviest_loads(model: mujoco.MjModel, joints: list[int]) -> tuple[Array, Array]:
    """Each joint's greatest gravity torque, and greatest row sum of |M|, over random poses."""
    dofs = model.jnt_dofadr[joints]
    gravity, inertia = np.zeros((2, len(joints)))
    bias, row, unit = np.zeros(model.nv), np.zeros(model.nv), np.eye(model.nv)[dofs]
    for data in sample_poses(model, joints, _POSES, default_qpos(model, joints)):
        mujoco.mj_makeM(model, data)
        mujoco.mj_comVel(model, data)
        mujoco.mj_rne(model, data, 0, bias)
        gravity = np.maximum(gravity, np.abs(bias[dofs]))
        for index, acceleration in enumerate(unit):
            mujoco.mj_mulM(model, data, row, acceleration)
            inertia[index] = max(inertia[index], np.abs(row[dofs]).sum())
    return gravity, inertia
