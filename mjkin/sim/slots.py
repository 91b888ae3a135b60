"""Handles on what no robot owns: joints, free bodies, actuators and contacts."""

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
from mjkin.spatial import Array, vector

_AT_LIMIT = 1 - 1e-9


class Slot:
    """Follows its element through rebuilds, and is unbound for good once that is removed."""

    def __init__(self, physics: Physics, name: str) -> None:
        self._name = name
        self._find(physics)
        self._physics: Physics | None = physics

    @property
    def name(self) -> str:
        """The element's name."""
        return self._name

    @property
    def bound(self) -> bool:
        """False once the element is gone, or after `unbind()`. Using the slot then raises."""
        return self._physics is not None

    def unbind(self) -> None:
        """Let go of the element."""
        self._physics = None

    def _find(self, physics: Physics) -> None:
        raise NotImplementedError

    def _bind(self, physics: Physics) -> None:
        if self._physics is not None:
            try:
                self._find(physics)
                self._physics = physics
            except SceneError:
                self._physics = None

    def _live(self) -> Physics:
        if self._physics is None:
            raise SceneError(
                f"The slot for {self._name!r} is unbound: that element was removed, or unbind() "
                "was called. Check .bound first, or bind a new slot."
            )
        self._physics.sync()
        return self._physics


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
        """What it exerted in the last step, before its gear."""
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


class ContactSlot(Slot):
    """The contacts of a body; `env.bind_contact()` gives it.

    Its readings describe the step just taken.
    """

    def __init__(self, physics: Physics, name: str, other: str | None) -> None:
        self._other = other
        super().__init__(physics, name)

    def _find(self, physics: Physics) -> None:
        self._own = _geom_mask(physics, self._name)
        self._theirs = ~self._own
        if self._other is not None:
            theirs = _geom_mask(physics, self._other)
            if self._other == self._name:
                raise SceneError(f"{self._name!r} cannot touch itself. Leave `other` out.")
            # Where one carries the other, the nearer body claims the geoms.
            if theirs.sum() < self._own.sum():
                self._own &= ~theirs
            self._theirs = theirs & ~self._own

    def _contacts(self) -> tuple[mujoco.MjModel, mujoco.MjData, Array]:
        """With, for each contact, +1 or -1 if its force acts on or from the body, else 0."""
        physics = self._live()
        data = physics.last_step.contacts()
        own, theirs = self._own[data.contact.geom], self._theirs[data.contact.geom]
        signs = (own[:, 1] & theirs[:, 0]) * 1.0 - (own[:, 0] & theirs[:, 1])
        return physics.model, data, signs * (data.contact.efc_address >= 0)

    @property
    def touching(self) -> bool:
        """Whether there is any such contact."""
        return bool(self._contacts()[2].any())

    @property
    def force(self) -> Array:
        """The net contact force on the body, in world axes."""
        model, data, signs = self._contacts()
        total, wrench = np.zeros(3), np.empty(6)
        for contact in np.flatnonzero(signs):
            mujoco.mj_contactForce(model, data, contact, wrench)
            total += signs[contact] * wrench[:3].dot(data.contact.frame[contact].reshape(3, 3))
        return total


def _geom_mask(physics: Physics, name: str) -> np.ndarray:
    """The geoms of a body and its own below it, or one geom. The last entry is for flexes (-1)."""
    model = physics.model
    mask = np.zeros(model.ngeom + 1, bool)
    geom = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_GEOM, str(name))
    if geom >= 0 and not names.exists(model, "body", name):
        mask[geom] = True
    else:
        body = names.id_of(model, "body", name)
        bodies = [body]
        for below in names.subtree(model, body)[1:] if body else ():
            if model.body_parentid[below] in bodies and model.body(below).name not in physics.roots:
                bodies.append(below)
        mask[:-1] = np.isin(model.geom_bodyid, bodies)
    return mask
