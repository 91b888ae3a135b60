"""Joint tracking by inverse dynamics."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mjkin import Robot
from mjkin.controllers.base import settings
from mjkin.controllers.base.joint_space import JointSpaceController
from mjkin.controllers.parts.arrays import largest, scaled_down
from mjkin.controllers.parts.gains import PdGains
from mjkin.controllers.parts.model import Dynamics, Joints, apparent_mass
from mjkin.controllers.parts.motors import against_friction, within_torque_limits
from mjkin.controllers.trajectories.trajectory import Reference
from mjkin.kernel import kernel
from mjkin.spatial import Array


class _Guards(NamedTuple):
    max_error: float = 0.5


@kernel
def computed_torque(
    model: Dynamics,
    joints: Joints,
    reference: Reference,
    gains: tuple[Array, Array],
    guards: _Guards,
    compensate_friction: bool,
    period: float,
) -> Array:
    """τ = M (a_d + kd ė + kp e) + bias − τ_passive"""
    (q_d, v_d, a_d, _), (kp, kd) = reference, gains
    e, e_dot = q_d - model.q, v_d - model.v
    e = scaled_down(e, largest(e) / guards.max_error)
    M = apparent_mass(model, joints, period)

    effort = M @ (a_d + kd * e_dot + kp * e)
    if compensate_friction:
        effort = effort + against_friction(model, joints, v_d, e, e_dot, period)
    return within_torque_limits(model.bias - model.passive, effort, joints)


class ComputedTorque(JointSpaceController):
    """Stiff joint tracking: each joint's error e = q_d − q obeys ë + kd ė + kp e = 0.

        τ = M(q) (a_d + kd (v_d − v) + kp e) + bias(q, v) − τ_passive(q, v)

    Args:
        kp: In 1/s², one number or one per joint.
        kd: In 1/s; by default 2 √kp, which is critical damping.
        compensate_friction: Whether to cancel the model's dry friction as well.
        max_error: In rad. A larger error is scaled down to this, so that a far target is approached
            at a steady speed.
    """

    kp, kd = settings.KP, settings.KD
    max_error = settings.setting(
        "_guards.max_error", settings.bound, "In rad. A larger error is scaled down to this."
    )

    def __init__(
        self,
        arm: Robot,
        kp: ArrayLike = 400.0,
        kd: ArrayLike | None = None,
        *,
        compensate_friction: bool = True,
        max_error: float = 0.5,
    ) -> None:
        super().__init__(arm)
        self._gains, self._guards = PdGains(np.zeros(arm.n_joints)), _Guards()
        self.kp, self.kd, self.max_error = kp, kd, max_error
        self.compensate_friction = compensate_friction
        self._compile()

    def command(self) -> None:
        """Write the torques of this tick."""
        self.arm.jnt_trq_cmd = self._law(*self._inputs())

    _kernel = computed_torque

    def _inputs(self) -> tuple:
        model, clock = self._model, self._clock
        return (
            model.update(),
            model.joints,
            self._reference,
            self._gains.stable_at(clock.period, clock.is_steady),
            self._guards,
            bool(self.compensate_friction),
            clock.period,
        )
