"""A spring and a damper at each joint."""

import numpy as np
from numpy.typing import ArrayLike

from mjkin import Robot
from mjkin.controllers.base.joint_space import JointSpaceController
from mjkin.controllers.parts.gains import Spring, per_axis
from mjkin.controllers.parts.motors import Motors
from mjkin.spatial import Array, positive

_DEFAULT_FREQUENCY = 15.0  # rad/s


class JointImpedance(JointSpaceController):
    """Compliant joint tracking: an external torque deflects a joint by τ_ext / K.

        τ = M(q) a_d + K (q_d − q) + D (v_d − v) + bias(q, v) − τ_passive(q, v)

    D follows the inertia, so that every mode has the same damping ratio in every pose.

    Args:
        stiffness: K in N m / rad (N / m on a slide), one number or one per joint. By default each
            joint swings at about 15 rad/s in the present pose.
        damping_ratio: 1 is critical.
        compensate_friction: Whether to cancel the model's dry friction as well.
    """

    stiff = False

    def __init__(
        self,
        arm: Robot,
        stiffness: ArrayLike | None = None,
        damping_ratio: float = 1.0,
        *,
        compensate_friction: bool = False,
    ) -> None:
        super().__init__(arm)
        self._spring = Spring(
            _default_stiffness(arm)
            if stiffness is None
            else per_axis(stiffness, arm.n_joints, "stiffness"),
            positive(damping_ratio, "damping_ratio", or_zero=True),
            warns=stiffness is not None,
        )
        self.compensate_friction = compensate_friction

    @property
    def stiffness(self) -> Array:
        """K for each joint. It can change at any time."""
        return self._spring.stiffness.copy()

    @stiffness.setter
    def stiffness(self, stiffness: ArrayLike) -> None:
        self._spring.stiffen(per_axis(stiffness, self.arm.n_joints, "stiffness"))

    @property
    def damping_ratio(self) -> float:
        """The damping ratio of every mode."""
        return self._spring.damping_ratio

    @damping_ratio.setter
    def damping_ratio(self, ratio: float) -> None:
        self._spring.damping_ratio = positive(ratio, "damping_ratio", or_zero=True)

    def seed(self) -> None:
        """Hold where the arm is."""
        super().seed()
        self._motors = Motors(self.arm)

    def command(self) -> None:
        """Write the torques of this tick."""
        arm, chain = self.arm, self.arm.chain
        q, v = arm.jnt_pos_msr, arm.jnt_vel_msr
        q_d, v_d, a_d, _ = self._reference
        period = self._clock.period
        mass = chain.mass_matrix(q) + np.eye(len(q)) * self._motors.lag(period)
        mobility = np.asarray(np.linalg.inv(mass), dtype=float)
        spring = self._spring.force(mobility, q_d - q, v_d - v, period, self._clock.is_steady)
        bias = chain.inverse_dynamics(q, v, np.zeros_like(v)) - chain.passive_torque(q, v)
        if self.compensate_friction:
            bias += self._motors.against_friction(arm, q, v, period)
        self._motors.send(arm, bias, mass.dot(a_d) + spring)


def _default_stiffness(arm: Robot) -> Array:
    mass = arm.chain.mass_matrix(arm.jnt_pos_msr)
    stiffness = _DEFAULT_FREQUENCY**2 * np.diag(mass)
    # A wrist without armature weighs next to nothing, but must still hold a tool.
    bearable = (0.2 / arm.env.timestep) ** 2 / np.diag(np.linalg.inv(mass))
    return np.minimum(np.maximum(stiffness, 0.03 * stiffness.max()), bearable)
