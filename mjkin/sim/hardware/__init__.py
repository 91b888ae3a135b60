"""Real robots: the drivers' contract, the safety rules, and a scene that follows measurements."""

from mjkin.sim.hardware.driver import Command, Driver, Reading
from mjkin.sim.hardware.hardware import Hardware
from mjkin.sim.hardware.limits import SafetyLimits
from mjkin.sim.hardware.matching import Drivers, Safety
from mjkin.sim.hardware.mirror import only_simulated

__all__ = [
    "Command",
    "Driver",
    "Drivers",
    "Hardware",
    "Reading",
    "Safety",
    "SafetyLimits",
    "only_simulated",
]
