"""Real robots: the drivers' contract, the safety rules, and a scene that follows measurements."""

from mjkin.sim.hardware.driver import Command, Driver, Reading
from mjkin.sim.hardware.limits import SafetyLimits

__all__ = ["Command", "Driver", "Reading", "SafetyLimits"]
