"""A spring and a damper at the TCP."""

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from mjkin import Robot
from mjkin.controllers.base.playback import Lease
from mjkin.controllers.base.redundancy import TorqueTaskController
from mjkin.controllers.parts.gains import Spring, per_axis
from mjkin.controllers.parts.guards import LEAST_THRESHOLD, bounded
from mjkin.controllers.parts.task_axes import TaskAxes, TaskFrame
from mjkin.controllers.trajectories.approach import Approach
from mjkin.controllers.trajectories.trajectory import Reference
from mjkin.spatial import Array, positive

_DEFAULT_FREQUENCY = 15.0  # rad/s
_LARGEST_JUMP = 0.1, 0.2  # m, rad
_DEFAULT_LEVER = 0.15  # of the reach: a push this far from the TCP turns it as much as it shifts it


class CartesianImpedance(TorqueTaskController):
    """Compliant tracking of a TCP pose: an external wrench F deflects it by F / K.

        τ = Jᵀ (Λ (ẍ_d − J̇ v) + K e + D (ẋ_d − J v) + wrench_on_world) + τ₀ + bias − τ_passive

    The arm keeps its own inertia Λ, so no force sensor is needed. D follows Λ, so that every mode
    has the same damping ratio in every pose. τ₀ serves the posture without moving the TCP. Targets
    are in the world frame. The law gives way along singular directions and at joint limits.

    Args:
        stiffness: K, six values: N / m along x, y, z, and N m / rad about them. An axis with zero
            is free. By default the TCP swings at about 15 rad/s in the present pose.
        damping_ratio: 1 is critical.
        posture: The joint vector to stay near; see `posture`.
        task_frame: Whose axes `stiffness` means: "world", "tcp" or a pose.
        compensate_friction: Whether to cancel the model's dry friction as well.
    """

    stiff = False
    _approach: Approach | None = None

    def __init__(
        self,
        arm: Robot,
        stiffness: ArrayLike | None = None,
        damping_ratio: float = 1.0,
        posture: ArrayLike | None = None,
        *,
        task_frame: TaskFrame = "world",
        compensate_friction: bool = False,
    ) -> None:
        given = None if stiffness is None else per_axis(stiffness, 6, "stiffness")
        axes = TaskAxes(task_frame, np.ones(6, dtype=bool) if given is None else given > 0)
        super().__init__(arm, axes, posture, compensate_friction)
        self._spring = Spring(
            self._default_stiffness() if given is None else given,
            positive(damping_ratio, "damping_ratio", or_zero=True),
            warns=given is not None,
        )

    @property
    def stiffness(self) -> Array:
        """K for each axis. It can change at any time."""
        return self._spring.stiffness.copy()

    @stiffness.setter
    def stiffness(self, stiffness: ArrayLike) -> None:
        checked = per_axis(stiffness, 6, "stiffness")
        self._spring.stiffen(checked)
        if ((checked > 0) != self._axes.tracked).any():
            self._use_axes(TaskAxes(self._axes.task_frame, checked > 0))
            self._seed_posture()

    @property
    def damping_ratio(self) -> float:
        """The damping ratio of every mode."""
        return self._spring.damping_ratio

    @damping_ratio.setter
    def damping_ratio(self, ratio: float) -> None:
        self._spring.damping_ratio = positive(ratio, "damping_ratio", or_zero=True)

    def command(self) -> None:
        """Write the torques of this tick."""
        tcp, period = self._tcp, self._update()
        x_d, v_d, a_d, _ = self._setpoint()
        task = self._task()
        e = task.tracked(self._axes.error(x_d, tcp.pose))
        jacobian = task.turned(tcp.jacobian)
        response = tcp.inverse_mass().dot(jacobian.T)  # joint acceleration per unit of wrench
        e_dot = task.turned(v_d - tcp.twist)
        spring = self._spring.force(jacobian.dot(response), e, e_dot, period, self._clock.is_steady)

        rows, demand = (
            task.rows(tcp.jacobian).balanced(task, bounded(e)[0], task.tracked(v_d)),
            task.select(task.turned(a_d - tcp.drift)),
        )
        a = self._resolve(rows, demand, LEAST_THRESHOLD, period)
        self._drive(
            a + response.dot(spring),
            rows,
            task.select(task.turned(tcp.drift)),
            LEAST_THRESHOLD,
            period,
        )

    def _setpoint(self) -> Reference[pin.SE3]:
        if self._approach is None:
            return self._reference
        return self._approach.setpoint(self._reference, self.arm.env.time)

    def _seed_reference(self) -> None:
        super()._seed_reference()
        self._approach = None

    def _start_of_move(self) -> Reference[pin.SE3]:
        if self._approach is not None:
            self._reference, self._approach = self._setpoint(), None
        return super()._start_of_move()

    def _track(self, reference: Reference[pin.SE3], lease: Lease | None = None) -> None:
        """A spring that is stretched far at once would throw the TCP off the way to its end."""
        self.activate()
        goal = reference.target
        if lease is not None or not reference.speed_limited:
            self._approach = None
        elif self._is_far(goal, self._reference.target):
            self._approach = self._line_to(goal)
        super()._track(reference, lease)

    def _line_to(self, goal: pin.SE3) -> Approach | None:
        arm, space = self.arm, self._space
        if (
            arm.n_joints < self._axes.tracked.sum()
            or not self._is_far(goal, space.measured()[0])
            or not arm.ik(goal, position_only=True, attempts=2)
        ):
            return None  # the arm cannot follow a line there, or need not
        return Approach(space.plan(self._start_of_move(), goal, None), goal, arm.env.time)

    def _is_far(self, goal: pin.SE3, pose: pin.SE3) -> bool:
        shift, turn = self._axes.lengths(goal, pose)
        return shift > _LARGEST_JUMP[0] or turn > _LARGEST_JUMP[1]

    def _default_stiffness(self) -> Array:
        tcp = self._tcp
        tcp.update()
        mobility = tcp.jacobian.dot(tcp.inverse_mass()).dot(tcp.jacobian.T)
        linear, angular = np.linalg.eigvalsh(mobility[:3, :3]), np.linalg.eigvalsh(mobility[3:, 3:])
        # The middle one of three is neither a singular direction nor a bare flange's spin.
        shift, turn = (
            _DEFAULT_FREQUENCY**2 / max(values[1], 0.1 * values[2], 1e-4)
            for values in (linear, angular)
        )
        turn = max(turn, shift * (_DEFAULT_LEVER / tcp.weights[0]) ** 2)
        bearable = (0.3 / self.arm.env.timestep) ** 2 / max(angular[2], 1e-4)
        return np.repeat([shift, min(turn, bearable)], 3)
