"""Force along some axes, motion along the others."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from mjkin import Robot
from mjkin.controllers.base.redundancy import TorqueTaskController
from mjkin.controllers.parts.gains import FASTEST_FREQUENCY, Gains, TunableGains
from mjkin.controllers.parts.guards import between, bounded
from mjkin.controllers.parts.sensing import sensor_name
from mjkin.controllers.parts.task_axes import Rows, TaskAxes, TaskFrame, TaskMap
from mjkin.spatial import Array, checked_axes, positive

_FORCE_AXIS_DAMPING = 80.0  # 1/s
_TURN_PER_SHIFT = 10.0  # rad/m, for the approach speed about a torque axis
_FRICTION_SHARE = 0.9  # all of it would make an integrator, which winds up against an obstacle
_FRICTION_RATE = 40.0  # 1/s
_LARGEST_STEP = 0.3  # of an error that one tick may take up
_REGULARISATION = 1e-3


class HybridForceMotion(TunableGains, TorqueTaskController):
    """Exerts `wrench_on_world` along the force axes, and tracks a pose along the others.

        force error:    Δ = wrench_on_world + external
        force axes f:   w_f = ki ∫ Δ dt − D ẋ
        motion axes m:  w_m = Λ_mm (kp e + kd ė) − 0.9 lowpass(Δ)
        τ = Jᵀ (wrench_on_world + w + Λ (ẍ_d − J̇ v)) + τ₀ + bias − τ_passive

    Set `wrench_on_world` to the goal; `external` then reads its negative. Until the tool touches,
    the force is held to what moves it at `approach_speed` against the damping D = Λ_ff · 80 / s.
    So it finds the surface by itself, lands softly, and does not wind up. On the motion axes the
    sensor cancels most of the sliding friction. The target counts on those axes only, and arrival
    is checked only with a `tolerance`.

    Args:
        sensor: The F/T sensor, or its name.
        force_axes: Six booleans, for x, y, z and the rotations about them.
        kp: For the motion axes, in 1/s²; one number or six.
        kd: In 1/s; by default 2 √kp.
        ki: In 1/s, the rate at which a force error decays.
        approach_speed: In m/s. About a torque axis it allows 10 rad per m.
        posture: The joint vector to stay near; see `posture`.
        task_frame: Whose axes `force_axes` and the gains mean: "world", "tcp" or a pose.
        compensate_friction: Whether to cancel the model's dry friction as well.
    """

    stiff = False

    def __init__(
        self,
        arm: Robot,
        sensor: object,
        force_axes: Sequence[bool],
        *,
        kp: ArrayLike = 900.0,
        kd: ArrayLike | None = None,
        ki: float = 15.0,
        approach_speed: float = 0.02,
        posture: ArrayLike | None = None,
        task_frame: TaskFrame = "world",
        compensate_friction: bool = False,
    ) -> None:
        self._forced = checked_axes(force_axes, "force_axes")
        super().__init__(arm, TaskAxes(task_frame, ~self._forced), posture, compensate_friction)
        self._sensor = sensor_name(arm, sensor)
        self._gains = Gains(kp, kd, 6)
        self.ki, self.approach_speed = ki, approach_speed

    @property
    def force_axes(self) -> tuple[bool, ...]:
        """The axes that exert force. For others, make another law."""
        return tuple(self._forced.tolist())

    @property
    def ki(self) -> float:
        """In 1/s, the rate at which a force error decays."""
        return self._ki

    @ki.setter
    def ki(self, ki: float) -> None:
        self._ki = positive(ki, "ki", or_zero=True)

    @property
    def approach_speed(self) -> float:
        """In m/s, how fast the tool closes a gap to the surface."""
        return float(self._approach_speeds[0])

    @approach_speed.setter
    def approach_speed(self, approach_speed: float) -> None:
        speed = positive(approach_speed, "approach_speed")
        self._approach_speeds = np.repeat([speed, _TURN_PER_SHIFT * speed], 3)

    def seed(self) -> None:
        """Hold where the arm is."""
        super().seed()
        self._integral, self._friction = np.zeros(6), np.zeros(6)

    def command(self) -> None:
        """Write the torques of this tick."""
        tcp, period = self._tcp, self._update()
        x_d, v_d, a_d, _ = self._reference
        forced, moved = self._forced, ~self._forced
        task = self._task()
        jacobian = task.turned(tcp.jacobian)
        response = tcp.inverse_mass().dot(jacobian.T)  # joint acceleration per unit of wrench
        inertia = _inertia(jacobian.dot(response))
        twist = task.turned(tcp.twist)

        # Without their coupling, the two blocks of Λ can act up to twice as fast as their gains.
        kp, kd = self._gains.at(1.5 * period, self._clock.is_steady)
        e, threshold = bounded(task.tracked(self._axes.error(x_d, tcp.pose)))
        motion = inertia.dot(moved * (kp * e + kd * (task.turned(v_d) - twist)))
        damping = min(_FORCE_AXIS_DAMPING, FASTEST_FREQUENCY / period) * inertia
        self._sense(task, damping.diagonal())
        force = self._integral - damping.dot(forced * twist)
        wrench = np.where(forced, force, motion + _FRICTION_SHARE * self._friction)

        rows = Rows(jacobian, tcp.weights).balanced(None, e, task.tracked(v_d))
        demand = task.tracked(a_d) - task.turned(tcp.drift)
        a = self._resolve(rows, demand, threshold, period)
        self._drive(a + response.dot(wrench), rows, task.turned(tcp.drift), threshold, period)

    def _sense(self, task: TaskMap, damping: Array) -> None:
        """Bring the integral and the friction's filter up to date, in the task's axes."""
        goal = task.turned(self.wrench_on_world)
        exerted = -task.turned(self.arm.ft_sensor(self._sensor).external)
        elapsed = self._clock.elapsed
        error = goal - exerted
        wanted = goal + self._integral + min(self._ki * elapsed, _LARGEST_STEP) * error
        most = np.minimum(damping * self._approach_speeds, np.abs(goal)) + 2 * np.abs(exerted)
        self._integral = self._forced * (between(wanted, -most, most) - goal)
        share = min(_FRICTION_RATE * elapsed, _LARGEST_STEP)
        self._friction = self._friction - share * (error + self._friction)

    def _leaves_axes_free(self) -> bool:
        return False


def _inertia(mobility: Array) -> Array:
    """Λ, kept finite along directions that the arm cannot move in."""
    diagonal = mobility.diagonal().tolist()
    floors = []
    for _, middle, largest in (sorted(diagonal[:3]), sorted(diagonal[3:])):
        floors += [_REGULARISATION * max(middle, 0.01 * largest, 1e-6)] * 3
    return np.asarray(np.linalg.inv(mobility + np.diag(floors)), dtype=float)
