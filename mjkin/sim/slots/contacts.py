"""The slot that reads a body's contacts."""

from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from mjkin.errors import SceneError
from mjkin.mjmodel import names
from mjkin.scene.engine import log
from mjkin.sim.physics import Physics, StepContacts
from mjkin.sim.slots.slot import Slot
from mjkin.spatial import Array

_NONE = -2  # no id; -1 marks a side of a contact that is of the other kind


class _Selection(NamedTuple):
    """Some bodies, or one geom, or one flex."""

    bodies: NDArray[np.bool_]
    geom: int = _NONE
    flex: int = _NONE

    def sides(self, contacts: StepContacts) -> NDArray[np.bool_]:
        """For both sides of each contact, whether it is selected."""
        named = (contacts.geoms == self.geom) | (contacts.flexes == self.flex)
        return self.bodies[contacts.bodies] | named


class ContactSlot(Slot):
    """The contacts of a body; `env.bind_contact()` gives it.

    Its readings describe the step just taken.
    """

    def __init__(self, physics: Physics, name: str, other: str | None) -> None:
        self._other_name = other
        super().__init__(physics, name)
        if other == name:
            raise SceneError(f"{name!r} cannot touch itself. Leave `other` out.")
        model = physics.model
        if model.flex_ipc.any() or model.opt.enableflags & int(mujoco.mjtEnableBit.mjENBL_IPC):
            log.warning("MuJoCo lists no contacts of a flex with `ipc`, so the slot misses them.")

    def _find(self, physics: Physics) -> None:
        self._own = _select(physics, self._name)
        self._other = None if self._other_name is None else _select(physics, self._other_name)

    def _contacts(self) -> tuple[StepContacts, Array]:
        """The step's contacts, and for each the sign of its wrench on the body, or zero."""
        contacts = self._live().last_step.replay()
        own = self._own.sides(contacts)
        if self._other is None:
            return contacts, contacts.signs(own, ~own)
        other = self._other.sides(contacts)
        # Where one selection contains the other, what they share belongs to the smaller.
        if self._other.bodies.sum() < self._own.bodies.sum():
            own &= ~other
        return contacts, contacts.signs(own, other & ~own)

    @property
    def touching(self) -> bool:
        """Whether there is any such contact."""
        contacts, signs = self._contacts()
        return bool(signs[contacts.touching].any())

    @property
    def force(self) -> Array:
        """The net contact force on the body, in world axes, adhesion included."""
        contacts, signs = self._contacts()
        total = np.zeros(3)
        for index in np.flatnonzero(signs).tolist():
            total += signs[index] * contacts.wrench(index)[0]
        return total


def _select(physics: Physics, name: str) -> _Selection:
    """A body with all below it in the same robot or object; else the geom or flex of that name."""
    model = physics.model
    bodies = np.zeros(model.nbody, bool)
    if not names.exists(model, "body", name):
        if (geom := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_GEOM, str(name))) >= 0:
            return _Selection(bodies, geom=geom)
        if (flex := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_FLEX, str(name))) >= 0:
            return _Selection(bodies, flex=flex)
    body = names.id_of(model, "body", name)
    bodies[body] = True
    for below in names.subtree(model, body)[1:] if body else ():
        is_root = model.body(below).name in physics.roots
        bodies[below] = bodies[model.body_parentid[below]] and not is_root
    return _Selection(bodies)
