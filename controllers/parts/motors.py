"""The last stage of every law: from what it wants to what the motors are told."""

import numpy as np

from mjkin import ControlError, CtrlMode, Robot
from mjkin.controllers.parts.arrays import largest
from mjkin.controllers.parts.model import Dynamics, Joints, Servos
from mjkin.kernel import kernel
from mjkin.kernel.linalg import inverse
from mjkin.spatial import Array

_LEAST_SHARE = 0.02  # a joint that cannot even hold its load must not switch the others off
_FRICTION_SMOOTHING = 0.05  # rad/s
# MuJoCo's dry friction is soft: until it is at its limit, it is a damper of about 950 / s times
# the joint's inertia. Cancelling more than that would drive a light joint away.
_FRICTION_SLOPE = 400.0  # 1/s
_UNSTICKING = 100.0  # rad/s


@kernel
def within_torque_limits(bias: Array, effort: Array, joints: Joints) -> Array:
    """`bias + effort`. Where that exceeds a limit, all of `effort` is scaled down.

    `bias` holds the arm up and `effort` moves it. Clipping joint by joint would bend the motion,
    and fling a light wrist whose torque counted on the heavy joints keeping up.
    """
    share = 1.0
    for i in range(len(bias)):
        if abs(bias[i]) < joints.torques[i] and effort[i] != 0:
            room = joints.torques[i] - (bias[i] if effort[i] > 0 else -bias[i])
            # Slightly over the limit, so that the drive clips and jnt_saturated tells.
            share = min(share, 1.001 * room / abs(effort[i]))
    return bias + max(share, _LEAST_SHARE) * effort


@kernel
def against_friction(
    model: Dynamics, joints: Joints, v: Array, e: Array, e_dot: Array, period: float
) -> Array:
    """The torque that cancels dry friction at velocity `v`, never more than that friction.

    A stiff law gives its errors of joint position and velocity, and a compliant one zeros. Within
    the friction's size they get a high gain, which frees a joint that sticks short of its target.
    """
    torque = np.zeros(len(v))
    if largest(joints.friction) == 0:
        return torque
    M_inv, rate = inverse(model.mass), min(_UNSTICKING, 0.2 / period)
    for i in range(len(v)):
        friction, inertia = joints.friction[i], 1 / M_inv[i, i]
        slope = min(_FRICTION_SLOPE * inertia, friction / _FRICTION_SMOOTHING)
        sliding = min(max(slope * v[i], -friction), friction)
        unsticking = (inertia + period * joints.damping[i]) * rate * (rate * e[i] + e_dot[i])
        torque[i] = min(max(sliding + unsticking, -friction), friction)
    return torque


@kernel
def holding_torque(
    model: Dynamics, joints: Joints, compensate_friction: bool, period: float
) -> Array:
    """b = bias − τ_passive, which leaves the arm unaccelerated. On request it cancels friction."""
    b = model.bias - model.passive
    if compensate_friction:
        no_error = np.zeros(len(b))
        return b + against_friction(model, joints, model.v, no_error, no_error, period)
    return b


@kernel
def servo_command(servos: Servos, joints: Joints, q: Array, v: Array, torque: Array) -> Array:
    """The position or velocity command at which the servos add `torque` on the motion (q, v).

    A position servo, τ = kp (command − q) − kv v, lags by kv / kp unless it is led by as much.
    The joint's damping adds to kv.
    """
    if servos.in_position_mode:
        return q + ((servos.kv + joints.damping) * v + torque) / servos.kp
    return v + torque / servos.kv


def send_to_servos(arm: Robot, mode: CtrlMode, command: Array) -> None:
    """Write the port of position or velocity mode."""
    if mode is CtrlMode.POSITION:
        arm.jnt_pos_cmd = command
    else:
        arm.jnt_vel_cmd = command


def servo_mode(mode: CtrlMode, law: str, instead: str) -> CtrlMode:
    """`mode`, checked to be one in which the drives close the loop."""
    if mode is CtrlMode.TORQUE:
        raise ControlError(
            f"{law} drives CtrlMode.POSITION or CtrlMode.VELOCITY. For torque mode, use {instead}."
        )
    return mode
