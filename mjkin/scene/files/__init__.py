"""Reads MJCF, URDF and xacro files, as vendors ship them, into a `mujoco.MjSpec`."""

from mjkin.scene.files.loading import ModelFile, load_model

__all__ = ["ModelFile", "load_model"]
