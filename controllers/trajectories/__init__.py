"""Trajectories: targets, with their velocity and acceleration, as functions of time."""
