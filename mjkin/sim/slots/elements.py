"""The slots of joints, free bodies and actuators."""

from collections.abc import Callable

import mujoco
import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from mjkin.errors import ControlError, SceneError
from mjkin.mjmodel import names
from mjkin.mjmodel.actuators import ctrl_of, gear_of, outputs_of
from mjkin.mjmodel.linkages import actuated_joint
from mjkin.scene.drives.actuators import joint_force_range
from mjkin.sim.physics import Physics
from mjkin.sim.slots.slot import Slot
from mjkin.spatial import Array, vector

_AT_LIMIT = 1 - 1e-9


class JointSlot(Slot):
    """A hinge or slide joint; `env.bind_joint()` gives it."""

    def _find(self, physics: Physics) -> None:
        model = physics.model
        joint = names.id_of(model, "joint", self._name)
        if not names.is_scalar(model, joint):
            raise SceneError(
                f"Joint {self._name!r} is not a hinge or a slide. Read its body with "
                "env.bind_free_body() or env.body_pose()."
            )
        self._qpos, self._dof = model.jnt_qposadr[joint], model.jnt_dofadr[joint]

    @property
    def position(self) -> float:
        """In rad or m."""
        return float(self._live().data.qpos[self._qpos])

    @property
    def velocity(self) -> float:
        """In rad/s or m/s."""
        return float(self._live().data.qvel[self._dof])


class FreeBodySlot(Slot):
    """A body with a free joint; `env.bind_free_body()` gives it."""

    def _find(self, physics: Physics) -> None:
        model = physics.model
        self._body = names.id_of(model, "body", self._name)
        names.free_joint_of(model, self._body)

    @property
    def pose(self) -> pin.SE3:
        """The body's frame in the world."""
        return self._live().body_pose(self._body)

    @property
    def twist(self) -> Array:
        """The velocity of that frame's origin, then the angular velocity, both in world axes."""
        physics = self._live()
        return physics.twist(self._body, physics.data.xpos[self._body])


class ActuatorSlot(Slot):
    """An actuator, in its own units; `env.bind_actuator()` gives it."""

    def __init__(self, physics: Physics, name: str, is_owned: Callable[[int], bool]) -> None:
        super().__init__(physics, name)
        self._is_owned = is_owned

    def _find(self, physics: Physics) -> None:
        model = physics.model
        self._actuator = names.id_of(model, "actuator", self._name)
        self._inputs = ctrl_of(model, self._actuator)
        self._outputs = outputs_of(model, self._actuator)

    @property
    def command(self) -> float | Array:
        """MuJoCo's `ctrl`: a number, or an array for an actuator with several inputs."""
        return _number_or_copy(self._live().data.ctrl[self._inputs])

    @command.setter
    def command(self, command: ArrayLike) -> None:
        ctrl = self._live().data.ctrl[self._inputs]
        if self._is_owned(self._actuator):
            raise ControlError(
                f"Actuator {self._name!r} belongs to a Robot. Write that robot's command ports."
            )
        model = self._live().model
        if model.opt.disableactuator >> model.actuator_group[self._actuator] & 1:
            raise ControlError(
                f"Actuator {self._name!r} serves a control mode that is off. "
                "Make a Robot with env.create_robot(), and select that mode."
            )
        ctrl[:] = vector(np.atleast_1d(command), len(ctrl), f"The command of {self._name!r}")

    @property
    def force(self) -> float | Array:
        """What it exerted at the start of the last step, before its gear."""
        physics = self._live()
        force = physics.data.actuator_force[self._outputs]
        least, most = self._joint_clamp(physics.model)
        return _number_or_copy(np.clip(force, least, most))

    @property
    def saturated(self) -> bool:
        """Whether the command is outside its range, or the force is at its limit."""
        physics = self._live()
        model, data, actuator = physics.model, physics.data, self._actuator
        ctrl, (low, high) = data.ctrl[self._inputs], model.actuator_ctrlrange[self._inputs].T
        if (model.actuator_ctrllimited[self._inputs] & ((ctrl < low) | (ctrl > high))).any():
            return True
        least, most = self._joint_clamp(model)
        if model.actuator_forcelimited[actuator]:
            least = max(least, model.actuator_forcerange[actuator, 0])
            most = min(most, model.actuator_forcerange[actuator, 1])
        force = data.actuator_force[self._outputs]
        return bool(
            ((force != 0) & ((force <= _AT_LIMIT * least) | (force >= _AT_LIMIT * most))).any()
        )

    def _joint_clamp(self, model: mujoco.MjModel) -> list[float]:
        joint = actuated_joint(model, self._actuator)
        gear = gear_of(model, self._actuator)
        if joint is None or not gear:
            return [-np.inf, np.inf]
        return sorted(limit / gear for limit in joint_force_range(model, joint))


def _number_or_copy(values: Array) -> float | Array:
    return float(values[0]) if len(values) == 1 else values.copy()
