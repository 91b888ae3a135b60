"""Pose tracking by task-space inverse dynamics."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from mjkin import Robot
from mjkin.controllers.base.redundancy import TorqueTaskController
from mjkin.controllers.parts.gains import Gains, TunableGains
from mjkin.controllers.parts.guards import bounded
from mjkin.controllers.parts.task_axes import ALL_AXES, TaskAxes, TaskFrame
from mjkin.spatial import checked_axes


class OperationalSpace(TunableGains, TorqueTaskController):
    """Stiff tracking of a TCP pose: on each axis the error e obeys ë + kd ė + kp e = 0.

        ẍ = ẍ_d + kd (ẋ_d − J v) + kp e
        τ = M a₀ + Jᵀ Λ (ẍ − J̇ v − J a₀) + Jᵀ wrench_on_world + bias − τ_passive

    Λ = (J M⁻¹ Jᵀ)⁻¹ is the inertia at the TCP and a₀ the posture's pull, which therefore does not
    move the TCP. Targets are in the world frame. The law gives way along singular directions and at
    joint limits, and cuts e to 0.1 m and 0.5 rad.

    Args:
        kp: In 1/s², one number or six.
        kd: In 1/s; by default 2 √kp, which is critical damping.
        axes: Six booleans, for x, y, z and the rotations about them: the rows of J that are
            constrained. Along the others the arm floats, weightless and lightly damped.
        posture: The joint vector to stay near; see `posture`.
        task_frame: Whose axes `axes` and the gains mean: "world", "tcp" or a pose.
        compensate_friction: Whether to cancel the model's dry friction as well.
    """

    def __init__(
        self,
        arm: Robot,
        kp: ArrayLike = 400.0,
        kd: ArrayLike | None = None,
        axes: Sequence[bool] | None = None,
        posture: ArrayLike | None = None,
        *,
        task_frame: TaskFrame = "world",
        compensate_friction: bool = True,
    ) -> None:
        task_axes = TaskAxes(task_frame, checked_axes(ALL_AXES if axes is None else axes))
        super().__init__(arm, task_axes, posture, compensate_friction)
        self._gains = Gains(kp, kd, 6)

    def command(self) -> None:
        """Write the torques of this tick."""
        tcp, period = self._tcp, self._update()
        x_d, v_d, a_d, _ = self._reference
        kp, kd = self._gains.at(period, self._clock.is_steady)
        task = self._task()
        e, threshold = bounded(task.tracked(self._axes.error(x_d, tcp.pose)))
        e_dot = task.turned(v_d - tcp.twist)
        a = task.turned(a_d - tcp.drift) + kd * e_dot + kp * e

        rows, errors = task.rows(tcp.jacobian).balanced(task, e, task.tracked(v_d)), None
        if self._motors.have_friction and self.compensate_friction:
            errors = (
                self._in_joints(rows, task.select(e * (kp > 0)), threshold),
                self._in_joints(rows, task.select(e_dot * (kd > 0)), threshold),
            )
        joint_acceleration = self._resolve(rows, task.select(a), threshold, period)
        self._drive(
            joint_acceleration, rows, task.select(task.turned(tcp.drift)), threshold, period, errors
        )
