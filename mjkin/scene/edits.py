"""Carry what was changed in a compiled model at run time over to another build of the scene."""

import mujoco
import numpy as np

from mjkin.mjmodel.actuators import ctrl_of
from mjkin.mjmodel.names import qpos_of, qvel_of
from mjkin.scene.engine import blamed_on

_OBJ = mujoco.mjtObj
# The prefix of MjModel's fields, with the element and the count that their rows go by.
_TABLES = {
    "body_": (_OBJ.mjOBJ_BODY, "nbody"),
    "jnt_": (_OBJ.mjOBJ_JOINT, "njnt"),
    "dof_": (_OBJ.mjOBJ_JOINT, "njnt"),
    "qpos": (_OBJ.mjOBJ_JOINT, "njnt"),
    "geom_": (_OBJ.mjOBJ_GEOM, "ngeom"),
    "site_": (_OBJ.mjOBJ_SITE, "nsite"),
    "cam_": (_OBJ.mjOBJ_CAMERA, "ncam"),
    "light_": (_OBJ.mjOBJ_LIGHT, "nlight"),
    "mat_": (_OBJ.mjOBJ_MATERIAL, "nmat"),
    "pair_": (_OBJ.mjOBJ_PAIR, "npair"),
    "eq_": (_OBJ.mjOBJ_EQUALITY, "neq"),
    "tendon_": (_OBJ.mjOBJ_TENDON, "ntendon"),
    "actuator_": (_OBJ.mjOBJ_ACTUATOR, "nactuator"),
    "sensor_": (_OBJ.mjOBJ_SENSOR, "nsensor"),
    "hfield_data": (_OBJ.mjOBJ_HFIELD, "nhfield"),
}
_VISUAL_GROUPS = ("global_", "quality", "headlight", "map", "scale", "rgba")


class Baseline:
    """A model's fields as they were compiled, to tell later edits by."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._key_qpos = model.key_qpos.copy()
        self._fields = {
            name: value.copy()
            for name in dir(model)
            if name.startswith(tuple(_TABLES))
            and isinstance(value := getattr(model, name), np.ndarray)
        }

    def carry_edits(self, old: mujoco.MjModel, new: mujoco.MjModel) -> None:
        """Make in `new`, by name, every edit that `old` has had since this baseline."""
        for field, compiled in self._fields.items():
            edited = getattr(old, field)
            if edited.tobytes() == compiled.tobytes():
                continue
            element, count = next(v for k, v in _TABLES.items() if field.startswith(k))
            for old_id, new_id in shared_ids(old, new, element, getattr(old, count)):
                rows = _rows(old, field, old_id)
                if edited[rows].tobytes() != compiled[rows].tobytes():
                    value = edited[rows]
                    if field.endswith("_matid") and value[0] >= 0:
                        value = mujoco.mj_name2id(new, _OBJ.mjOBJ_MATERIAL, old.mat(value[0]).name)
                    getattr(new, field)[_rows(new, field, new_id)] = value
        self._carry_keyframes(old, new)
        _copy_attributes(old.opt, new.opt)
        for group in _VISUAL_GROUPS:
            _copy_attributes(getattr(old.vis, group), getattr(new.vis, group))
        recompute_constants(new)

    def _carry_keyframes(self, old: mujoco.MjModel, new: mujoco.MjModel) -> None:
        for old_key, new_key in shared_ids(old, new, _OBJ.mjOBJ_KEY, old.nkey):
            if np.array_equal(old.key_qpos[old_key], self._key_qpos[old_key]):
                continue
            for before, after in shared_ids(old, new, _OBJ.mjOBJ_JOINT, old.njnt):
                new.key_qpos[new_key, qpos_of(new, after)] = old.key_qpos[
                    old_key, qpos_of(old, before)
                ]


def shared_ids(
    old: mujoco.MjModel, new: mujoco.MjModel, element: mujoco.mjtObj, count: int
) -> list[tuple[int, int]]:
    """The (old, new) ids of the elements of one kind that both models have."""
    names = (mujoco.mj_id2name(old, element, old_id) for old_id in range(count))
    new_ids = (mujoco.mj_name2id(new, element, name) if name else -1 for name in names)
    return [(old_id, new_id) for old_id, new_id in enumerate(new_ids) if new_id >= 0]


def recompute_constants(model: mujoco.MjModel) -> None:
    """Bring what the compiler derives from masses and gains up to date."""
    model.flg_gravcomp = bool(model.body_gravcomp.any())
    with blamed_on("the edits of the model"):
        mujoco.mj_setConst(model, mujoco.MjData(model))  # it overwrites the data that it is given


def _rows(model: mujoco.MjModel, field: str, element: int) -> slice:
    if field.startswith("dof_"):
        return qvel_of(model, element)
    if field.startswith("qpos"):
        return qpos_of(model, element)
    if field in ("actuator_ctrlrange", "actuator_ctrllimited"):
        return ctrl_of(model, element)
    start, count = element, 1
    if field == "hfield_data":
        start = model.hfield_adr[element]
        count = model.hfield_nrow[element] * model.hfield_ncol[element]
    elif field.startswith("actuator_") and len(getattr(model, field)) != model.nactuator:
        start, count = model.actuator_outadr[element], model.actuator_outnum[element]
    return slice(start, start + count)


def _copy_attributes(source: object, target: object) -> None:
    for name in dir(source):
        if not name.startswith("_"):
            setattr(target, name, getattr(source, name))
