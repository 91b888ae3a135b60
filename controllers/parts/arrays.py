"""Small kernels on vectors and matrices. Their NumPy counterparts take seconds to compile."""

import math

import numpy as np

from mjkin.kernel import kernel
from mjkin.spatial import Array


@kernel
def clip(x: Array, lower: Array, upper: Array) -> Array:
    """`x` within bounds."""
    return np.minimum(np.maximum(x, lower), upper)


@kernel
def largest(x: Array) -> float:
    """The greatest magnitude in `x`."""
    most = 0.0
    for value in x:
        most = max(most, abs(value))
    return most


@kernel
def smallest(x: Array) -> float:
    """The least magnitude in `x`."""
    least = math.inf
    for value in x:
        least = min(least, abs(value))
    return least


@kernel
def scaled_down(x: Array, excess: float) -> Array:
    """`x` in the same direction, divided by `excess` if that is over 1."""
    return x / excess if excess > 1 else x


@kernel
def lengths(x: Array) -> tuple[float, float]:
    """The lengths of the linear and the angular half of a 6-vector."""
    linear, angular = x[0] * x[0] + x[1] * x[1], x[3] * x[3] + x[4] * x[4]
    return math.sqrt(linear + x[2] * x[2]), math.sqrt(angular + x[5] * x[5])


@kernel
def diagonal(matrix: Array) -> Array:
    """The diagonal of a square matrix."""
    values = np.zeros(len(matrix))
    for i in range(len(matrix)):
        values[i] = matrix[i, i]
    return values


@kernel
def plus_diagonal(matrix: Array, values: Array) -> Array:
    """`matrix + diag(values)`."""
    total = matrix.copy()
    for i in range(len(values)):
        total[i, i] += values[i]
    return total
