"""The base of laws whose target is a pose."""

import copy
from typing import Any, ClassVar

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from mjkin import ControlError, CtrlMode, JointPath, PlanningError, Robot
from mjkin.controllers.base.clock import Clock
from mjkin.controllers.base.controller import Controller
from mjkin.controllers.base.planned import PosesAlong, plan_for
from mjkin.controllers.base.spaces import PoseSpace
from mjkin.controllers.base.tracking import Tracking
from mjkin.controllers.parts.task_axes import TaskAxes
from mjkin.controllers.parts.tcp_model import TcpModel
from mjkin.controllers.trajectories.trajectory import Reference
from mjkin.planning import capability
from mjkin.spatial import Array, vector

_IK_SOLUTIONS = 12
_OFF_PATH = 0.1  # rad or m


class TaskSpaceController(Tracking[pin.SE3], Controller):
    """Gives a law of your own `set_target`, `move_to` and `follow` for poses of the TCP.

    Implement `command()`, reading `target`, `target_velocity` and `target_acceleration`, which
    are in the world frame.
    """

    _belief: TcpModel
    _has_posture: ClassVar[bool] = False  # as `_posture`, in the form of `parts/posture.py`
    _posture: Array
    _is_guided = False

    def __init__(self, arm: Robot, mode: CtrlMode = CtrlMode.TORQUE) -> None:
        super().__init__(arm, mode)
        self._axes = TaskAxes("world", np.ones(6, dtype=bool))
        self._wrench, self._continuous = np.zeros(6), capability.continuous_joints(arm)
        self._seed_reference()

    def _bind(self, arm: Robot) -> None:
        self.arm, self._belief = arm, TcpModel(arm)

    @property
    def wrench_on_world(self) -> Array:
        """A wrench for the tool to exert: world axes, torque about the TCP.

        Assign it whole. It acts while the law is active, and `env.reset()` clears it.
        """
        wrench = self._wrench.copy()
        wrench.flags.writeable = False
        return wrench

    @wrench_on_world.setter
    def wrench_on_world(self, wrench: ArrayLike) -> None:
        self._wrench = vector(wrench, 6, "wrench_on_world")

    def seed(self) -> None:
        """Hold where the arm is."""
        self._seed_reference()

    def reset(self) -> None:
        """Forget the past, `wrench_on_world` included, and hold where the arm is."""
        self._wrench = np.zeros(6)
        super().reset()

    def get_state(self) -> dict[str, Any]:
        """A copy of the gains, targets and filters, as data that pickles."""
        return super().get_state() | {"base_motion": copy.deepcopy(self._belief.base_motion)}

    def set_state(self, state: dict[str, Any]) -> None:
        """Put back what `get_state()` gave."""
        own = dict(state)
        self._belief.base_motion = copy.deepcopy(own.pop("base_motion"))
        super().set_state(own)

    def _plan_path(self, goal: Array | pin.SE3, duration: float | None) -> JointPath:
        """To the whole pose, or failing that to the axes of it that are tracked."""
        arm, axes = self.arm, self._axes
        try:
            return plan_for(arm, goal, duration)
        except PlanningError:
            if axes.tracked.all() or not axes.tracked.any() or not isinstance(goal, pin.SE3):
                raise
            options: Any = {"axes": axes.tracked.tolist(), "task_frame": axes.task_frame}
            if not (
                goals := arm.ik_solutions(goal, _IK_SOLUTIONS, avoid_collisions=True, **options)
            ):
                raise
        return plan_for(arm, goals, duration)

    def _as_trajectory(self, path: JointPath) -> PosesAlong:
        return PosesAlong(self.arm, path)

    def _follow_joints(self, joints: Reference[Array] | None) -> None:
        """The posture follows a planned path, and stays where that ends."""
        if joints is None:
            if self._is_guided and self._has_posture:
                self._posture = self._posture[: int(len(self._axes.controlled) == 6)]
            self._is_guided = False
            return
        q, self._is_guided = self.arm.jnt_pos_msr, True
        planned = capability.short_way(joints.target, q, self._continuous)
        if self._has_posture:
            self._posture = np.array([planned, joints.velocity, joints.acceleration])
        elif np.abs(planned - q).max() > _OFF_PATH:
            self.hold()
            raise ControlError(
                f"{type(self).__name__} tracks only the TCP, and its joints have left the planned "
                "path, so it has stopped. Follow the path with a joint-space law or a library law."
            )

    def _serve(self, reference: Reference[pin.SE3], wrench: Array, clock: Clock) -> None:
        """Run one tick on behalf of an outer law, which is the active one."""
        own = self._wrench, self._tick_clock
        self._reference, self._wrench, self._tick_clock, self._serving = (
            reference,
            wrench,
            clock,
            True,
        )
        try:
            self.command()
        finally:
            (self._wrench, self._tick_clock), self._serving = own, False

    @property
    def _space(self) -> PoseSpace:
        return PoseSpace(self.arm, self._belief, self._axes, self.mode is CtrlMode.TORQUE)
