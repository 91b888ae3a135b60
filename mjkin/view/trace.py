"""A path kept in a bounded number of points."""

from collections import deque

import numpy as np

from mjkin.spatial import Array

_TOLERANCE = 2e-4


class Trace:
    """Keeps the corners of a path, to within 0.2 mm, and forgets the oldest when it is full."""

    def __init__(self, max_points: int) -> None:
        self._points: deque[Array] = deque(maxlen=max_points)
        self._heading: Array | None = None

    def add(self, point: Array) -> None:
        """Extend the path."""
        points = self._points
        if not points:
            points.append(point)
            return
        step = point - points[-1]
        length = np.sqrt(step.dot(step))
        if length < _TOLERANCE:
            return
        if self._heading is not None and step.dot(self._heading) > 0:
            run = point - points[-2]
            if run.dot(run) - run.dot(self._heading) ** 2 < (_TOLERANCE / 2) ** 2:
                points[-1] = point  # still on the line that the last segment set out along
                return
        self._heading = step / length
        points.append(point)

    def points(self) -> Array:
        """Oldest first, as rows."""
        return np.array(self._points).reshape(-1, 3)

    def clear(self) -> None:
        """Start again."""
        self._points.clear()
        self._heading = None
