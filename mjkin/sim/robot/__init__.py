"""`Robot`, and the parts behind it."""

from mjkin.sim.robot.parts import Makers
from mjkin.sim.robot.robot import Robot
from mjkin.sim.robot.roster import Roster

__all__ = ["Makers", "Robot", "Roster"]
