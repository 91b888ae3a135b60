"""Collision-free paths, and their timing within what an arm can do."""

from mjkin.planning.path import JointPath
from mjkin.planning.planner import plan

__all__ = ["JointPath", "plan"]
