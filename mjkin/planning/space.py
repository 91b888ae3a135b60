"""The space that a path must stay in: joint limits, free of collisions, and the tool upright."""

import math
from typing import NamedTuple

import numpy as np

from mjkin.collision.cubics import evaluate, greatest_rates, line
from mjkin.collision.links import place_links
from mjkin.collision.queries import Checker, curve_is_free
from mjkin.collision.vectors import Vector, cross, dot, load, norm, to_world
from mjkin.kernel import kernel
from mjkin.spatial import Array

TILT_RESERVE = 0.01  # of the limit: points keep this inside it, so that what is between them does
_PROJECTION_STEPS = 12
_PROJECTED_TILT = 0.5  # of the limit


class Tilt(NamedTuple):
    """A bound on the angle between `up` and a direction that the tool carries along.

    Attributes:
        carried: That direction, as it was when the scene was frozen.
        limit: In radians; inf for none.
    """

    up: Vector
    carried: Vector
    limit: float


class Space(NamedTuple):
    """What the kernels of the planner know of a problem.

    Attributes:
        lower, upper: The joint limits, which may be infinite.
        periods: A full turn for a continuous joint, else zero.
    """

    checker: Checker
    tilt: Tilt
    lower: Array
    upper: Array
    periods: Array


@kernel
def line_is_valid(space: Space, start: Array, end: Array) -> bool:
    """`curve_is_valid` for a straight line."""
    return curve_is_valid(space, line(start, end))


@kernel
def curve_is_valid(space: Space, cubic: Array) -> bool:
    """Whether a whole cubic keeps the tilt and is free. Joint limits are the caller's matter."""
    return _stays_upright(space, cubic) and curve_is_free(space.checker, cubic)


@kernel
def tilt_at(space: Space, q: Array) -> tuple[float, Vector]:
    """The tilt, and the axis about which to turn the tool to lessen it, times the tilt's sine."""
    links = space.checker.links
    place_links(links, q)
    carried = to_world(links[space.checker.tool].axes, space.tilt.carried)
    axis = cross(carried, space.tilt.up)
    return math.atan2(norm(axis), dot(carried, space.tilt.up)), axis


@kernel
def _stays_upright(space: Space, cubic: Array) -> bool:
    """Advance each time by as much as cannot use up the tilt that is left."""
    limit = space.tilt.limit
    if limit == math.inf:
        return True
    rates, q, turning, u = greatest_rates(cubic), np.empty(cubic.shape[1]), 0.0, 0.0
    for link in space.checker.links:
        turning += 0.0 if link.slides else link.steepest * rates[link.leader]
    while u < 1:
        tilt = tilt_at(space, evaluate(cubic, u, q))[0]
        if tilt > (1 - TILT_RESERVE) * limit:
            return False
        u += (limit - tilt) / turning
    return True


@kernel
def turn_upright(space: Space, q: Array) -> None:
    """Move `q` by Newton's method until it is well inside the limit on tilt, if that is near."""
    links, wanted = space.checker.links, _PROJECTED_TILT * space.tilt.limit
    for _ in range(_PROJECTION_STEPS if wanted < math.inf else 0):
        tilt, axis = tilt_at(space, q)
        if tilt < 1.1 * wanted:
            return
        downhill, squared, index = np.zeros(len(q)), 1e-9, space.checker.tool
        while index:
            link = links[index]
            if not link.slides:
                downhill[link.leader] += (
                    link.polynomial[1] * dot(load(link.axis), axis) / norm(axis)
                )
            index = link.parent
        for slope in downhill:
            squared += slope * slope
        for j in range(len(q)):
            moved = q[j] + (tilt - wanted) * downhill[j] / squared
            q[j] = min(max(moved, space.lower[j]), space.upper[j])


@kernel
def distance(a: Array, b: Array) -> float:
    """The length of the straight line between two joint vectors."""
    squared = 0.0
    for j in range(len(a)):
        squared += (a[j] - b[j]) ** 2
    return math.sqrt(squared)


@kernel
def interpolate(target: Array, a: Array, b: Array, share: float) -> None:
    """Write a + share (b - a) to `target`."""
    for j in range(len(a)):
        target[j] = a[j] + share * (b[j] - a[j])


@kernel
def assign(target: Array, source: Array) -> None:
    """`target[:] = source`, which takes numba seconds to compile."""
    for j in range(len(source)):
        target[j] = source[j]
