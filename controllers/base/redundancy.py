"""The base of laws that resolve a task into joint motion, with a posture and guards."""

import copy

import numpy as np
from numpy.typing import ArrayLike

from mjkin import CtrlMode, Robot
from mjkin.controllers.base.task_space import TaskSpaceController
from mjkin.controllers.parts.gains import FASTEST_FREQUENCY
from mjkin.controllers.parts.guards import LimitGuard, SingularityGuard, nearest_within
from mjkin.controllers.parts.motors import Motors
from mjkin.controllers.parts.task_axes import Rows, TaskAxes, TaskFrame, TaskMap
from mjkin.planning.capability import check_within_limits, continuous_joints, short_way
from mjkin.spatial import Array, vector

_POSTURE_RATE = 5.0  # rad/s: the posture is a critically damped spring of this frequency
_FREE_DAMPING = 2.0  # 1/s, on axes that are left to the dynamics
_GUARD_RATE = 20.0  # rad/s, for braking at limits and along singular directions
_LARGEST_POSTURE_ERROR = 0.25  # rad, so that a far posture is approached at about 0.6 rad/s
_FAR_OUTSIDE = 1.0  # rad; a posture further beyond the limits is a mistake, such as degrees


class PostureController(TaskSpaceController):
    """A task-space law that spends the motion which the task leaves over on a posture."""

    _bound = (*TaskSpaceController._bound, "_singularities")

    def __init__(
        self, arm: Robot, mode: CtrlMode, axes: TaskAxes, posture: ArrayLike | None
    ) -> None:
        super().__init__(arm, mode)
        self._use_axes(axes)
        self._limits = LimitGuard(arm)
        self.posture = posture

    def _bind(self, arm: Robot) -> None:
        super()._bind(arm)
        self._singularities = SingularityGuard()

    @property
    def axes(self) -> tuple[bool, ...]:
        """The axes that track the target. For others, make another law."""
        return tuple(self._axes.tracked.tolist())

    @property
    def task_frame(self) -> TaskFrame:
        """Whose axes the options mean. For another frame, make another law."""
        return copy.copy(self._axes.task_frame)

    @property
    def posture(self) -> Array | None:
        """The joint vector to stay near, as far as that does not move the TCP off its task.

        None means the arm's configuration at activation; or, if some axes are free, no posture.
        """
        return None if self._given_posture is None else self._given_posture.copy()

    @posture.setter
    def posture(self, posture: ArrayLike | None) -> None:
        q = None if posture is None else vector(posture, self.arm.n_joints, "posture")
        if q is not None and np.abs(q - self._limits.inside(q)).max() > _FAR_OUTSIDE:
            check_within_limits(self.arm, q, "posture")
        self._given_posture = q
        self._seed_posture()

    def seed(self) -> None:
        """Hold where the arm is."""
        super().seed()
        self._limits = LimitGuard(self.arm)
        self._seed_posture()

    def _use_axes(self, axes: TaskAxes) -> None:
        self._axes = axes
        fixed = axes.world_R_task
        self._fixed_task = (
            None if fixed is None else TaskMap(fixed, axes.tracked, self._tcp.weights)
        )

    def _leaves_axes_free(self) -> bool:
        return not self._axes.tracked.all()

    def _seed_posture(self) -> None:
        q = np.array(self.arm.jnt_pos_msr)
        if self._given_posture is not None:
            nearest = short_way(self._given_posture, q, continuous_joints(self.arm))
            self._posture: Array | None = np.clip(nearest, self._limits.low, self._limits.high)
        else:
            self._posture = None if self._leaves_axes_free() else q

    def _task(self) -> TaskMap:
        """The task's axes at the state that the model was last updated to."""
        tcp = self._tcp
        return self._fixed_task or TaskMap(tcp.pose.rotation, self._axes.tracked, tcp.weights)

    def _posture_error(self, posture: Array) -> Array:
        error = posture - self._tcp.q
        largest = max(map(abs, error.tolist()))
        return (
            error * (_LARGEST_POSTURE_ERROR / largest)
            if largest > _LARGEST_POSTURE_ERROR
            else error
        )


class TorqueTaskController(PostureController):
    """The steps that task-space torque laws share, from a task acceleration to the motors."""

    def __init__(
        self, arm: Robot, axes: TaskAxes, posture: ArrayLike | None, compensate_friction: bool
    ) -> None:
        super().__init__(arm, CtrlMode.TORQUE, axes, posture)
        self.compensate_friction = compensate_friction

    def seed(self) -> None:
        """Hold where the arm is."""
        super().seed()
        self._motors = Motors(self.arm)
        self._strict_limits = LimitGuard(self.arm, strict=True)

    def _update(self) -> float:
        """Bring the model up to date, and return the control period."""
        period = self._clock.period
        self._tcp.update()
        if self._motors.damping is not None:
            self._tcp.add_inertia(self._motors.lag(period))
        return period

    def _in_joints(self, rows: Rows, values: Array, threshold: float) -> Array:
        """The joint motion of least energy that makes a task motion."""
        still = np.zeros_like(self._tcp.v)
        safe = self._singularities.condition(rows, values, threshold, still, braking=0.0)
        return self._tcp.constrain(still, *safe)

    def _resolve(self, rows: Rows, values: Array, threshold: float, period: float) -> Array:
        """The joint acceleration with `rows a = values` that best serves the posture."""
        tcp = self._tcp
        fastest = FASTEST_FREQUENCY / period
        if self._posture is None:
            preferred = -min(_FREE_DAMPING, fastest) * tcp.v
        else:
            rate = min(_POSTURE_RATE, fastest)
            preferred = (rate * rate) * self._posture_error(self._posture) - (2 * rate) * tcp.v
        braking = 2 * min(_GUARD_RATE, fastest)
        if not len(values):
            return preferred
        safe = self._singularities.condition(rows, values, threshold, tcp.v, braking)
        return tcp.constrain(preferred, *safe)

    def _drive(
        self,
        acceleration: Array,
        rows: Rows,
        drift: Array,
        threshold: float,
        period: float,
        errors: tuple[Array, Array] | None = None,
    ) -> None:
        """Keep the joints off their limits, and command the torque for `acceleration`.

        `errors` are a stiff law's position and velocity errors in joint space, for the friction.
        """
        arm, tcp = self.arm, self._tcp
        q, v = tcp.q, tcp.v
        feed_forward = None if self._wrench is None else self._wrench.dot(tcp.jacobian)
        limits = self._strict_limits if self._reference.speed_limited else self._limits
        is_near = limits.is_near(q, v)
        is_fast = limits.is_fast(v, v + period * acceleration if self.stiff else v)
        if is_near or is_fast:
            if feed_forward is not None:
                acceleration = acceleration + tcp.inverse_mass().dot(feed_forward)
                feed_forward = None
            rate = min(_GUARD_RATE, FASTEST_FREQUENCY / period)
            wanted = acceleration
            if is_near:
                low, high = limits.acceleration_bounds(q, v, rate)
                acceleration = nearest_within(acceleration, low, high, rows, threshold)
            if is_fast:
                # Slow down along the path: this acceleration brakes the TCP without turning it.
                bend = -self._in_joints(rows, drift, threshold) if len(drift) else 0 * v
                bend = bend / max(1.0, (np.abs(bend) / (rate * limits.top)).max())
                braking = bend - 2 * rate * v
                drive = acceleration - braking
                room = 2 * rate * limits.top - np.sign(drive) * bend
                if (excess := (np.abs(drive) / room).max()) > 1:
                    acceleration = braking + drive / excess
            if acceleration is not wanted:
                errors = None  # they would push on toward the limit
        bias = self._motors.less_passive(arm, tcp.bias, q, v)
        if self._motors.have_friction and self.compensate_friction:
            wanted_velocity = v if errors is None else v + errors[1]
            bias = bias + self._motors.against_friction(arm, q, wanted_velocity, period, errors)
        effort = tcp.mass.dot(acceleration)
        if feed_forward is not None:
            effort += feed_forward
        self._motors.send(arm, bias, effort)
