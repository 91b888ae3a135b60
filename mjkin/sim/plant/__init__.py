"""The plant: what moves a robot's joints and measures them."""

from mjkin.sim.plant.plant import Plant
from mjkin.sim.plant.simulated import SimulatedPlant

__all__ = ["Plant", "SimulatedPlant"]
