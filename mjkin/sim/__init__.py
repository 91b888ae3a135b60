"""The running simulation: `Env`, `Robot`, sensors, grippers and slots.

Other packages import from here, not from the modules below.
"""

from mjkin.sim.env import Env
from mjkin.sim.ft_sensor import ForceTorqueSensor
from mjkin.sim.gripper import Gripper
from mjkin.sim.motions import Motion, motion, together
from mjkin.sim.observer import Bystander, Observer
from mjkin.sim.robot import Robot
from mjkin.sim.slots import ActuatorSlot, ContactSlot, FreeBodySlot, JointSlot
from mjkin.sim.snapshot import Snapshot
from mjkin.sim.wrenches import MOUSE_CHANNEL, WrenchSlot

__all__ = [
    "MOUSE_CHANNEL",
    "ActuatorSlot",
    "Bystander",
    "ContactSlot",
    "Env",
    "ForceTorqueSensor",
    "FreeBodySlot",
    "Gripper",
    "JointSlot",
    "Motion",
    "Observer",
    "Robot",
    "Snapshot",
    "WrenchSlot",
    "motion",
    "together",
]
