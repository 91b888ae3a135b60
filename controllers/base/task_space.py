"""The base of laws whose target is a pose."""

import copy
from typing import Any

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from mjkin import CtrlMode, Robot
from mjkin.controllers.base.tracking import Reference, TrackingController
from mjkin.controllers.parts.task_axes import TaskAxes
from mjkin.controllers.parts.tcp_model import TcpModel
from mjkin.controllers.trajectories.pacing import PacedLine
from mjkin.controllers.trajectories.pose import Line
from mjkin.controllers.trajectories.trajectory import Trajectory
from mjkin.spatial import Array, checked_pose, vector

_LEVER = 0.1  # m; a tolerance counts a rotation as the shift that it causes this far out


class TaskSpaceController(TrackingController[pin.SE3]):
    """Gives a law of your own `set_target`, `move_to` and `follow` for poses of the TCP.

    Implement `command()`, reading `target`, `target_velocity` and `target_acceleration`, which
    are in the world frame.
    """

    _default_tolerance = 0.005

    def __init__(self, arm: Robot, mode: CtrlMode = CtrlMode.TORQUE) -> None:
        super().__init__(arm, mode)
        self._axes = TaskAxes("world", np.ones(6, dtype=bool))
        self._wrench: Array | None = None

    def _bind(self, arm: Robot) -> None:
        super()._bind(arm)
        self._tcp = TcpModel(arm)

    @property
    def wrench_on_world(self) -> Array:
        """A wrench for the tool to exert: world axes, torque about the TCP.

        Assign it whole. It acts while the law is active, and `env.reset()` clears it.
        """
        wrench = np.zeros(6) if self._wrench is None else self._wrench.copy()
        wrench.flags.writeable = False
        return wrench

    @wrench_on_world.setter
    def wrench_on_world(self, wrench: ArrayLike) -> None:
        checked = vector(wrench, 6, "wrench_on_world")
        self._wrench = checked if checked.any() else None

    def reset(self) -> None:
        """Forget the past, `wrench_on_world` included, and hold where the arm is."""
        self._wrench = None
        super().reset()

    def get_state(self) -> dict[str, Any]:
        """A copy of the gains, targets and filters, as data that pickles."""
        return super().get_state() | {"base_motion": copy.deepcopy(self._tcp.base_motion)}

    def set_state(self, state: dict[str, Any]) -> None:
        """Put back what `get_state()` gave."""
        own = dict(state)
        self._tcp.base_motion = copy.deepcopy(own.pop("base_motion"))
        super().set_state(own)
        self._tcp.locate_base()

    def _serve(self, reference: Reference[pin.SE3], wrench: Array, self_timed: bool) -> None:
        """Run one tick on behalf of an outer law, which is the active one."""
        own_wrench = self._wrench
        self._reference, self._wrench, self._serving = reference, wrench, True
        self._self_timed = self_timed
        try:
            self.command()
        finally:
            self._wrench, self._serving = own_wrench, False

    @property
    def _size(self) -> int:
        return 6

    def _checked(self, target: object) -> pin.SE3:
        return checked_pose(target, "The target")

    def _measured(self) -> tuple[pin.SE3, Array]:
        tcp = self._tcp
        tcp.locate_base()
        tcp.update()
        return tcp.pose, tcp.twist

    def _distance(self, target: pin.SE3) -> float:
        shift, turn = self._axes.lengths(target, self._measured()[0])
        return max(shift, _LEVER * turn)

    def _shortfall(self, target: pin.SE3) -> str:
        shift, turn = self._axes.lengths(target, self._measured()[0])
        return f"{1000 * shift:.1f} mm and {turn:.3f} rad from the target"

    def _advice(self) -> str:
        advice = "Check that it can be reached (arm.ik tells)"
        if self.arm.n_joints < self._axes.tracked.sum():
            advice = f"With {self.arm.n_joints} joints, choose the axes that matter (axes=...)"
        return (
            f"{advice}; look for an obstacle, a joint limit or an undeclared payload; or allow "
            "more tolerance or timeout."
        )

    def _plan(self, start: Reference[pin.SE3], goal: pin.SE3, duration: float | None) -> Trajectory:
        if duration is not None or not self._axes.tracked.any():
            return Line(start.target, goal, duration, start_twist=start.velocity)
        return PacedLine(
            self.arm,
            self._tcp,
            self._axes,
            (start.target, goal),
            start.velocity,
            by_inertia=self.mode is CtrlMode.TORQUE,
        )
