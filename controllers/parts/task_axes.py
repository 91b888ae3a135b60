"""Which of the six task axes a law controls, and in whose frame."""

import math
from typing import NamedTuple, TypeAlias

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
    """The task frame's axes, and which of them track the target."""

    def __init__(self, task_frame: TaskFrame, tracked: np.ndarray) -> None:
        if isinstance(task_frame, str):
            if task_frame not in ("world", "tcp"):
                raise unknown_name("task frame", task_frame, ("world", "tcp"), ControlError)
            fixed = np.eye(3) if task_frame == "world" else None
        else:
            fixed = checked_pose(task_frame, "task_frame, if not 'world' or 'tcp',").rotation
        self.world_R_task = None if fixed is None else np.array(fixed)
        self.task_frame = task_frame if isinstance(task_frame, str) else task_frame.copy()
        self.tracked = tracked
        free = np.flatnonzero(~tracked[3:])
        self._spin_axis = int(free[0]) if len(free) == 1 else None

    def rotation(self, world_R_tcp: Array) -> Array:
        """The task frame's axes, as columns in world axes."""
        return world_R_tcp if self.world_R_task is None else self.world_R_task

    def error(self, target: pin.SE3, world_T_tcp: pin.SE3) -> Array:
        """What takes the TCP to `target`, in world axes: a translation and a rotation vector."""
        if self._spin_axis is None:
            return pose_error(target, world_T_tcp)
        # With one rotation free, the error is the tilt of that axis. Masking the rotation vector
        # would let a large free spin leak into the tilt.
        world_R_tcp = world_T_tcp.rotation
        turn = target.rotation.dot(world_R_tcp.T)
        axis = self.rotation(world_R_tcp)[:, self._spin_axis]
        ends = (axis, turn.dot(axis)) if self.world_R_task is None else (axis.dot(turn), axis)
        return np.concatenate((target.translation - world_T_tcp.translation, swing(*ends)))

    def lengths(self, target: pin.SE3, world_T_tcp: pin.SE3) -> tuple[float, float]:
        """The distance and the angle to `target`, along the tracked axes only."""
        halves = self.error(target, world_T_tcp).reshape(2, 3)
        error = halves.dot(self.rotation(world_T_tcp.rotation)).ravel() * self.tracked
        return math.hypot(*error[:3]), math.hypot(*error[3:])


class Rows(NamedTuple):
    """The tracked rows of a Jacobian, and per row what makes lengths comparable with angles."""

    jacobian: Array
    weights: Array

    def balanced(self, task: "TaskMap | None", error: Array, twist: Array) -> "Rows":
        """With more weight on the half, shift or turn, that is asked to move less."""
        if len(self.jacobian) > self.jacobian.shape[1]:
            return self
        per_metre = self.weights[0] if task is None else task.per_metre
        shift = 0.01 + per_metre * (math.hypot(*error[:3]) + 0.2 * math.hypot(*twist[:3]))
        turn = 0.01 + math.hypot(*error[3:]) + 0.2 * math.hypot(*twist[3:])
        boost = np.repeat([max(turn / shift, 1.0), max(shift / turn, 1.0)], 3)
        if task is not None:
            boost = task.select(boost)
        return Rows(self.jacobian, self.weights * boost / boost.min(initial=np.inf))

    def weighted(self) -> Array:
        """The rows, free of units."""
        return self.weights[:, None] * self.jacobian


class TaskMap:
    """Takes vectors and Jacobians from world axes to the task's."""

    def __init__(self, world_R_task: Array, tracked: np.ndarray, weights: Array) -> None:
        self._matrix = on_both_halves(world_R_task.T)
        self._is_world = world_R_task.tolist() == np.eye(3).tolist()
        self._tracked = None if tracked.all() else tracked
        self._weights, self.per_metre = weights[tracked], weights[0]

    def turned(self, in_world: Array) -> Array:
        """A 6-vector or a Jacobian in the task's axes."""
        return in_world if self._is_world else self._matrix.dot(in_world)

    def tracked(self, in_world: Array) -> Array:
        """A 6-vector in the task's axes, with zeros on those that are not tracked."""
        in_task = self.turned(in_world)
        return in_task if self._tracked is None else self._tracked * in_task

    def select(self, in_task: Array) -> Array:
        """The tracked rows alone."""
        return in_task if self._tracked is None else in_task[self._tracked]

    def rows(self, jacobian: Array) -> Rows:
        """The tracked rows of a Jacobian in world axes."""
        return Rows(self.select(self.turned(jacobian)), self._weights)
