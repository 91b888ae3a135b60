"""What keeps task-space laws safe: singular directions, and joint limits."""

import math

import daqp
import numpy as np

from mjkin import Robot
from mjkin.controllers.parts.task_axes import Rows
from mjkin.planning import capability
from mjkin.spatial import Array

_LARGEST_SHIFT, _LARGEST_TURN = 0.1, 0.5  # m, rad
LEAST_THRESHOLD, _MOST_THRESHOLD = 0.03, 0.15  # singular values of the weighted Jacobian
_LOOK_AHEAD = 0.1  # s


def between(value: Array, low: Array, high: Array) -> Array:
    """`np.clip`, in a third of its time."""
    return np.minimum(np.maximum(value, low), high)


def bounded(error: Array) -> tuple[Array, float]:
    """A pose error cut to 0.1 m and 0.5 rad, and the singular value that is too small for it.

    A far target then pulls no harder than a near one. The threshold rises with the error, so an
    arm that reaches for the impossible slows down before it is fully stretched.
    """
    x, y, z, roll, pitch, yaw = error.tolist()
    shift = math.hypot(x, y, z) / _LARGEST_SHIFT
    turn = math.hypot(roll, pitch, yaw) / _LARGEST_TURN
    if shift > 1 or turn > 1:
        error = error / max(shift, turn)
    return error, max(LEAST_THRESHOLD, _MOST_THRESHOLD * min(max(shift, turn), 1.0))


class SingularityGuard:
    """Turns task equations `rows x = values` into ones that are always well conditioned."""

    def __init__(self) -> None:
        self._last = Rows(np.empty((0, 0)), np.empty(0))
        self._smallest = 0.0  # of the last rows' singular values
        self._heaviest = 1.0  # of their weights

    def condition(
        self, rows: Rows, values: Array, threshold: float, v: Array, braking: float
    ) -> tuple[Array, Array]:
        """The same equations, if no singular value σ of the weighted rows is under `threshold`.

        Else one equation per singular direction. A weak one keeps the share (σ / threshold)² of
        its demand and takes the rest from x = −braking v; the others stay exact. With more
        equations than joints, that is their least-squares solution.
        """
        jacobian, weights = rows
        enough = max(LEAST_THRESHOLD, threshold / 2)
        if weights.tobytes() == self._last.weights.tobytes():
            # No singular value moves further than the matrix does, which spares most SVDs.
            change = (jacobian - self._last.jacobian).ravel()
            if self._smallest - self._heaviest * math.sqrt(change.dot(change)) > enough:
                return jacobian, values
        u, sigma, v_t = np.linalg.svd(rows.weighted(), full_matrices=False)
        if len(jacobian) == len(sigma):
            self._last, self._smallest, self._heaviest = (
                rows,
                float(sigma[-1]),
                float(weights.max()),
            )
            if self._smallest > enough:
                return jacobian, values
        gain = sigma / np.maximum(np.maximum(sigma, LEAST_THRESHOLD), threshold - sigma) ** 2
        return v_t, gain * (weights * values).dot(u) - (1 - gain * sigma) * braking * v_t.dot(v)


class LimitGuard:
    """Bounds on joint velocity and acceleration that stop each joint just short of its limits.

    Args:
        strict: Whether the acceleration bounds enforce the speed limits. Else they let a law track
            what it is told, also over the rated speed, and only prevent a runaway.
    """

    def __init__(self, arm: Robot, *, strict: bool = False) -> None:
        low, high = arm.joint_limits.T
        span = high - low
        margin, zone = np.minimum(0.005 * span, 0.02), np.minimum(0.05 * span, 0.15)
        self._hard_low, self._hard_high = low, high
        self.low, self.high = low + margin, high - margin
        self.speeds = capability.speed_limits(arm)
        self.top = self.speeds if strict else 2.5 * self.speeds
        self._fast = (0.85 if strict else 0.6) * self.top
        self._zone_low, self._zone_high = low + zone, high - zone

    def is_fast(self, v: Array, next_v: Array) -> bool:
        """Whether a joint is near its top speed, or would pass it in this tick."""
        return bool((np.abs(v) >= self._fast).any() or (np.abs(next_v) > self.top).any())

    def is_near(self, q: Array, v: Array) -> bool:
        """Whether a joint is near a position limit, or heading for one."""
        ahead = q + _LOOK_AHEAD * v
        return bool(((ahead <= self._zone_low) | (ahead >= self._zone_high)).any())

    def inside(self, q: Array) -> Array:
        """The nearest joint vector within the limits."""
        return between(q, self._hard_low, self._hard_high)

    def velocity_bounds(self, q: Array, rate: float) -> tuple[Array, Array]:
        """Velocities that near a position limit no faster than `rate`."""
        down, up = self._room(q)
        return rate * down, rate * up

    def acceleration_bounds(self, q: Array, v: Array, rate: float) -> tuple[Array, Array]:
        """Accelerations that brake the joints at risk like a critically damped spring."""
        down, up = self._room(q)
        ahead = q + _LOOK_AHEAD * v
        return (
            np.where(ahead <= self._zone_low, 2 * rate * (rate / 2 * down - v), -np.inf),
            np.where(ahead >= self._zone_high, 2 * rate * (rate / 2 * up - v), np.inf),
        )

    def _room(self, q: Array) -> tuple[Array, Array]:
        """Travel left. A joint inside its margin may stay there, or activation would move it."""
        down = np.maximum(np.minimum(self.low - q, 0), self._hard_low - q)
        up = np.minimum(np.maximum(self.high - q, 0), self._hard_high - q)
        return down, up


def nearest_within(wanted: Array, low: Array, high: Array, rows: Rows, damping: float) -> Array:
    """The x within bounds that minimises |rows (x − wanted)|² + damping² |x − wanted|².

    So the free joints make up for a bounded one, as far as the task allows.
    """
    if between(wanted, low, high).tolist() == wanted.tolist():
        return wanted
    weighted = rows.weighted()
    hessian = weighted.T.dot(weighted) + damping**2 * np.eye(len(wanted))
    no_rows = np.empty((0, len(wanted)))
    upper, lower = np.minimum(high - wanted, 1e30), np.maximum(low - wanted, -1e30)
    change, _, status, _ = daqp.solve(hessian, np.zeros(len(wanted)), no_rows, upper, lower)
    return between(wanted + change if status > 0 else wanted, low, high)
