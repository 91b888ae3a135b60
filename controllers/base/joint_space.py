"""The base of laws whose target is a joint vector."""

import math

import numpy as np

from mjkin import Robot
from mjkin.controllers.base.tracking import Reference, TrackingController
from mjkin.controllers.parts import capability
from mjkin.controllers.trajectories.joint import JointMove, TimedJointMove
from mjkin.controllers.trajectories.trajectory import Trajectory
from mjkin.spatial import Array, vector


class JointSpaceController(TrackingController[Array]):
    """Gives a law of your own `set_target`, `move_to` and `follow` for joint vectors.

    Implement `command()`, reading `target`, `target_velocity` and `target_acceleration`.
    A continuous joint's target is taken within half a turn of the target before it.
    """

    _default_tolerance = 0.02

    def _bind(self, arm: Robot) -> None:
        super()._bind(arm)
        self._continuous = capability.continuous_joints(arm)

    @property
    def _size(self) -> int:
        return self.arm.n_joints

    def _checked(self, target: object) -> Array:
        return vector(target, self._size, "A joint target")  # type: ignore[arg-type]

    def _track(self, reference: Reference[Array]) -> None:
        last = self._reference.target
        if max(map(abs, (reference.target - last).tolist())) > math.pi:
            target = capability.short_way(reference.target, last, self._continuous)
            reference = reference._replace(target=target)
        self._reference = reference

    def _measured(self) -> tuple[Array, Array]:
        return np.array(self.arm.jnt_pos_msr), np.array(self.arm.jnt_vel_msr)

    def _errors(self, target: Array) -> Array:
        q = self.arm.jnt_pos_msr
        return np.abs(capability.short_way(target, q, self._continuous) - q)

    def _distance(self, target: Array) -> float:
        return float(self._errors(target).max())

    def _shortfall(self, target: Array) -> str:
        errors = self._errors(self._checked(target))
        worst = errors.argmax()
        unit = "rad" if capability.hinges(self.arm)[worst] else "m"
        return f"{errors[worst]:.3g} {unit} from the target at {self.arm.joint_names[worst]!r}"

    def _advice(self) -> str:
        return (
            "Look for an obstacle, a saturated motor or an undeclared payload, or give a larger "
            "tolerance or timeout."
        )

    def _plan(self, start: Reference[Array], goal: Array, duration: float | None) -> Trajectory:
        if duration is not None:
            return TimedJointMove(self.arm, goal, duration, start.target, start.velocity)
        return JointMove(
            self.arm,
            goal,
            start=start.target,
            velocity=start.velocity,
            acceleration=start.acceleration,
        )
