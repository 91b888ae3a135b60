"""The TCP's kinematics for kernels, from what one pass of Pinocchio leaves at the last joint.

Asking Pinocchio for each of them from Python would take longer than all of a law's arithmetic.
"""

import math
from typing import NamedTuple

import numpy as np

from mjkin.kernel import kernel
from mjkin.spatial import Array


class Frames(NamedTuple):
    """Poses are 4 x 4 matrices, and spatial vectors have their linear part first.

    Attributes:
        rotation, position: The last joint's frame in the base's.
        velocity, acceleration: Its spatial motion in its own axes, at zero joint acceleration.
        columns: Per joint, the spatial velocity at the base's origin that a unit speed gives.
        carried: The TCP's twist in world axes that a moving base gives.
    """

    world_T_base: Array
    rotation: Array
    position: Array
    joint_T_tcp: Array
    velocity: Array
    acceleration: Array
    columns: Array
    carried: Array


@kernel
def tcp_kinematics(frames: Frames) -> tuple[Array, Array, Array]:
    """The TCP's pose, Jacobian J and drift J̇ v, in world axes."""
    base_T_joint = np.zeros((4, 4))
    base_T_joint[3, 3] = 1.0
    for i in range(3):
        base_T_joint[i, 3] = frames.position[i]
        for j in range(3):
            base_T_joint[i, j] = frames.rotation[i, j]
    world_T_joint = frames.world_T_base @ base_T_joint

    jacobian = _transport(frames.world_T_base, base_T_joint @ frames.joint_T_tcp) @ frames.columns.T
    to_tcp = _transport(world_T_joint, frames.joint_T_tcp)
    twist, drift = to_tcp @ frames.velocity, to_tcp @ frames.acceleration
    for i in range(3):  # a point's acceleration is the spatial one plus ω × v
        j, k = (i + 1) % 3, (i + 2) % 3
        drift[i] += twist[3 + j] * twist[k] - twist[3 + k] * twist[j]
    return world_T_joint @ frames.joint_T_tcp, jacobian, drift


@kernel
def _transport(world_T_frame: Array, frame_T_point: Array) -> Array:
    """The matrix that takes a spatial vector in a frame to a point, and into world axes."""
    R, matrix = world_T_frame, np.zeros((6, 6))
    for row in range(3):
        for i in range(3):
            j, k = (i + 1) % 3, (i + 2) % 3
            matrix[row, i] = matrix[3 + row, 3 + i] = R[row, i]
            matrix[row, 3 + i] = R[row, k] * frame_T_point[j, 3] - R[row, j] * frame_T_point[k, 3]
    return matrix


@kernel
def pose_error(target: Array, pose: Array) -> Array:
    """`mjkin.pose_error` of two 4 x 4 matrices, for kernels, which cannot call Pinocchio."""
    error, R = np.zeros(6), np.zeros((3, 3))
    for i in range(3):
        error[i] = target[i, 3] - pose[i, 3]
        for j in range(3):
            for k in range(3):
                R[i, j] += target[i, k] * pose[j, k]
    # Its quaternion (error[3:], w) up to a factor, from the largest entry (Shepperd, 1978).
    trace, i = R[0, 0] + R[1, 1] + R[2, 2], 0 if R[0, 0] > R[1, 1] else 1
    i = 2 if R[2, 2] > R[i, i] else i
    j, k = (i + 1) % 3, (i + 2) % 3
    if trace >= R[i, i]:
        w, x, y, z = 1 + trace, R[k, j] - R[j, k], R[i, k] - R[k, i], R[j, i] - R[i, j]
    else:
        w, x, y, z = (
            R[k, j] - R[j, k],
            1 + 2 * R[i, i] - trace,
            R[j, i] + R[i, j],
            R[i, k] + R[k, i],
        )
    sine = math.sqrt(x * x + y * y + z * z)
    if sine > 0:
        scale = math.copysign(2 * math.atan2(sine, abs(w)) / sine, w)
        error[3 + i], error[3 + j], error[3 + k] = scale * x, scale * y, scale * z
    return error
