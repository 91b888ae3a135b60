"""A robot's actuators: what they do, and one for each joint and control mode."""
