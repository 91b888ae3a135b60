"""Force along some axes, motion along the others."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mjkin import Robot
from mjkin.controllers.base import settings
from mjkin.controllers.base.task_space import TaskSpaceController
from mjkin.controllers.parts.arrays import clip, diagonal
from mjkin.controllers.parts.gains import FASTEST_FREQUENCY, PdGains
from mjkin.controllers.parts.limits import guard_limits
from mjkin.controllers.parts.model import Dynamics, Joints, apparent_mass
from mjkin.controllers.parts.motors import holding_torque, within_torque_limits
from mjkin.controllers.parts.posture import posture_acceleration, unwanted_velocity
from mjkin.controllers.parts.sensing import sensor_name
from mjkin.controllers.parts.singularities import (
    dynamic_inverse,
    guard_singularities,
    singular_threshold,
    task_inertia,
)
from mjkin.controllers.parts.task import (
    Guards,
    Task,
    WorldTask,
    bounded_error,
    in_task_frame,
    world_task,
)
from mjkin.controllers.parts.task_axes import TaskAxes, TaskFrame
from mjkin.kernel import kernel
from mjkin.kernel.linalg import inverse
from mjkin.spatial import Array, checked_axes

_APPROACH_PER_AXIS = np.repeat([1.0, 10.0], 3)  # about a torque axis, 10 rad/s for each m/s
_FRICTION_RATE = 40.0  # 1/s
_LARGEST_STEP = 0.3  # of an error that one tick may take up


class _ForceGains(NamedTuple):
    ki: float = 15.0
    approach_speed: float = 0.02
    force_damping: float = 80.0
    friction_share: float = 0.9


class _Memory(NamedTuple):
    """In the task's axes: ki ∫ Δ dt, and the sliding friction as filtered."""

    integral: Array
    friction: Array


@kernel
def hybrid_force_motion(
    model: Dynamics,
    joints: Joints,
    world: WorldTask,
    external: Array,
    memory: _Memory,
    gains: tuple[Array, Array],
    force_gains: _ForceGains,
    posture: Array,
    guards: Guards,
    compensate_friction: bool,
    period: float,
    elapsed: float,
) -> tuple[Array, _Memory]:
    """τ = Jᵀ (wrench + w_f + w_m + Λ (ẍ_d − J̇ v)) + τ₀ + b, and the memory for the next tick."""
    task = in_task_frame(world, model.v)
    (kp, kd), moved, forced = gains, task.tracked, 1 - task.tracked
    J, v, M = task.jacobian, model.v, apparent_mass(model, joints, period)
    M_inv = inverse(M)
    Λ = task_inertia(J @ M_inv @ J.T)
    d = min(force_gains.force_damping, FASTEST_FREQUENCY / period)
    memory = _sense(memory, task, world.to_task @ external, d * diagonal(Λ), force_gains, elapsed)

    e, e_dot = bounded_error(task, guards), task.velocity - task.twist
    w_f = memory.integral - d * (Λ @ (forced * task.twist))
    w_m = Λ @ (moved * (kp * e + kd * e_dot)) + force_gains.friction_share * memory.friction
    w = task.wrench + forced * w_f + moved * w_m

    a_0 = posture_acceleration(posture, model, guards, period)
    braked = unwanted_velocity(posture, a_0, v, guards, period)
    rows = guard_singularities(task, e, singular_threshold(e, guards), braked, guards, period)
    J_bar = dynamic_inverse(rows.jacobian, M_inv)  # M⁻¹ Jᵀ Λ
    x_ddot = rows.selection @ (moved * task.acceleration - task.drift) - rows.braking
    a = a_0 + J_bar @ (x_ddot - rows.jacobian @ a_0) + M_inv @ (w @ J)

    a, _ = guard_limits(a, v, model, joints, task, rows, J_bar, guards, period)
    b = holding_torque(model, joints, compensate_friction, period)
    return within_torque_limits(b, M @ a, joints), memory


@kernel
def _sense(
    memory: _Memory, task: Task, external: Array, damping: Array, gains: _ForceGains, elapsed: float
) -> _Memory:
    """Out of contact, the force is held to what moves the tool at the approach speed."""
    goal, error = task.wrench, task.wrench + external
    wanted = goal + memory.integral + min(gains.ki * elapsed, _LARGEST_STEP) * error
    approaching = damping * gains.approach_speed * _APPROACH_PER_AXIS
    most = np.minimum(approaching, np.abs(goal)) + 2 * np.abs(external)
    share = min(_FRICTION_RATE * elapsed, _LARGEST_STEP)
    return _Memory(
        (1 - task.tracked) * (clip(wanted, -most, most) - goal),
        memory.friction - share * (error + memory.friction),
    )


class HybridForceMotion(TaskSpaceController):
    """Exerts `wrench_on_world` along the force axes, and tracks a pose along the others.

        force error:    Δ = wrench_on_world + external
        force axes f:   w_f = ki ∫ Δ dt − D ẋ
        motion axes m:  w_m = Λ_mm (kp e + kd ė) − friction_share lowpass(Δ)
        τ = Jᵀ (wrench_on_world + w_f + w_m + Λ (ẍ_d − J̇ v)) + τ₀ + bias − τ_passive

    Set `wrench_on_world` to the goal; `external` then reads its negative. Until the tool touches,
    the force is held to what moves it at `approach_speed` against the damping
    D = force_damping Λ_ff. So it finds the surface by itself, lands softly, and does not wind up.
    The target counts on the motion axes only, and arrival is checked only with a `tolerance`. Each
    option not listed here is described with its property.

    Args:
        sensor: The F/T sensor, or its name.
        force_axes: Six booleans, for x, y, z and the rotations about them.
        kp: For the motion axes, in 1/s²; one number or six.
        kd: In 1/s; by default 2 √kp.
        task_frame: Whose axes `force_axes` and the gains mean: "world", "tcp" or a pose.
        compensate_friction: Whether to cancel the model's dry friction as well.
    """

    stiff = False
    kp, kd, axes, task_frame = settings.KP, settings.KD, settings.AXES, settings.TASK_FRAME
    posture, posture_rate = settings.POSTURE, settings.POSTURE_RATE
    _has_posture = True
    limit_margin, braking_rate = settings.LIMIT_MARGIN, settings.BRAKING_RATE
    max_error, singular_threshold = settings.MAX_ERROR, settings.SINGULAR_THRESHOLD
    ki = settings.setting(
        "_force_gains.ki", settings.zero_or_more, "In 1/s, the rate at which a force error decays."
    )
    approach_speed = settings.setting(
        "_force_gains.approach_speed",
        settings.above_zero,
        "In m/s, how fast the tool closes a gap. About a torque axis it allows 10 rad per m.",
    )
    force_damping = settings.setting(
        "_force_gains.force_damping",
        settings.above_zero,
        "In 1/s, the damping of the force axes per unit of their inertia.",
    )
    friction_share = settings.setting(
        "_force_gains.friction_share",
        settings.zero_or_more,
        """How much of the sensed sliding friction the motion axes cancel.

        Keep it under 1: all of it would make an integrator, which winds up against an obstacle.
        """,
    )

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
        force_damping: float = 80.0,
        friction_share: float = 0.9,
        max_error: tuple[float, float] = (0.1, 0.5),
        limit_margin: ArrayLike | None = None,
        braking_rate: float = 20.0,
        singular_threshold: float = 0.03,
        posture_rate: float = 5.0,
    ) -> None:
        super().__init__(arm)
        forced = checked_axes(force_axes, "force_axes")
        self._axes, self._sensor = TaskAxes(task_frame, ~forced, forced), sensor_name(arm, sensor)
        self._all_axes = TaskAxes(task_frame, np.ones(6, dtype=bool))  # on a planned path
        self._gains, self._force_gains = PdGains(np.zeros(6)), _ForceGains()
        self._guards, self._memory = settings.default_guards(arm), _Memory(np.zeros(6), np.zeros(6))
        self.kp, self.kd, self.ki, self.approach_speed = kp, kd, ki, approach_speed
        self.force_damping, self.friction_share = force_damping, friction_share
        self.max_error, self.limit_margin, self.braking_rate = max_error, limit_margin, braking_rate
        self.singular_threshold, self.compensate_friction = singular_threshold, compensate_friction
        self.posture, self.posture_rate = posture, posture_rate
        self._compile()

    @property
    def force_axes(self) -> tuple[bool, ...]:
        """The axes that exert force. For others, make another law."""
        return tuple((~self._axes.tracked).tolist())

    def seed(self) -> None:
        """Hold where the arm is."""
        super().seed()
        self._posture = settings.seeded_posture(self)
        self._memory = _Memory(np.zeros(6), np.zeros(6))

    def command(self) -> None:
        """Write the torques of this tick."""
        self._ensure_tick()
        self.arm.jnt_trq_cmd, self._memory = self._law(*self._inputs())

    _kernel = hybrid_force_motion

    def _inputs(self) -> tuple:
        model, clock = self._model, self._clock
        axes, wrench = self._axes, self._wrench
        if self._is_guided:
            axes, wrench = self._all_axes, np.zeros(6)
        return (
            model.update(),
            model.joints,
            world_task(model, axes, self._reference, wrench),
            self.arm.ft_sensor(self._sensor).external,
            self._memory,
            # Uncoupled, the two blocks of Λ can act up to twice as fast as their gains.
            self._gains.stable_at(1.5 * clock.period, clock.is_steady),
            self._force_gains,
            self._posture,
            self._guards,
            bool(self.compensate_friction),
            clock.period,
            clock.elapsed,
        )
