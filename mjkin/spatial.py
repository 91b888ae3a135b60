"""Poses and vectors. A pose is a `pinocchio.SE3`; a quaternion is `[x, y, z, w]`."""

import math
from typing import TypeAlias

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike, NDArray

from mjkin.errors import ControlError, MjkinError, SceneError

Array: TypeAlias = NDArray[np.float64]

IDENTITY_QUAT = (0.0, 0.0, 0.0, 1.0)
_SHORTEST_QUAT = 1e-9
_ROUNDED_ROTATION = 0.02  # how far from 1 the determinant of a matrix typed by hand may be


def pose(pos: ArrayLike, quat: ArrayLike = IDENTITY_QUAT) -> pin.SE3:
    """The pose at `pos`, turned by the quaternion `[x, y, z, w]`, which is normalised."""
    rotation = pin.Quaternion(unit_quat(quat, "quat")).matrix()
    return pin.SE3(rotation, vector(pos, 3, "pos", SceneError))


def quat_of(pose: pin.SE3) -> Array:
    """The orientation of a pose as `[x, y, z, w]`, with `w >= 0`."""
    quat = np.array(pin.Quaternion(pose.rotation).coeffs())
    return -quat if quat[3] < 0 else quat


def pose_error(target: pin.SE3, current: pin.SE3) -> Array:
    """What takes `current` to `target`, in world axes: a translation, then a rotation vector."""
    # Quaternions on plain floats take half the time of pin.log3.
    x1, y1, z1, i1, j1, k1, w1 = pin.SE3ToXYZQUAT(target).tolist()
    x0, y0, z0, i0, j0, k0, w0 = pin.SE3ToXYZQUAT(current).tolist()
    w = w1 * w0 + i1 * i0 + j1 * j0 + k1 * k0
    i = i1 * w0 - w1 * i0 - j1 * k0 + k1 * j0
    j = j1 * w0 - w1 * j0 - k1 * i0 + i1 * k0
    k = k1 * w0 - w1 * k0 - i1 * j0 + j1 * i0
    sine = math.hypot(i, j, k)
    scale = math.copysign(2 * math.atan2(sine, abs(w)) / sine, w) if sine else 0.0
    return np.array((x1 - x0, y1 - y0, z1 - z0, scale * i, scale * j, scale * k))


def vector(value: ArrayLike, size: int, what: str, error: type[MjkinError] = ControlError) -> Array:
    """A checked copy of `value`: `size` finite numbers. `what` names it in the error."""
    try:
        array = np.array(value, dtype=float)
    except (TypeError, ValueError):
        raise error(f"{what} must be {size} numbers, but is {value!r}.") from None
    if array.shape != (size,):
        raise error(f"{what} must be {size} numbers, but has shape {array.shape}.")
    if not math.isfinite(sum(array.tolist())):  # several times faster than np.isfinite
        raise error(f"{what} must be finite, but is {array}. Look for the NaN or inf upstream.")
    return array


def positive(
    value: object, what: str, error: type[MjkinError] = ControlError, *, or_zero: bool = False
) -> float:
    """`value` as a checked finite number above zero."""
    if isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and (number > 0 or (or_zero and number == 0)):
            return number
    wanted = "zero or a positive number" if or_zero else "a positive number"
    raise error(f"{what} must be {wanted}, but is {value!r}.")


def unit_quat(quat: ArrayLike, what: str) -> Array:
    """A checked, normalised copy of a quaternion."""
    array = vector(quat, 4, f"{what} (a quaternion x, y, z, w)", SceneError)
    norm = math.hypot(*array.tolist())
    if norm < _SHORTEST_QUAT:
        raise SceneError(f"{what} is a zero quaternion. For no rotation, use (0, 0, 0, 1).")
    return array / norm


def checked_pose(
    value: object,
    what: str,
    error: type[MjkinError] = ControlError,
    *,
    slack: float = _ROUNDED_ROTATION,
) -> pin.SE3:
    """A copy of `value`, which must be a finite pose with a proper rotation."""
    if not isinstance(value, pin.SE3):
        raise error(f"{what} must be a pose, but is {value!r}. Make one with mjkin.pose().")
    (a, b, c, x), (d, e, f, y), (g, h, i, z), _ = value.homogeneous.tolist()
    determinant = a * (e * i - f * h) + b * (f * g - d * i) + c * (d * h - e * g)
    if not math.isfinite(determinant + x + y + z):
        raise error(f"{what} must be finite, but is\n{value}Look for the NaN or inf upstream.")
    if abs(determinant - 1) >= slack:
        raise error(
            f"{what} must have a rotation matrix, but its determinant is {determinant:.4g}:\n"
            f"{value}Its columns must be perpendicular unit vectors, and right-handed."
        )
    return value.copy()


def mujoco_quat(pose: pin.SE3) -> Array:
    """The orientation of a pose in MuJoCo's order, `[w, x, y, z]`."""
    return quat_of(pose)[[3, 0, 1, 2]]


def pose_from_mujoco(pos: ArrayLike, wxyz: ArrayLike) -> pin.SE3:
    """The pose for a position and a quaternion in MuJoCo's order."""
    return pose(pos, np.asarray(wxyz)[[1, 2, 3, 0]])
