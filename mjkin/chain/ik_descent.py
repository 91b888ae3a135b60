"""Local searches of inverse kinematics: damped least squares inside the joint limits."""

import math
from collections.abc import Callable
from typing import TypeAlias

import mujoco
import numpy as np

from mjkin.chain.ik_limits import Limits
from mjkin.spatial import Array

Task: TypeAlias = Callable[[Array], tuple[Array, Array]]

_DAMPING = 0.05  # times the squared error, so that the last steps are Newton's
_LEAST_DAMPING = 1e-12
_MOST_STEPS = 100
_PROGRESS = 0.8  # a step makes progress if it leaves less than this share of the least cost
_PATIENCE = 2  # steps in a row without progress, before a start is given up
_CLOSE = 1e-3  # below this cost a stall is likelier a singular solution than a dead end
_PATIENCE_WHEN_CLOSE = 8


class Descent:
    """Levenberg-Marquardt steps for a chain of `n` joints, in preallocated space."""

    def __init__(self, n: int) -> None:
        self._normal = np.empty((n, n))
        self._diagonal = self._normal.reshape(-1)[:: n + 1]
        self._factor = np.empty((n, n + 7))
        self._step = np.empty(n)

    def converge(
        self, task: Task, q: Array, limits: Limits, tolerances: tuple[float, float]
    ) -> tuple[Array, float, tuple[float, float] | None]:
        """Go from `q` until the tolerances are met or progress stalls.

        Returns the best point, its squared error and, on arrival, position and rotation errors.
        """
        best, least, stalls = q, math.inf, 0
        for _ in range(_MOST_STEPS):
            error, jacobian = task(q)
            x, y, z, rx, ry, rz = error.tolist()
            metres, radians = math.hypot(x, y, z), math.hypot(rx, ry, rz)
            cost = metres * metres + radians * radians
            if metres <= tolerances[0] and radians <= tolerances[1]:
                return q, cost, (metres, radians)
            stalls = 0 if cost < _PROGRESS * least else stalls + 1
            if cost < least:
                best, least = q, cost
            if stalls >= (_PATIENCE_WHEN_CLOSE if least < _CLOSE else _PATIENCE):
                break
            q = self.step(q, error, jacobian, _DAMPING * cost + _LEAST_DAMPING, limits)
        return best, least, None

    def settle(self, task: Task, q: Array, limits: Limits) -> Array:
        """Go downhill only, to the bottom of the valley that `q` is in."""
        error, jacobian = task(q)
        cost, damping = _squared(error), 0.1
        for _ in range(_MOST_STEPS):
            trial = self.step(q, error, jacobian, damping * cost + _LEAST_DAMPING, limits)
            trial_error, trial_jacobian = task(trial)
            gain = cost - _squared(trial_error)
            if gain > 0:
                q, error, jacobian, cost = trial, trial_error, trial_jacobian, cost - gain
            damping *= 0.4 if gain > 0 else 5.0
            if not abs(gain) > 1e-10 * cost:
                break
        return q

    def step(
        self, q: Array, error: Array, jacobian: Array, damping: float, limits: Limits
    ) -> Array:
        """`q + dq` for the `dq` inside the limits that minimises `|J dq - e|² + damping |dq|²`."""
        normal, step = self._normal, self._step
        jacobian.T.dot(jacobian, normal)
        self._diagonal += damping
        downhill = error.dot(jacobian)
        # MuJoCo's small dense solvers cost a fraction of numpy.linalg's overhead.
        mujoco.mju_cholFactor(normal, _LEAST_DAMPING / 2)
        mujoco.mju_cholSolve(step, normal, downhill)
        moved = q + step
        if limits.contain(moved):
            return moved
        jacobian.T.dot(jacobian, normal)
        self._diagonal += damping
        return self.bounded_step(q, normal, downhill, limits)

    def bounded_step(self, q: Array, normal: Array, downhill: Array, limits: Limits) -> Array:
        """`q + dq` for the `dq` inside the limits that minimises `dq' N dq / 2 - downhill' dq`."""
        step = self._step
        step.fill(0.0)
        # The solver refuses an empty range, which a joint locked by equal limits would have.
        lower, upper = limits.lower - q, limits.upper - q + 1e-14
        mujoco.mju_boxQP(step, self._factor, None, normal, -downhill, lower, upper)
        return limits.clip(q + step)


def _squared(error: Array) -> float:
    return sum(value * value for value in error.tolist())
