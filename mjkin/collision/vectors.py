"""Three-vectors as tuples, which kernels keep in registers. Arrays are accepted too."""

import math
from typing import Any, TypeAlias

import numpy as np

from mjkin.kernel import in_place_kernel
from mjkin.spatial import Array

Vector: TypeAlias = Any  # a tuple or an array of three floats
Record: TypeAlias = Any  # one element of an array of records

ZERO = (0.0, 0.0, 0.0)
UNIT_AXES = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


def record_type(*fields: tuple) -> np.dtype:
    """A type of array element whose fields are attributes, compiled or not."""
    return np.dtype((np.record, list(fields)), align=True)


@in_place_kernel
def load(a: Array) -> Vector:
    return a[0], a[1], a[2]


@in_place_kernel
def store(target: Array, a: Vector) -> None:
    target[0], target[1], target[2] = a


@in_place_kernel
def add(a: Vector, b: Vector, times: float = 1.0) -> Vector:
    """a + times · b"""
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]


@in_place_kernel
def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@in_place_kernel
def scale(a: Vector, factor: float) -> Vector:
    return factor * a[0], factor * a[1], factor * a[2]


@in_place_kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@in_place_kernel
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@in_place_kernel
def norm(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@in_place_kernel
def to_world(axes: Array, a: Vector) -> Vector:
    """A vector's world coordinates. The rows of `axes` are the local x, y and z axes."""
    return (
        axes[0, 0] * a[0] + axes[1, 0] * a[1] + axes[2, 0] * a[2],
        axes[0, 1] * a[0] + axes[1, 1] * a[1] + axes[2, 1] * a[2],
        axes[0, 2] * a[0] + axes[1, 2] * a[1] + axes[2, 2] * a[2],
    )


@in_place_kernel
def to_local(axes: Array, a: Vector) -> Vector:
    """The inverse of `to_world`."""
    return (
        axes[0, 0] * a[0] + axes[0, 1] * a[1] + axes[0, 2] * a[2],
        axes[1, 0] * a[0] + axes[1, 1] * a[1] + axes[1, 2] * a[2],
        axes[2, 0] * a[0] + axes[2, 1] * a[1] + axes[2, 2] * a[2],
    )
