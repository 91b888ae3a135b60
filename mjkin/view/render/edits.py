"""Edits of a running model that change how it looks, and so must reach the copy that is drawn."""

from operator import attrgetter
from typing import Any

import mujoco
import numpy as np

_FIELDS_BY_PREFIX = {
    "": "qpos0",
    "body_": "pos quat ipos iquat sameframe mass subtreemass",  # a camera can track a mass
    "jnt_": "pos axis",
    "geom_": "type pos quat size rgba matid dataid group castshadow sameframe",
    "site_": "type pos quat size rgba matid group sameframe",
    "tendon_": "rgba width matid group",
    "flex_": "rgba matid group radius",
    "skin_": "rgba matid group",
    "mat_": "rgba emission specular shininess reflectance texrepeat",
    "cam_": "mode targetbodyid pos quat pos0 poscom0 mat0 projection fovy intrinsic sensorsize",
    "light_": "mode targetbodyid type pos dir pos0 poscom0 dir0 active castshadow "
    "ambient diffuse specular attenuation cutoff exponent",
    "vis.global_.": "fovy orthographic",
    "vis.headlight.": "active ambient diffuse specular",
}
_READERS = {
    prefix + name: attrgetter(prefix + name)
    for prefix, names in _FIELDS_BY_PREFIX.items()
    for name in names.split()
}
# MuJoCo uploads these, and the size of planes, when it makes a context.
_read_uploaded = attrgetter(
    "mat_texid", "mat_texuniform", "hfield_size", "hfield_data", "vis.map.shadowscale"
)


class EditWatch:
    """Compares one model with what it was at the last look."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self.model = model
        self._uploaded = self._uploaded_now()
        self._seen = {name: _bytes(read(model)) for name, read in _READERS.items()}

    def edits(self) -> dict[str, Any] | None:
        """The fields that have changed; None if only a new copy of the model can show it."""
        if self._uploaded_now() != self._uploaded:
            return None
        values = ((name, read(self.model)) for name, read in _READERS.items())
        edits = {name: value for name, value in values if _bytes(value) != self._seen[name]}
        self._seen.update({name: _bytes(value) for name, value in edits.items()})
        return edits

    def _uploaded_now(self) -> list[bytes]:
        model = self.model
        planes = model.geom_size[model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE.value]
        return [_bytes(value) for value in (planes, *_read_uploaded(model))]


def apply_edits(model: mujoco.MjModel, edits: dict[str, Any]) -> None:
    """Make in a copy of the model the edits that an `EditWatch` has found."""
    for path, value in edits.items():
        if isinstance(value, np.ndarray):
            _READERS[path](model)[:] = value
        else:
            group, _, name = path.rpartition(".")
            setattr(attrgetter(group)(model), name, value)


def _bytes(value: Any) -> bytes:
    return np.asarray(value).tobytes()
