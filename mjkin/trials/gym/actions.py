"""How a policy's action drives one robot."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from mjkin.errors import ControlError
from mjkin.scene.specs import CtrlMode
from mjkin.sim import Robot
from mjkin.spatial import Array, pose, pose_error, positive, vector

ControllerChoice: TypeAlias = CtrlMode | Callable[[Robot], Any]

# Times the action period, these give the default scales.
_TCP_SPEEDS = np.repeat([0.5, 2.0], 3)  # m/s, rad/s
_JOINT_SPEED = 1.0  # rad/s or m/s
_PORTS = {
    CtrlMode.POSITION: "jnt_pos_cmd",
    CtrlMode.VELOCITY: "jnt_vel_cmd",
    CtrlMode.TORQUE: "jnt_trq_cmd",
}


class Actions(ABC):
    """Passes a robot's part of an action to its controller or its command port, and its gripper.

    Attributes:
        low, high: The bounds of that part.
    """

    low: Array
    high: Array

    def __init__(self, arm: Robot, controller: ControllerChoice, gripper: bool) -> None:
        self._arm = arm
        self._mode = controller if isinstance(controller, CtrlMode) else None
        self.controller: Any = None if self._mode else _make_controller(controller, arm)
        self._moves_tcp = isinstance(getattr(self.controller, "target", None), pin.SE3)
        self._gripper = arm.gripper if gripper and arm.has_gripper else None
        self.begin()

    def begin(self) -> None:
        """Take over the robot where it stands."""
        arm, controller = self._arm, self.controller
        self._start: Any = arm.tcp_pose if self._moves_tcp else arm.jnt_pos_msr
        if self._mode is not None:
            arm.set_control_mode(self._mode)
            return
        if hasattr(controller, "activate"):
            controller.activate()
        else:
            arm.controller = controller
        controller.set_target(self._start.copy())

    def command_for(self, action: Array) -> tuple[Any, float | None]:
        """The arm's target or command, and the gripper's width. It changes nothing."""
        if self._gripper is None:
            return self._arm_command(action), None
        return self._arm_command(action[:-1]), self._width(action[-1], self._gripper.max_width)

    def send(self, command: Any, width: float | None) -> None:
        """Apply what `command_for` gave."""
        if self._gripper is not None and width is not None:
            self._gripper.command = width
        if self._mode is None:
            self.controller.set_target(command)
        else:
            setattr(self._arm, _PORTS[self._mode], command)

    @abstractmethod
    def _arm_command(self, action: Array) -> Any: ...

    @abstractmethod
    def _width(self, action: float, max_width: float) -> float: ...


class AbsoluteActions(Actions):
    """The target itself and the gripper's width, in SI units, as in an exported data set."""

    def __init__(self, arm: Robot, controller: ControllerChoice, gripper: bool) -> None:
        if controller in (CtrlMode.VELOCITY, CtrlMode.TORQUE):
            raise ControlError(
                f"Absolute actions are targets, which {controller} does not have. "
                "Pass CtrlMode.POSITION, or a controller such as controllers.OperationalSpace."
            )
        super().__init__(arm, controller, gripper)
        bounds = [(-np.inf, np.inf)] * 3 + [(-1, 1)] * 4 if self._moves_tcp else arm.joint_limits
        widths = [(0.0, self._gripper.max_width)] if self._gripper else []
        self.low, self.high = np.array([*bounds, *widths]).T

    def _arm_command(self, action: Array) -> Any:
        if not self._moves_tcp:
            return np.clip(action, *self._arm.joint_limits.T)
        if not action[3:].any():
            raise ControlError("The action's quaternion is zero. An absolute action is a pose.")
        return pose(action[:3], action[3:])  # normalised: clipping it would turn it

    def _width(self, action: float, max_width: float) -> float:
        return min(max(action, 0.0), max_width)


class ScaledActions(Actions):
    """Numbers from -1 to 1, times a scale: a step from where the arm is, or a raw command.

    Steps start from the measured state, so that no target runs away from an arm that is stuck.
    An axis whose action is zero keeps its target, so that a load does not drag it down. An axis
    whose scale is zero has no action, and is held where its episode began.
    """

    def __init__(
        self,
        arm: Robot,
        controller: ControllerChoice,
        gripper: bool,
        scale: ArrayLike | None,
        period: float,
    ) -> None:
        super().__init__(arm, controller, gripper)
        self._scale = self._checked_scale(self._default_scale(period) if scale is None else scale)
        self._free = self._scale > 0
        self.high = np.ones(self._free.sum() + (self._gripper is not None))
        self.low = -self.high

    def _default_scale(self, period: float) -> Array:
        arm = self._arm
        if self._moves_tcp:
            return _TCP_SPEEDS * period
        if self._mode is CtrlMode.TORQUE:
            if not np.isfinite(arm.joint_force_limits).all():
                raise ControlError(
                    "This robot has joints with no force limit, so an action of 1 has no meaning. "
                    "Give action_scale, in N m."
                )
            return arm.joint_force_limits
        limits = arm.joint_velocity_limits
        speeds = np.where(np.isfinite(limits), limits, _JOINT_SPEED)
        return speeds if self._mode is CtrlMode.VELOCITY else speeds * period

    def _checked_scale(self, scale: ArrayLike) -> Array:
        size = 6 if self._moves_tcp else self._arm.n_joints
        if np.isscalar(scale):
            scale = [positive(scale, "action_scale")] * size
        checked = vector(scale, size, "action_scale")
        if (checked < 0).any():
            raise ControlError(f"action_scale cannot be negative, but is {checked}.")
        return checked

    def _width(self, action: float, max_width: float) -> float:
        return max_width * (min(max(action, -1.0), 1.0) + 1) / 2

    def _arm_command(self, action: Array) -> Any:
        step = np.zeros_like(self._scale)
        step[self._free] = np.clip(action, -1, 1) * self._scale[self._free]
        if self._mode in (CtrlMode.VELOCITY, CtrlMode.TORQUE):
            return step
        arm = self._arm
        target: Any = arm.jnt_pos_cmd if self.controller is None else self.controller.target
        if not self._moves_tcp:
            q = np.where(step != 0, arm.jnt_pos_msr + step, target)
            return np.clip(np.where(self._free, q, self._start), *arm.joint_limits.T)
        now = arm.tcp_pose
        position = np.where(step[:3] != 0, now.translation + step[:3], target.translation)
        position = np.where(self._free[:3], position, self._start.translation)
        return pin.SE3(self._rotation(step[3:], now, target), position)

    def _rotation(self, step: Array, now: pin.SE3, target: pin.SE3) -> Array:
        if step.all():
            return pin.exp3(step) @ now.rotation
        # Turn the old target, and only about the axes that act, so that the others cannot drift.
        turn = np.where(step != 0, step - pose_error(target, now)[3:], 0.0)
        free = self._free[3:]
        if step.any() and free.sum() == 2:  # turns about two axes add up to one about the third
            turn[~free] = pose_error(self._start, target)[3:][~free]
        return pin.exp3(turn) @ target.rotation


def _make_controller(factory: object, arm: Robot) -> Any:
    if not callable(factory) or (hasattr(factory, "set_target") and not isinstance(factory, type)):
        raise ControlError(
            "controller must be a CtrlMode, or make a controller from a robot, as "
            f"controllers.OperationalSpace does; but it is {factory!r}."
        )
    controller = factory(arm)
    if not (callable(controller) and all(hasattr(controller, n) for n in ("target", "set_target"))):
        raise ControlError(
            f"{type(controller).__name__} cannot take actions: a controller for that is callable "
            "and has `target` and `set_target()`. For raw commands, pass a CtrlMode."
        )
    return controller
