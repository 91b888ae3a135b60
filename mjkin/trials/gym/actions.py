"""How a policy's action, each number from -1 to 1, drives one robot."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from mjkin.errors import ControlError
from mjkin.scene.specs import CtrlMode
from mjkin.spatial import Array, pose_error, positive, vector

if TYPE_CHECKING:
    from mjkin.sim import Robot

ControllerChoice: TypeAlias = CtrlMode | Callable[["Robot"], Any]

# Times the action period, these give the default scales.
_TCP_SPEEDS = np.repeat([0.5, 2.0], 3)  # m/s, rad/s
_JOINT_SPEED = 1.0  # rad/s or m/s


class RobotActions:
    """An axis whose scale is zero has no action, and a target holds it where its episode began."""

    def __init__(
        self,
        arm: "Robot",
        controller: ControllerChoice,
        scale: ArrayLike | None,
        period: float,
        gripper: bool,
    ) -> None:
        self._arm = arm
        self._mode = controller if isinstance(controller, CtrlMode) else None
        self.controller = None if isinstance(controller, CtrlMode) else _made(controller, arm)
        self._moves_tcp = isinstance(getattr(self.controller, "target", None), pin.SE3)
        self._gripper = arm.gripper if gripper and arm.has_gripper else None
        self.begin()
        self._scale = self._checked_scale(self._default_scale(period) if scale is None else scale)
        self._free = self._scale > 0
        self.size = int(self._free.sum()) + (self._gripper is not None)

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

    def begin(self) -> None:
        """Take over the robot where it stands."""
        arm, controller = self._arm, self.controller
        self._start: Any = arm.tcp_pose if self._moves_tcp else arm.jnt_pos_msr
        if self._mode is not None:
            arm.set_control_mode(self._mode)
            return
        if hasattr(controller, "activate"):
            controller.activate()  # type: ignore[union-attr]
        else:
            arm.controller = controller
        controller.set_target(self._start.copy())  # type: ignore[union-attr]

    def apply(self, action: Array) -> None:
        arm = self._arm
        if self._gripper:
            self._gripper.command = self._gripper.max_width * (action[-1] + 1) / 2
            action = action[:-1]
        amount = np.zeros_like(self._scale)
        amount[self._free] = action * self._scale[self._free]
        if self._mode is CtrlMode.TORQUE:
            arm.jnt_trq_cmd = amount
        elif self._mode is CtrlMode.VELOCITY:
            arm.jnt_vel_cmd = amount
        elif self.controller is None:
            arm.jnt_pos_cmd = self._joint_target(amount)
        else:
            target = self._pose_target(amount) if self._moves_tcp else self._joint_target(amount)
            self.controller.set_target(target)

    # Targets are measured from where the arm is, so that none runs away from an arm that is stuck.

    def _joint_target(self, step: Array) -> Array:
        target = np.where(self._free, self._arm.jnt_pos_msr + step, self._start)
        return np.clip(target, *self._arm.joint_limits.T)

    def _pose_target(self, step: Array) -> pin.SE3:
        now = self._arm.tcp_pose
        step = np.where(self._free, step, pose_error(self._start, now))
        rotation = now.rotation
        if self._free[3:].sum() == 1:
            # Take the tilt out first. In a masked rotation vector, a large spin would turn the
            # correction sideways, and the tool would topple.
            axis = self._free[3:].astype(float)
            tilted = rotation @ self._start.rotation.T @ axis
            rotation = pin.Quaternion.FromTwoVectors(tilted, axis).matrix() @ rotation
            step[3:] *= axis
        return pin.SE3(pin.exp3(step[3:]) @ rotation, now.translation + step[:3])


def _made(factory: object, arm: "Robot") -> Any:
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
