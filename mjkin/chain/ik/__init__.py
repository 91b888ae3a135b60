"""Inverse kinematics of a chain."""
