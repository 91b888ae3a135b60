"""What a trajectory is, any function of time as one, and the time laws that others build on."""

import math
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
import pinocchio as pin

from mjkin import ControlError, pose_error
from mjkin.spatial import Array, positive

# The peaks of minimum_jerk's rate and acceleration over a duration of 1.
PEAK_RATE = 1.875
PEAK_ACCELERATION = 10 / math.sqrt(3)

_DIFFERENCE_STEP = 1e-4  # s


_Target = TypeVar("_Target")


class Reference(NamedTuple, Generic[_Target]):
    """What a law tracks in one tick. It is replaced, never changed.

    Attributes:
        speed_limited: Whether the joints' speed limits come before tracking. They do unless the
            user has timed the target.
    """

    target: _Target
    velocity: Array
    acceleration: Array
    speed_limited: bool = False

    def played_at(self, rate: float, rate_change: float, speed_limited: bool) -> "Reference":
        """This point of a trajectory whose time runs at `rate`."""
        target, v, a, _ = self
        if rate != 1:
            v, a = rate * v, rate**2 * a + rate_change * v
        return Reference(target, v, a, speed_limited)


class Trajectory(Protocol):
    """Anything with a `duration` that, called with a time, gives target, velocity, acceleration.

    The target is a joint vector, or a pose with a twist and its derivative in world axes.
    """

    duration: float

    def __call__(self, t: float, /) -> tuple[Any, Array, Array]:
        """Target, velocity and acceleration, `t` seconds after the start."""


class FunctionTrajectory:
    """Any function of time as a trajectory.

    `function(t)` gives a joint vector or a pose, whose derivatives are then taken by finite
    differences; or the tuple (target, velocity, acceleration). It is only called for times from 0
    to `duration`, which may be `math.inf`.
    """

    def __init__(self, function: Callable[[float], Any], duration: float) -> None:
        if not callable(function):
            raise ControlError(f"function must be a function of time, but is {function!r}.")
        self.function = function
        self.duration = math.inf if duration == math.inf else positive(duration, "duration")

    def __call__(self, t: float) -> tuple[Any, Array, Array]:
        """Target, velocity and acceleration, `t` seconds after the start."""
        t = min(max(t, 0.0), self.duration)
        target = self.function(t)
        if isinstance(target, tuple) and len(target) == 3 and not np.isscalar(target[0]):
            return target
        h = min(_DIFFERENCE_STEP, self.duration / 2)
        centre = min(max(t, h), self.duration - h)
        middle = target if centre == t else self.function(centre)
        before = _difference(middle, self.function(centre - h))
        after = _difference(self.function(min(centre + h, self.duration)), middle)
        acceleration = (after - before) / h**2
        return target, (after + before) / (2 * h) + (t - centre) * acceleration, acceleration


def _difference(later: Any, earlier: Any) -> Array:
    if isinstance(later, pin.SE3):
        return pose_error(later, earlier)
    try:
        return np.subtract(later, earlier, dtype=float)
    except (TypeError, ValueError):
        raise ControlError(
            f"A trajectory's function must return a joint vector or a pose, but gave {later!r}."
        ) from None


def duration_of(trajectory: Any) -> float:
    """The checked duration of something that should be a trajectory."""
    if not callable(trajectory) or not hasattr(trajectory, "duration"):
        raise ControlError(
            f"{trajectory!r} is not a trajectory, which is callable and has a duration. "
            "Wrap a function of time in FunctionTrajectory(function, duration)."
        )
    if trajectory.duration == math.inf:
        return math.inf
    return positive(trajectory.duration, "The trajectory's duration", or_zero=True)


def sample(trajectory: Trajectory, t: float) -> tuple:
    """What a trajectory gives at time `t`, checked to have three parts."""
    point = trajectory(t)
    if not isinstance(point, tuple | list) or len(point) != 3 or np.isscalar(point[0]):
        raise ControlError(
            f"A trajectory must return (target, velocity, acceleration), but gave {point!r}. "
            "For a function that gives only the target, use FunctionTrajectory."
        )
    return tuple(point)


def minimum_jerk(t: float, duration: float) -> tuple[float, float, float]:
    """Progress from 0 to 1, at rest at both ends, with its first and second derivative."""
    u = min(max(t / duration, 0.0), 1.0)
    return (
        u**3 * (10 - 15 * u + 6 * u * u),
        30 * (u * (1 - u)) ** 2 / duration,
        60 * u * (1 - u) * (1 - 2 * u) / duration**2,
    )


def braking(t: float, duration: float) -> tuple[float, float, float]:
    """Distance, speed and acceleration of a smooth stop from unit speed. It covers duration / 2."""
    if t >= duration:
        return duration / 2, 0.0, 0.0
    u = max(t, 0.0) / duration
    return (
        duration * (u - u**3 + u**4 / 2),
        1 - 3 * u * u + 2 * u**3,
        6 * u * (u - 1) / duration,
    )


def time_for(distance: float, speed: float, acceleration: float) -> float:
    """The shortest minimum-jerk move over `distance` within a speed and an acceleration."""
    return max(PEAK_RATE * distance / speed, math.sqrt(PEAK_ACCELERATION * distance / acceleration))
