"""Identification of a robot's inertias, armature and friction from a trial."""
