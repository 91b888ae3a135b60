"""The last stage of every law: from what it wants to the command ports."""

import operator

import numpy as np

from mjkin import ControlError, CtrlMode, Robot
from mjkin.controllers.parts.guards import between
from mjkin.spatial import Array

_LEAST_SHARE = 0.02  # a joint that cannot even hold its load must not switch the others off
_FRICTION_SMOOTHING = 0.05  # rad/s
# MuJoCo's dry friction is soft: until it is at its limit, it is a damper of about 950 / s times
# the joint's inertia. Cancelling more than that would drive a light joint away.
_FRICTION_SLOPE = 400.0  # 1/s
_UNSTICKING = 100.0  # rad/s


class Motors:
    """A robot's joints in torque mode, as they are when a law starts."""

    def __init__(self, arm: Robot) -> None:
        model = arm.chain.model
        self._limits = arm.joint_force_limits.tolist()
        self.damping: Array | None = model.damping.copy() if model.damping.any() else None
        self.have_friction = bool(model.upperDryFrictionLimit.any())

    def lag(self, period: float) -> Array | float:
        """The inertia that joint damping adds, because cancelling it is always one tick late.

        On a wrist without armature, it can be many times the true inertia.
        """
        return 0.0 if self.damping is None else period * self.damping

    @staticmethod
    def less_passive(arm: Robot, torque: Array, q: Array, v: Array) -> Array:
        """`torque`, less what dampers and springs already apply."""
        chain = arm.chain
        return torque - chain.passive_torque(q, v) if chain.has_passive_torque else torque

    def against_friction(
        self,
        arm: Robot,
        q: Array,
        v: Array,
        period: float,
        errors: tuple[Array, Array] | None = None,
    ) -> Array:
        """The torque that cancels dry friction at velocity `v`, never more than that friction.

        A stiff law gives its position and velocity `errors`, in joint space. Within the friction's
        size they get a high gain, which frees a joint that sticks short of its target.
        """
        friction = arm.chain.model.upperDryFrictionLimit
        inertia = 1 / np.linalg.inv(arm.chain.mass_matrix(q)).diagonal()
        slope = np.minimum(_FRICTION_SLOPE * inertia, friction / _FRICTION_SMOOTHING)
        torque = between(slope * v, -friction, friction)
        if errors is None:
            return torque
        rate = min(_UNSTICKING, 0.2 / period)
        torque += (inertia + self.lag(period)) * rate * (rate * errors[0] + errors[1])
        return between(torque, -friction, friction)

    def can_deliver(self, torque: Array) -> bool:
        """Whether `torque` is within every limit."""
        return all(map(operator.le, map(abs, torque.tolist()), self._limits))

    def send(self, arm: Robot, bias: Array, effort: Array) -> None:
        """Command `bias + effort`. Where that exceeds a limit, all of `effort` is scaled down.

        `bias` holds the arm up and `effort` moves it. Clipping joint by joint would bend the
        motion, and fling a light wrist whose torque counted on the heavy joints keeping up.
        """
        torque = bias + effort
        if not self.can_deliver(torque):
            room = self._limits - np.sign(effort) * bias
            able = (np.abs(bias) < self._limits) & (effort != 0)
            share = (room[able] / np.abs(effort[able])).min(initial=1.0)
            # A hair over, so that the drive clips and jnt_saturated tells.
            torque = bias + min(max(1.001 * share, _LEAST_SHARE), 1.0) * effort
        arm.jnt_trq_cmd = torque


def servo_gains(arm: Robot) -> tuple[Array, Array]:
    """The drives' (kp, kv), safe to divide by: a joint with no motor ignores its command anyway."""
    kp, kv = arm.servo_gains
    if arm.ctrl_mode is CtrlMode.POSITION:
        return np.where(kp > 0, kp, 1.0), kv
    return kp, np.where(kv > 0, kv, 1.0)


def send_motion(
    arm: Robot, gains: tuple[Array, Array], position: Array, velocity: Array, torque: Array
) -> None:
    """Command the position or velocity servos so that they add `torque` while on that motion.

    A position servo, τ = kp (command − q) − kv v, lags by kv / kp unless it is led by as much.
    The joint's damping adds to kv.
    """
    kp, kv = gains
    if arm.ctrl_mode is CtrlMode.POSITION:
        arm.jnt_pos_cmd = position + ((kv + arm.chain.model.damping) * velocity + torque) / kp
    else:
        arm.jnt_vel_cmd = velocity + torque / kv


def servo_mode(mode: CtrlMode, law: str, instead: str) -> CtrlMode:
    """`mode`, checked to be one in which the drives close the loop."""
    if mode is CtrlMode.TORQUE:
        raise ControlError(
            f"{law} drives CtrlMode.POSITION or CtrlMode.VELOCITY. For torque mode, use {instead}."
        )
    return mode
