"""What a law needs to follow a planned joint path."""

from typing import Any

import numpy as np
import pinocchio as pin

from mjkin import JointPath, Motion, PlanningError, Robot, plan
from mjkin.spatial import Array

_AT_REST = 0.02  # rad/s or m/s
_LONGEST_STOP = 1.0  # s; noise may keep the measured speed from ever falling that low


class PosesAlong:
    """A joint path as a trajectory of the TCP."""

    def __init__(self, arm: Robot, path: JointPath) -> None:
        self.path, self.duration, self._arm = path, path.duration, arm

    def __call__(self, t: float) -> tuple[pin.SE3, Array, Array]:
        """The pose, the twist and its derivative, `t` seconds after the start."""
        q, v, a = self.path(t)
        chain, base = self._arm.chain, self._arm.base_pose
        J = chain.jacobian_in_base(q)
        in_base = np.array([J @ v, J @ a + chain.jacobian_dot_v_in_base(q, v)])
        twist, acceleration = (in_base.reshape(4, 3) @ base.rotation.T).reshape(2, 6)
        return base * chain.fk_in_base(q), twist, acceleration


def plan_for(arm: Robot, goal: Any, duration: float | None) -> JointPath:
    """A collision-free path that is as fast as can be, or else takes `duration` seconds."""
    path = plan(arm, goal)
    if duration is None or not path.duration:
        return path
    if duration < path.duration:
        raise PlanningError(
            f"The collision-free path takes {path.duration:.3g} s, and duration is {duration:.3g} "
            "s. Any faster, the arm might leave it. Allow more time, or give no duration."
        )
    return plan(arm, goal, speed=path.duration / duration)


def come_to_rest(law: Any) -> Motion[None]:
    """Hold the arm, and wait until it stands: a planned path begins at rest."""
    arm = law.arm
    law.hold()
    start = arm.env.time
    while np.abs(arm.jnt_vel_msr).max() > _AT_REST and arm.env.time - start < _LONGEST_STOP:
        yield
