"""Pose tracking by joint velocities."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from mjkin import CtrlMode, Robot
from mjkin.controllers.gains import FASTEST_FREQUENCY, Stopwatch
from mjkin.controllers.guards import bounded, nearest_within
from mjkin.controllers.motors import send_motion, servo_mode
from mjkin.controllers.redundancy import PostureController
from mjkin.controllers.task_axes import ALL_AXES, TaskAxes, TaskFrame, checked_axes
from mjkin.spatial import Array, positive

_LIMIT_RATE = 8.0  # 1/s: a joint nears its limit no faster than this times the room left
_POSTURE_GAIN, _POSTURE_SMOOTHING = 1.5, 6.0  # 1/s; together they are critically damped
_LARGEST_ACCELERATION = 30.0  # rad/s²; more is a jump of the target, not worth feeding forward


class DifferentialIK(PostureController):
    """Stiff tracking of a TCP pose in velocity or position mode, within the joints' limits.

        v* = v₀ + J⁺ (ẋ_d + gain e − J v₀)
        v  = argmin |J (v − v*)|² + λ² |v − v*|²   within the position and speed limits

    v₀ is the posture's pull, and the quadratic program is solved by DAQP. In position mode v is
    integrated. Targets are in the world frame. The law gives way along singular directions, and
    cuts e to 0.1 m and 0.5 rad. Joints with no speed limit get 2.5 rad/s or 0.6 m/s.

    Args:
        gain: In 1/s, the rate at which an error decays.
        axes: Six booleans, for x, y, z and the rotations about them: those that are tracked.
        posture: The joint vector to stay near; see `posture`.
        task_frame: Whose axes `axes` means: "world", "tcp" or a pose.
    """

    def __init__(
        self,
        arm: Robot,
        mode: CtrlMode = CtrlMode.VELOCITY,
        *,
        gain: float = 20.0,
        axes: Sequence[bool] | None = None,
        posture: ArrayLike | None = None,
        task_frame: TaskFrame = "world",
    ) -> None:
        mode = servo_mode(mode, "DifferentialIK", "OperationalSpace")
        super().__init__(
            arm,
            mode,
            TaskAxes(task_frame, checked_axes(ALL_AXES if axes is None else axes)),
            posture,
        )
        self._gain = positive(gain, "gain")

    def seed(self) -> None:
        """Hold where the arm is."""
        super().seed()
        self._servo_gains = self.arm.servo_gains
        self._stopwatch = Stopwatch(self.arm.env.time)
        self._position, self._velocity = self._tcp.q.copy(), self._tcp.v.copy()
        self._acceleration = np.zeros(self.arm.n_joints)
        self._posture_velocity = np.zeros(self.arm.n_joints)

    def command(self) -> None:
        """Write the velocity or position commands of this tick."""
        arm, tcp = self.arm, self._tcp
        tcp.update()
        elapsed = self._stopwatch.lap(arm.env.time)
        fastest = FASTEST_FREQUENCY / max(elapsed, arm.env.control_period)
        x_d, v_d, _ = self._reference
        task = self._task()
        e, threshold = bounded(task.tracked(self._axes.error(x_d, tcp.pose)))
        rows = task.rows(tcp.jacobian)
        twist = task.weigh(task.turned(v_d) + min(self._gain, fastest) * e)

        v_0 = self._pull_of_posture(elapsed)
        safe, values = self._singularities.condition(rows, twist, np.zeros_like(v_0), threshold)
        wanted = v_0 + np.linalg.solve(safe.dot(safe.T), values - safe.dot(v_0)).dot(safe)
        low, high = self._limits.velocity_bounds(tcp.q, min(_LIMIT_RATE, fastest))
        self._send(nearest_within(wanted, low, high, rows, threshold), elapsed, low, high)

    def _pull_of_posture(self, elapsed: float) -> Array:
        if self._posture is None:
            pull = np.zeros_like(self._posture_velocity)
        else:
            pull = _POSTURE_GAIN * self._posture_error(self._posture)
        share = min(_POSTURE_SMOOTHING * elapsed, 1.0)
        self._posture_velocity = self._posture_velocity + share * (pull - self._posture_velocity)
        return self._posture_velocity

    def _send(self, velocity: Array, elapsed: float, low: Array, high: Array) -> None:
        arm, tcp = self.arm, self._tcp
        if elapsed:
            change = (velocity - self._velocity) / elapsed
            self._acceleration = change / max(np.abs(change).max() / _LARGEST_ACCELERATION, 1.0)
        torque = tcp.mass.dot(self._acceleration) - arm.chain.passive_torque(tcp.q, velocity)
        if self._wrench is not None:
            torque += self._wrench.dot(tcp.jacobian)
        kp, kv = self._servo_gains
        if self.mode is CtrlMode.POSITION:
            # Further ahead than where the drives saturate, the integral would only wind up.
            lead = np.minimum(self._torque_limits / kp, 0.1)
            position = np.clip(
                self._position + elapsed * self._velocity, tcp.q - lead, tcp.q + lead
            )
            self._position = np.clip(position, *arm.joint_limits.T)
        # What is fed forward must not push a joint past its bounds either.
        room = kv * (low - velocity), kv * (high - velocity)
        self._velocity = velocity
        send_motion(arm, self._servo_gains, self._position, velocity, np.clip(torque, *room))
