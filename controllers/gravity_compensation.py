"""A weightless arm."""

from mjkin import Robot
from mjkin.controllers.base.controller import Controller
from mjkin.controllers.parts.gains import FASTEST_DAMPING
from mjkin.controllers.parts.motors import Motors
from mjkin.spatial import positive


class GravityCompensation(Controller):
    """Carries the arm's weight, so that it floats and can be led by hand.

        τ = g(q) − τ_passive(q, v) − d M(q) v

    It has no target: a moving arm coasts on, unless there is damping.

    Args:
        damping: d in 1/s, the rate at which any motion dies away.
        compensate_friction: Whether to cancel the model's dry friction as well.
    """

    def __init__(
        self, arm: Robot, *, damping: float = 0.0, compensate_friction: bool = False
    ) -> None:
        super().__init__(arm)
        self.damping = damping
        self.compensate_friction = compensate_friction

    @property
    def damping(self) -> float:
        """In 1/s, the rate at which any motion dies away."""
        return self._damping

    @damping.setter
    def damping(self, damping: float) -> None:
        self._damping = positive(damping, "damping", or_zero=True)

    def seed(self) -> None:
        """Read the motors' properties."""
        self._motors = Motors(self.arm)

    def command(self) -> None:
        """Write the torques of this tick."""
        arm, chain = self.arm, self.arm.chain
        q, v = arm.jnt_pos_msr, arm.jnt_vel_msr
        torque = chain.gravity(q) - chain.passive_torque(q, v)
        if self._damping:
            d = min(self._damping, FASTEST_DAMPING / self._clock.period)
            torque -= d * chain.mass_matrix(q).dot(v)
        if self.compensate_friction:
            torque += self._motors.against_friction(arm, q, v, self._clock.period)
        arm.jnt_trq_cmd = torque
