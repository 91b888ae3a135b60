"""A `JointTrajectory`, interpolated as ros2_control's trajectory controller does."""

import bisect
from collections.abc import Sequence
from typing import Any

import numpy as np

from mjkin.errors import ControlError, listed
from mjkin.ros.node import NANOSECONDS, nanoseconds
from mjkin.spatial import Array, vector

_FIELDS = ("positions", "velocities", "accelerations")


class Spline:
    """Linear, cubic or quintic between the points, by how many derivatives they give.

    It starts at `now` from `start`, the present position and velocity. Times are in nanoseconds.
    """

    def __init__(
        self, message: Any, names: Sequence[str], start: tuple[Array, Array], now: int
    ) -> None:
        given = list(message.joint_names)
        if sorted(given) != sorted(names):
            raise ControlError(f"It must name the joints {listed(names)}, not {listed(given)}.")
        order = [given.index(name) for name in names]
        begin = nanoseconds(message.header.stamp) or now
        times = [begin + nanoseconds(point.time_from_start) for point in message.points]
        if (np.diff(times) <= 0).any():
            raise ControlError("The time_from_start of its points must increase.")
        if times[-1] < now:
            raise ControlError("It ends in the past. Stamp it by /clock, or with zero for now.")
        count = 1
        while count < 3 and all(len(getattr(point, _FIELDS[count])) for point in message.points):
            count += 1
        points = [
            [
                vector(getattr(point, f), len(names), f"A point's {f}")[order]
                for f in _FIELDS[:count]
            ]
            for point in message.points
        ]
        ahead = min(bisect.bisect_right(times, now), len(times) - 1)
        self._times = [now, *times[ahead:]]
        self._points = [[*start, np.zeros(len(names))][:count], *points[ahead:]]

    def __call__(self, now: int) -> tuple[Array, Array]:
        """The position and the velocity. After the end it stands at the last point."""
        at = bisect.bisect_right(self._times, now)
        if at == len(self._times):
            return self._points[-1][0], np.zeros_like(self._points[-1][0])
        duration = (self._times[at] - self._times[at - 1]) / NANOSECONDS
        first, last = self._points[at - 1], self._points[at]
        control = np.array([*_bezier(first, duration), *_bezier(last, -duration)[::-1]])
        share, degree = (now - self._times[at - 1]) / NANOSECONDS / duration, len(control) - 1
        while len(control) > 2:  # de Casteljau's algorithm
            control = control[:-1] + share * np.diff(control, axis=0)
        step = control[1] - control[0]
        return control[0] + share * step, degree * step / duration


def _bezier(derivatives: list[Array], duration: float) -> list[Array]:
    """The Bézier control points that one end of a segment fixes, from that end inwards."""
    q, *rates = derivatives
    degree = 2 * len(derivatives) - 1
    points = [q]
    if rates:
        points.append(q + rates[0] * duration / degree)
    if len(rates) > 1:
        points.append(2 * points[1] - q + rates[1] * duration**2 / (degree * (degree - 1)))
    return points
