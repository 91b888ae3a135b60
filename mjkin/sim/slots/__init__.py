"""Slots: handles on what no robot owns, such as joints, free bodies, actuators and contacts."""

from mjkin.sim.slots.contacts import ContactSlot
from mjkin.sim.slots.elements import ActuatorSlot, FreeBodySlot, JointSlot
from mjkin.sim.slots.slot import Slot
from mjkin.sim.slots.wrenches import MOUSE_CHANNEL, Wrenches, WrenchSlot

__all__ = [
    "MOUSE_CHANNEL",
    "ActuatorSlot",
    "ContactSlot",
    "FreeBodySlot",
    "JointSlot",
    "Slot",
    "WrenchSlot",
    "Wrenches",
]
