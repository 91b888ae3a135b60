"""Curves of joint vectors q(u) = Σ cubic[k] uᵏ, for u from 0 to 1."""

import numpy as np

from mjkin.kernel import in_place_kernel, kernel
from mjkin.spatial import Array


@kernel
def line(start: Array, end: Array) -> Array:
    """A straight line as a cubic."""
    cubic = np.zeros((4, len(start)))
    for j in range(len(start)):
        cubic[0, j], cubic[1, j] = start[j], end[j] - start[j]
    return cubic


@in_place_kernel
def evaluate(cubic: Array, u: float, q: Array) -> None:
    """Write the point at `u` to `q`."""
    for j in range(len(q)):
        q[j] = cubic[0, j] + u * (cubic[1, j] + u * (cubic[2, j] + u * cubic[3, j]))


@kernel
def greatest_rates(cubic: Array) -> Array:
    """A bound on each joint's |dq/du|: the greatest of its Bézier control points."""
    rates = np.empty(cubic.shape[1])
    for j in range(len(rates)):
        b, c, d = cubic[1, j], cubic[2, j], cubic[3, j]
        rates[j] = max(abs(b), abs(b + c), abs(b + 2 * c + 3 * d))
    return rates
