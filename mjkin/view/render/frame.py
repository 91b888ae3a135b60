"""One instant of a scene, as it travels to the process that draws it."""

from dataclasses import dataclass
from typing import Any

import mujoco

from mjkin.spatial import Array
from mjkin.view.render.drawing import Drawing
from mjkin.view.render.edits import EditWatch, apply_edits, uploaded_fields


@dataclass
class Frame:
    """A state to draw.

    Attributes:
        model: Set in the first frame, and whenever the receiver needs a new GL context.
        edits: The fields of the model that have changed since the last frame.
    """

    model: mujoco.MjModel | None
    edits: dict[str, Any]
    qpos: Array
    mocap_pos: Array | None
    mocap_quat: Array | None
    drawing: Drawing

    def load(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        """Bring the receiver's copies to this instant, as far as drawing them needs."""
        apply_edits(model, self.edits)
        data.qpos = self.qpos
        if self.mocap_pos is not None:
            data.mocap_pos = self.mocap_pos
        if self.mocap_quat is not None:
            data.mocap_quat = self.mocap_quat
        _update_poses(model, data)


def posed_copy(
    model: mujoco.MjModel, data: mujoco.MjData, out: mujoco.MjData | None = None
) -> mujoco.MjData:
    """Other data, with the poses that a picture of `data` would show. `data` is left alone."""
    out = out or mujoco.MjData(model)
    out.qpos, out.mocap_pos, out.mocap_quat = data.qpos, data.mocap_pos, data.mocap_quat
    _update_poses(model, out)
    return out


def _update_poses(model: mujoco.MjModel, data: mujoco.MjData) -> None:
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    mujoco.mj_camlight(model, data)
    mujoco.mj_flex(model, data)
    mujoco.mj_tendon(model, data)


class FrameSource:
    """Makes the frames for one receiver, and remembers what that receiver already has."""

    def __init__(self) -> None:
        self._watch: EditWatch | None = None
        self._uploaded: list[bytes] = []

    def make(
        self,
        model: mujoco.MjModel,
        qpos: Array,
        mocap_pos: Array | None,
        mocap_quat: Array | None,
        drawing: Drawing,
    ) -> Frame:
        """A frame that refers to the arrays given: send it before they change."""
        if self._watch is not None and self._watch.model is model:
            edits = self._watch.changes()
            if not edits or uploaded_fields(model) == self._uploaded:
                return Frame(None, edits, qpos, mocap_pos, mocap_quat, drawing)
        self._watch, self._uploaded = EditWatch(model), uploaded_fields(model)
        return Frame(model, {}, qpos, mocap_pos, mocap_quat, drawing)
