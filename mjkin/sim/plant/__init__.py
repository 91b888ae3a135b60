"""The plant: what moves a robot's joints and measures them."""

from mjkin.sim.plant.plant import Latency, Plant
from mjkin.sim.plant.sampled import simulated_plant

__all__ = ["Latency", "Plant", "simulated_plant"]
