"""Collision-free paths, and their timing within what an arm can do."""

from mjkin.planning.grasping.pickup import grasps
from mjkin.planning.path import JointPath
from mjkin.planning.planner import plan

__all__ = ["JointPath", "grasps", "plan"]
