"""The last stage of every law: from what it wants to the command ports."""

import operator

import numpy as np

from mjkin import ControlError, CtrlMode, Robot
from mjkin.spatial import Array

_LEAST_SHARE = 0.02  # a joint that cannot even hold its load must not switch the others off


def within(torque: Array, limits: Array) -> bool:
    """Whether the motors can deliver `torque`."""
    return all(map(operator.le, map(abs, torque.tolist()), limits.tolist()))


def send_torque(arm: Robot, limits: Array, bias: Array, effort: Array) -> None:
    """Command `bias + effort`. Where that exceeds a limit, all of `effort` is scaled down.

    `bias` holds the arm up and `effort` moves it. Clipping joint by joint would bend the motion,
    and fling a light wrist whose torque counted on the heavy joints keeping up.
    """
    torque = bias + effort
    if not within(torque, limits):
        room = limits - np.sign(effort) * bias
        able = (np.abs(bias) < limits) & (effort != 0)
        share = (room[able] / np.abs(effort[able])).min(initial=1.0)
        # A hair over, so that the drive clips and jnt_saturated tells.
        torque = bias + min(max(1.001 * share, _LEAST_SHARE), 1.0) * effort
    arm.jnt_trq_cmd = torque


def send_motion(
    arm: Robot, gains: tuple[Array, Array], position: Array, velocity: Array, torque: Array
) -> None:
    """Command the position or velocity servos so that they add `torque` while on that motion.

    A position servo, τ = kp (command − q) − kv v, lags by kv / kp unless it is led by as much.
    """
    kp, kv = gains
    if arm.ctrl_mode is CtrlMode.POSITION:
        arm.jnt_pos_cmd = position + (kv * velocity + torque) / kp
    else:
        arm.jnt_vel_cmd = velocity + torque / kv


def servo_mode(mode: CtrlMode, law: str, instead: str) -> CtrlMode:
    """`mode`, checked to be one in which the drives close the loop."""
    if mode is CtrlMode.TORQUE:
        raise ControlError(
            f"{law} drives CtrlMode.POSITION or CtrlMode.VELOCITY. For torque mode, use {instead}."
        )
    return mode
