"""A curve of continuous curvature along waypoints, with each corner as round as there is room for.

To the straight lines through the waypoints, a corner at arc length c that changes their direction
by d adds d (w - |s - c|)³ / 6w² within the width w. These blends may overlap.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from mjkin.kernel import kernel
from mjkin.spatial import Array

PieceTest: TypeAlias = Callable[[Array], bool]

_SAME_POINT = 1e-9  # rad or m
_NARROWER = 0.7
_NARROWEST = 1e-6  # rad or m; such a corner is a stop, and leaves the lines by next to nothing


class Curve(NamedTuple):
    """A joint vector as a cubic spline in s, the arc length of the lines that it was made from.

    Attributes:
        knots: The s at which the pieces begin and end.
        pieces: q and its three derivatives at the beginning of each; shape (pieces, 4, joints).
    """

    knots: Array
    pieces: Array


def smooth(
    waypoints: Array, limits: Array, is_valid: PieceTest | None, max_deviation: float
) -> Curve | None:
    """The curve for distinct waypoints, or None for a single one.

    Corners are narrowed until the curve is inside the joint `limits`, no joint is farther than
    `max_deviation` from the lines, and each piece, as a cubic on 0 to 1, `is_valid`.
    """
    if len(waypoints) == 1:
        return None
    lower, upper = (
        np.vstack([waypoints, limits.T]).min(axis=0),
        np.vstack([waypoints, limits.T]).max(axis=0),
    )
    steps = np.diff(waypoints, axis=0)
    lengths = np.linalg.norm(steps, axis=1)
    arcs, directions = np.concatenate([[0.0], np.cumsum(lengths)]), steps / lengths[:, None]
    corners, turns = arcs[1:-1], np.diff(directions, axis=0)
    sharpness = np.abs(turns).max(axis=1, initial=0.0)
    bent = sharpness > _SAME_POINT
    corners, turns, sharpness = corners[bent], turns[bent], sharpness[bent]
    widths = np.minimum(np.minimum(corners, arcs[-1] - corners), 6 * max_deviation / sharpness)

    passed: set[bytes] = set()
    while True:
        knots = np.unique(
            np.concatenate([arcs[[0, -1]], corners - widths, corners, corners + widths])
        )
        knots = knots[np.diff(knots, prepend=-1.0) > _SAME_POINT / 10]
        segments = np.searchsorted(arcs[1:-1], (knots[:-1] + knots[1:]) / 2)
        straight = np.zeros((len(segments), 4, waypoints.shape[1]))
        straight[:, 1] = directions[segments]
        straight[:, 0] = (
            waypoints[segments] + (knots[:-1] - arcs[segments])[:, None] * straight[:, 1]
        )
        blends = _blends(knots, corners, widths, turns)
        pieces = straight + blends

        to_cubic = (np.diff(knots)[:, None] ** np.arange(4) / (1, 1, 2, 6))[:, :, None]
        cubics = pieces * to_cubic
        hull, offsets = _TO_BEZIER @ cubics, _TO_BEZIER @ (blends * to_cubic)
        deviations = np.abs(offsets).max(axis=(1, 2))
        failed = ((hull < lower - _SAME_POINT) | (hull > upper + _SAME_POINT)).any(axis=(1, 2))
        failed |= deviations > max_deviation + _SAME_POINT
        for index in np.flatnonzero(~failed & (deviations > 0)) if is_valid else ():
            if (key := cubics[index].tobytes()) in passed or is_valid(cubics[index]):  # type: ignore[misc]
                passed.add(key)
            else:
                failed[index] = True

        culprits = np.zeros(len(corners), bool)
        for index in np.flatnonzero(failed):
            away = np.abs(np.clip(corners, knots[index], knots[index + 1]) - corners)
            effects = sharpness * np.maximum(widths - away, 0.0) ** 3 / widths**2
            effects[widths <= _NARROWEST] = 0.0
            culprits |= effects > effects.max(initial=0.0) / 2
        if not culprits.any():
            return Curve(knots, pieces)
        widths[culprits] *= _NARROWER


_TO_BEZIER = np.array([[3, 0, 0, 0], [3, 1, 0, 0], [3, 2, 1, 0], [3, 3, 3, 3]]) / 3


def distinct(waypoints: Array) -> Array:
    """The waypoints without those that repeat the one before."""
    moves = np.linalg.norm(np.diff(waypoints, axis=0), axis=1) > _SAME_POINT
    return waypoints[np.concatenate([[True], moves])]


@kernel
def _blends(knots: Array, corners: Array, widths: Array, turns: Array) -> Array:
    """What the corners add to each piece."""
    blends = np.zeros((len(knots) - 1, 4, turns.shape[1]))
    for piece in range(len(blends)):
        middle = (knots[piece] + knots[piece + 1]) / 2
        for k in range(len(corners)):
            if abs(middle - corners[k]) < widths[k]:
                sign = 1.0 if middle < corners[k] else -1.0
                x = widths[k] + sign * (knots[piece] - corners[k])
                for order, value in enumerate((x**3 / 6, sign * x**2 / 2, x, sign)):
                    for j in range(turns.shape[1]):
                        blends[piece, order, j] += turns[k, j] * value / widths[k] ** 2
    return blends


def derivatives_at(curve: Curve, s: Array) -> Array:
    """q and its three derivatives at each s; shape (points, 4, joints). At a knot, the later."""
    index = np.searchsorted(curve.knots[1:-1], s, side="right")
    x = s - curve.knots[index]
    taylor = np.zeros((len(s), 4, 4))
    for order, term in enumerate((x**0, x, x**2 / 2, x**3 / 6)):
        for row in range(4 - order):
            taylor[:, row, row + order] = term
    return taylor @ curve.pieces[index]
