"""One instant of a scene, as it travels to the process that draws it."""

from dataclasses import dataclass
from typing import Any

import mujoco

from mjkin.spatial import Array
from mjkin.view.drawing import Drawing

# What a user may edit in a running model that changes how it looks.
_VISIBLE_FIELDS = {
    "body": "pos quat ipos iquat sameframe",
    "jnt": "pos axis",
    "geom": "type pos quat size rgba matid dataid group castshadow sameframe",
    "site": "pos quat size rgba matid group sameframe",
    "tendon": "rgba width",
    "mat": "rgba emission specular shininess reflectance texid texrepeat",
    "cam": "pos quat fovy intrinsic sensorsize",
    "light": "pos dir active castshadow ambient diffuse specular cutoff",
}
_FIELDS = [f"{kind}_{name}" for kind, names in _VISIBLE_FIELDS.items() for name in names.split()]


@dataclass
class Frame:
    """`model` is there only when it is new, and `edits` only holds fields that have changed."""

    model: mujoco.MjModel | None
    edits: dict[str, Any]
    qpos: Array
    mocap_pos: Array | None
    mocap_quat: Array | None
    drawing: Drawing

    def load(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        """Bring the receiver's copies to this instant, as far as drawing them needs."""
        for name, value in self.edits.items():
            getattr(model, name)[:] = value
        data.qpos = self.qpos
        if self.mocap_pos is not None:
            data.mocap_pos = self.mocap_pos
        if self.mocap_quat is not None:
            data.mocap_quat = self.mocap_quat
        _place(model, data)


def posed_copy(
    model: mujoco.MjModel, data: mujoco.MjData, out: mujoco.MjData | None = None
) -> mujoco.MjData:
    """Other data, with the poses that a picture of `data` would show. `data` is left alone."""
    out = out or mujoco.MjData(model)
    out.qpos, out.mocap_pos, out.mocap_quat = data.qpos, data.mocap_pos, data.mocap_quat
    _place(model, out)
    return out


def _place(model: mujoco.MjModel, data: mujoco.MjData) -> None:
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    mujoco.mj_camlight(model, data)
    mujoco.mj_flex(model, data)
    mujoco.mj_tendon(model, data)


class FrameSource:
    """Makes the frames for one receiver, and remembers what that receiver already has."""

    def __init__(self) -> None:
        self._model: mujoco.MjModel | None = None
        self._sent: dict[str, tuple[Any, bytes]] = {}

    def make(
        self,
        model: mujoco.MjModel,
        qpos: Array,
        mocap_pos: Array | None,
        mocap_quat: Array | None,
        drawing: Drawing,
    ) -> Frame:
        """A frame that refers to the arrays given: send it before they change."""
        if model is not self._model:
            self._model = model
            arrays = {name: getattr(model, name) for name in _FIELDS}
            self._sent = {name: (array, array.tobytes()) for name, array in arrays.items()}
            return Frame(model, {}, qpos, mocap_pos, mocap_quat, drawing)
        edits = {name: now for name, (now, sent) in self._sent.items() if now.tobytes() != sent}
        self._sent.update({name: (array, array.tobytes()) for name, array in edits.items()})
        return Frame(None, edits, qpos, mocap_pos, mocap_quat, drawing)
