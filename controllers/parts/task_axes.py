"""Which of the six task axes a law controls, and in whose frame."""

import math
from typing import TypeAlias

import numpy as np
import pinocchio as pin

from mjkin import ControlError, pose_error
from mjkin.errors import unknown_name
from mjkin.spatial import Array, checked_pose, swing

TaskFrame: TypeAlias = str | pin.SE3

ALL_AXES = (True,) * 6


def on_both_halves(rotation: Array) -> Array:
    """The 6 x 6 matrix that turns both the linear and the angular half of a vector."""
    matrix = np.zeros((6, 6))
    matrix[:3, :3] = matrix[3:, 3:] = rotation
    return matrix


class TaskAxes:
    """The task frame's axes, which of them track the target, and which exert a force.

    Attributes:
        mask: `tracked` as ones and zeros.
        controlled: The indices of the axes that track or exert a force. The others are free.
        depend_on_tcp: If not, `from_world` is always `fixed_from_world`, and a target is its own
            nearest equivalent.
    """

    def __init__(
        self, task_frame: TaskFrame, tracked: np.ndarray, forced: np.ndarray | None = None
    ) -> None:
        if isinstance(task_frame, str):
            if task_frame not in ("world", "tcp"):
                raise unknown_name("task frame", task_frame, ("world", "tcp"), ControlError)
            fixed = np.eye(3) if task_frame == "world" else None
        else:
            fixed = checked_pose(task_frame, "task_frame, if not 'world' or 'tcp',").rotation
        self.world_R_task = None if fixed is None else np.array(fixed)
        self.task_frame = task_frame if isinstance(task_frame, str) else task_frame.copy()
        self.fixed_from_world = on_both_halves(np.eye(3) if fixed is None else fixed.T)
        self.tracked, self.mask = tracked, tracked.astype(float)
        self.controlled = np.flatnonzero(tracked if forced is None else tracked | forced)
        free = np.flatnonzero(~tracked[3:])
        self._spin_axis = int(free[0]) if len(free) == 1 else None
        self.depend_on_tcp = fixed is None or self._spin_axis is not None

    def rotation(self, world_R_tcp: Array) -> Array:
        """The task frame's axes, as columns in world axes."""
        return world_R_tcp if self.world_R_task is None else self.world_R_task

    def from_world(self, world_T_tcp: pin.SE3) -> Array:
        """The 6 x 6 matrix that takes a twist or a wrench from world axes to the task's."""
        is_fixed = self.world_R_task is not None
        return self.fixed_from_world if is_fixed else on_both_halves(world_T_tcp.rotation.T)

    def nearest_equivalent(self, target: pin.SE3, world_T_tcp: pin.SE3) -> pin.SE3:
        """With one rotation free, `target` spun about that axis to be nearest to the TCP.

        The error is then the tilt of that axis. Masking the rotation vector to `target` itself
        would let a large free spin leak into the tilt.
        """
        if self._spin_axis is None:
            return target
        world_R_tcp = world_T_tcp.rotation
        turn = target.rotation @ world_R_tcp.T
        axis = self.rotation(world_R_tcp)[:, self._spin_axis]
        ends = (axis, turn @ axis) if self.world_R_task is None else (axis @ turn, axis)
        return pin.SE3(pin.exp3(swing(*ends)) @ world_R_tcp, target.translation)

    def error(self, target: pin.SE3, world_T_tcp: pin.SE3) -> Array:
        """What takes the TCP to `target`, in world axes: a translation and a rotation vector."""
        return pose_error(self.nearest_equivalent(target, world_T_tcp), world_T_tcp)

    def lengths(self, target: pin.SE3, world_T_tcp: pin.SE3) -> tuple[float, float]:
        """The distance and the angle to `target`, along the tracked axes only."""
        halves = self.error(target, world_T_tcp).reshape(2, 3)
        error = halves.dot(self.rotation(world_T_tcp.rotation)).ravel() * self.tracked
        return math.hypot(*error[:3]), math.hypot(*error[3:])
