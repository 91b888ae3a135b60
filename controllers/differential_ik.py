"""Pose tracking by joint velocities."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from mjkin import CtrlMode, Robot
from mjkin.controllers.base.redundancy import PostureController
from mjkin.controllers.parts.gains import FASTEST_FREQUENCY
from mjkin.controllers.parts.guards import between, bounded, nearest_within
from mjkin.controllers.parts.motors import send_motion, servo_gains, servo_mode
from mjkin.controllers.parts.task_axes import ALL_AXES, TaskAxes, TaskFrame
from mjkin.planning.capability import torque_limits
from mjkin.spatial import Array, checked_axes, positive

_LIMIT_RATE = 8.0  # 1/s: a joint nears its limit no faster than this times the room left
_POSTURE_GAIN, _POSTURE_SMOOTHING = 2.5, 10.0  # 1/s; together they are critically damped
_LARGEST_ACCELERATION = 30.0  # rad/s²
_TORQUE_SHARE = 0.9
_LARGEST_LEAD = 0.1  # rad


class DifferentialIK(PostureController):
    """Stiff tracking of a TCP pose in velocity or position mode, within the joints' limits.

        v* = v₀ + J⁺ (ẋ_d + gain e − J v₀)
        v  = argmin |J (v − v*)|² + λ² |v − v*|²   within the position and speed limits

    v₀ is the posture's pull, and the quadratic program is solved by DAQP. v changes no faster than
    the motors can follow, and in position mode it is integrated. Targets are in the world frame.
    The law gives way along singular directions, and cuts e to 0.1 m and 0.5 rad. Joints with no
    speed limit get 2.5 rad/s or 0.6 m/s.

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
        self.gain = gain

    @property
    def gain(self) -> float:
        """In 1/s, the rate at which an error decays."""
        return self._gain

    @gain.setter
    def gain(self, gain: float) -> None:
        self._gain = positive(gain, "gain")

    def seed(self) -> None:
        """Hold where the arm is."""
        super().seed()
        self._servo_gains = servo_gains(self.arm)
        self._torque_limits = torque_limits(self.arm)
        self._position, self._velocity = self._tcp.q.copy(), self._tcp.v.copy()
        self._last_velocity = self._velocity
        self._posture_velocity = self._velocity  # so that a motion of the elbow fades, not stops

    def command(self) -> None:
        """Write the velocity or position commands of this tick."""
        tcp = self._tcp
        tcp.update()
        elapsed = self._clock.elapsed
        fastest = FASTEST_FREQUENCY / self._clock.period
        x_d, v_d, _, _ = self._reference
        if tcp.carried is not None:
            v_d = v_d - tcp.carried
        task = self._task()
        e, threshold = bounded(task.tracked(self._axes.error(x_d, tcp.pose)))
        rows = task.rows(tcp.jacobian).balanced(task, e, task.tracked(v_d))
        twist = task.select(task.turned(v_d) + min(self._gain, fastest) * e)

        v_0 = self._pull_of_posture(elapsed)
        safe, values = self._singularities.condition(rows, twist, threshold, tcp.v, braking=0.0)
        wanted = v_0 + np.linalg.solve(safe.dot(safe.T), values - safe.dot(v_0)).dot(safe)
        low, high = self._limits.velocity_bounds(tcp.q, min(_LIMIT_RATE, fastest))
        velocity = nearest_within(wanted, low, high, rows, threshold)
        self._send(velocity / max(1.0, (np.abs(velocity) / self._limits.speeds).max()), elapsed)

    def _pull_of_posture(self, elapsed: float) -> Array:
        if self._posture is None:
            pull = np.zeros_like(self._posture_velocity)
        else:
            pull = _POSTURE_GAIN * self._posture_error(self._posture)
        share = min(_POSTURE_SMOOTHING * elapsed, 1.0)
        self._posture_velocity = self._posture_velocity + share * (pull - self._posture_velocity)
        return self._posture_velocity

    def _send(self, velocity: Array, elapsed: float) -> None:
        arm, tcp = self.arm, self._tcp
        period = self._clock.period
        if elapsed:  # else this is the same tick again, and the last command has not acted
            self._position = self._position + elapsed * self._velocity
            self._last_velocity = self._velocity
        acceleration = (velocity - self._last_velocity) / period
        # A servo that falls behind would overshoot the speed limit to catch up.
        inertial, limits = tcp.mass.dot(acceleration), self._torque_limits
        spare = np.maximum(_TORQUE_SHARE * limits - np.abs(tcp.bias), (1 - _TORQUE_SHARE) * limits)
        excess = max(
            1.0,
            *(np.abs(inertial) / spare).tolist(),
            max(map(abs, acceleration.tolist())) / _LARGEST_ACCELERATION,
        )
        self._velocity = self._last_velocity + (period / excess) * acceleration
        torque = inertial / excess
        if self._wrench is not None:
            torque += self._wrench.dot(tcp.jacobian)

        kp, kv = self._servo_gains
        if self.mode is CtrlMode.POSITION:
            # Further ahead than where the drives saturate, the integral would only wind up.
            lead = np.minimum(limits / kp, _LARGEST_LEAD)
            self._position = self._limits.inside(
                between(self._position, tcp.q - lead, tcp.q + lead)
            )
        else:  # nor may what is fed forward take the command past the speed limits
            speeds = self._limits.speeds
            torque = between(
                torque, kv * (-speeds - self._velocity), kv * (speeds - self._velocity)
            )
        send_motion(arm, self._servo_gains, self._position, self._velocity, torque)
