"""Helpers on a compiled MuJoCo model: names, the body tree, linkages, actuator indices."""
