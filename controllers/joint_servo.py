"""Joint tracking by the drives' own servos."""

from mjkin import CtrlMode, Robot
from mjkin.controllers.base.joint_space import JointSpaceController
from mjkin.controllers.parts.gains import FASTEST_FREQUENCY
from mjkin.controllers.parts.motors import send_motion, servo_gains, servo_mode
from mjkin.planning.capability import speed_limits

_GAIN = 20.0  # 1/s


class JointServo(JointSpaceController):
    """Stiff joint tracking in position or velocity mode, without the servos' lag.

        position mode:  q_cmd = q_d + (kv v_d + τ_ff) / kp
        velocity mode:  v_cmd = v_d + k (q_d − q) + τ_ff / kv

    kp and kv are the drives' gains, τ_ff = M(q) a_d, and k is 20 / s. The correction k (q_d − q)
    stays within the speed limits. The drives themselves carry the arm's weight.
    """

    def __init__(self, arm: Robot, mode: CtrlMode = CtrlMode.POSITION) -> None:
        super().__init__(arm, servo_mode(mode, "JointServo", "ComputedTorque"))

    def seed(self) -> None:
        """Hold where the arm is."""
        super().seed()
        self._servo_gains = servo_gains(self.arm)
        self._speeds = speed_limits(self.arm)

    def command(self) -> None:
        """Write the position or velocity commands of this tick."""
        arm = self.arm
        q = arm.jnt_pos_msr
        q_d, v_d, a_d, _ = self._reference
        torque = arm.chain.mass_matrix(q).dot(a_d)
        if self.mode is CtrlMode.VELOCITY:
            correction = min(_GAIN, FASTEST_FREQUENCY / self._clock.period) * (q_d - q)
            v_d = v_d + correction / max((abs(correction) / self._speeds).max(), 1.0)
        send_motion(arm, self._servo_gains, q_d, v_d, torque)
