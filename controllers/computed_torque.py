"""Joint tracking by inverse dynamics."""

import pinocchio as pin
from numpy.typing import ArrayLike

from mjkin import Robot
from mjkin.controllers.base.joint_space import JointSpaceController
from mjkin.controllers.parts.gains import Gains, TunableGains
from mjkin.controllers.parts.motors import Motors

_LARGEST_ERROR = 0.5  # rad


class ComputedTorque(TunableGains, JointSpaceController):
    """Stiff joint tracking: each joint's error e = q_d − q obeys ë + kd ė + kp e = 0.

        τ = M(q) (a_d + kd (v_d − v) + kp e) + bias(q, v) − τ_passive(q, v)

    An error beyond 0.5 rad is scaled down to that, so a far target is approached at a steady speed.

    Args:
        kp: In 1/s², one number or one per joint.
        kd: In 1/s; by default 2 √kp, which is critical damping.
        compensate_friction: Whether to cancel the model's dry friction as well.
    """

    _bound = (*JointSpaceController._bound, "_model", "_data")

    def __init__(
        self,
        arm: Robot,
        kp: ArrayLike = 400.0,
        kd: ArrayLike | None = None,
        *,
        compensate_friction: bool = True,
    ) -> None:
        super().__init__(arm)
        self._gains = Gains(kp, kd, arm.n_joints)
        self.compensate_friction = compensate_friction

    def _bind(self, arm: Robot) -> None:
        super()._bind(arm)
        self._model = arm.chain.model
        self._data = self._model.createData()

    def seed(self) -> None:
        """Hold where the arm is."""
        super().seed()
        self._motors = Motors(self.arm)

    def command(self) -> None:
        """Write the torques of this tick."""
        arm, motors = self.arm, self._motors
        period = self._clock.period
        q, v = arm.jnt_pos_msr, arm.jnt_vel_msr
        q_d, v_d, a_d, _ = self._reference
        kp, kd = self._gains.at(period, self._clock.is_steady)
        e = q_d - q
        largest = max(map(abs, e.tolist()))
        if largest > _LARGEST_ERROR:
            e *= _LARGEST_ERROR / largest
        a = a_d + kd * (v_d - v) + kp * e

        torque = motors.less_passive(arm, pin.rnea(self._model, self._data, q, v, a), q, v)
        if motors.damping is not None:
            torque += motors.lag(period) * a
        if motors.have_friction and self.compensate_friction:
            torque += motors.against_friction(arm, q, v_d, period, (e, v_d - v))
        if motors.can_deliver(torque):
            arm.jnt_trq_cmd = torque
        else:
            bias = motors.less_passive(
                arm, pin.nonLinearEffects(self._model, self._data, q, v), q, v
            )
            motors.send(arm, bias, torque - bias)
