"""Carry what was changed in a compiled model at run time over to another build of the scene."""

import zlib
from collections.abc import Callable

import mujoco
import numpy as np

from mjkin.errors import SceneError
from mjkin.mjmodel.actuators import act_of, ctrl_of, outputs_of
from mjkin.mjmodel.names import qpos_of, qvel_of
from mjkin.scene.engine import as_scene_error

_OBJ = mujoco.mjtObj
_Rows = Callable[[mujoco.MjModel, int], slice]
# For the fields of MjModel that start with each prefix: their kind of element, and its count.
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
    "wrap_": (_OBJ.mjOBJ_TENDON, "ntendon"),
    "actuator_": (_OBJ.mjOBJ_ACTUATOR, "nactuator"),
    "sensor_": (_OBJ.mjOBJ_SENSOR, "nsensor"),
    "hfield_": (_OBJ.mjOBJ_HFIELD, "nhfield"),
    "numeric_": (_OBJ.mjOBJ_NUMERIC, "nnumeric"),
    "flex_": (_OBJ.mjOBJ_FLEX, "nflex"),
    "mesh_vert": (_OBJ.mjOBJ_MESH, "nmesh"),
    "tex_data": (_OBJ.mjOBJ_TEXTURE, "ntex"),
}
_TOO_LARGE_TO_KEEP = ("mesh_vert", "tex_data")  # a checksum tells whether they were edited
# Fields with a block of rows for each element, and the field that says where each block starts.
_BLOCK_STARTS = {
    "hfield_data": "hfield_adr",
    "numeric_data": "numeric_adr",
    "mesh_vert": "mesh_vertadr",
    "tex_data": "tex_adr",
}
_FLEX_PARAMETERS = (
    "contype", "conaffinity", "condim", "priority", "friction", "solref", "solimp", "margin", "gap",
    "adhesion", "radius", "damping", "edgestiffness", "edgedamping", "rgba", "group",
)  # fmt: skip
# Fields that hold the id of another element, which a rebuild may change.
_REFERENCES = {
    "geom_matid": _OBJ.mjOBJ_MATERIAL,
    "site_matid": _OBJ.mjOBJ_MATERIAL,
    "tendon_matid": _OBJ.mjOBJ_MATERIAL,
    "mat_texid": _OBJ.mjOBJ_TEXTURE,
    "cam_targetbodyid": _OBJ.mjOBJ_BODY,
    "light_targetbodyid": _OBJ.mjOBJ_BODY,
    "pair_geom1": _OBJ.mjOBJ_GEOM,
    "pair_geom2": _OBJ.mjOBJ_GEOM,
}
_VISUAL_GROUPS = ("global_", "quality", "headlight", "map", "scale", "rgba")


def _mocap_of(width: int) -> _Rows:
    def rows(model: mujoco.MjModel, body: int) -> slice:
        mocap = model.body_mocapid[body]
        return slice(width * mocap, width * (mocap + 1)) if mocap >= 0 else slice(0)

    return rows


# For each part of a keyframe: its kind of element, the count, and an element's columns.
_KEYFRAME_PARTS: dict[str, tuple[mujoco.mjtObj, str, _Rows]] = {
    "key_qpos": (_OBJ.mjOBJ_JOINT, "njnt", qpos_of),
    "key_qvel": (_OBJ.mjOBJ_JOINT, "njnt", qvel_of),
    "key_ctrl": (_OBJ.mjOBJ_ACTUATOR, "nactuator", ctrl_of),
    "key_act": (_OBJ.mjOBJ_ACTUATOR, "nactuator", act_of),
    "key_mpos": (_OBJ.mjOBJ_BODY, "nbody", _mocap_of(3)),
    "key_mquat": (_OBJ.mjOBJ_BODY, "nbody", _mocap_of(4)),
}


class Baseline:
    """A model's fields as they were compiled, against which later edits are found."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._keyframes = {name: getattr(model, name).copy() for name in _KEYFRAME_PARTS}
        self._checksums = {name: zlib.crc32(getattr(model, name)) for name in _TOO_LARGE_TO_KEEP}
        self._fields = {
            name: value.copy()
            for name in dir(model)
            if name.startswith(tuple(_TABLES))
            and not name.startswith(_TOO_LARGE_TO_KEEP)
            and (not name.startswith("flex_") or name.removeprefix("flex_") in _FLEX_PARAMETERS)
            and isinstance(value := getattr(model, name), np.ndarray)
        }

    def carry_edits(self, old: mujoco.MjModel, new: mujoco.MjModel) -> None:
        """Make in `new`, by name, every edit that `old` has had since this baseline."""
        for field, compiled in self._fields.items():
            if getattr(old, field).tobytes() != compiled.tobytes():
                _carry_field(old, new, field, compiled)
        for field, checksum in self._checksums.items():
            if zlib.crc32(getattr(old, field)) != checksum:
                _carry_field(old, new, field, None)
        self._carry_keyframes(old, new)
        _copy_attributes(old.opt, new.opt)
        for group in _VISUAL_GROUPS:
            _copy_attributes(getattr(old.vis, group), getattr(new.vis, group))
        recompute_constants(new)

    def _carry_keyframes(self, old: mujoco.MjModel, new: mujoco.MjModel) -> None:
        for old_key, new_key in shared_ids(old, new, _OBJ.mjOBJ_KEY, old.nkey):
            for field, (element, count, columns) in _KEYFRAME_PARTS.items():
                source, target = getattr(old, field)[old_key], getattr(new, field)[new_key]
                if not np.array_equal(source, self._keyframes[field][old_key]):
                    for before, after in shared_ids(old, new, element, getattr(old, count)):
                        target[columns(new, after)] = source[columns(old, before)]


def _carry_field(
    old: mujoco.MjModel, new: mujoco.MjModel, field: str, compiled: np.ndarray | None
) -> None:
    """Copy the rows of the elements that differ from `compiled`; without it, of all elements."""
    element, count = next(kind for prefix, kind in _TABLES.items() if field.startswith(prefix))
    for old_id, new_id in shared_ids(old, new, element, getattr(old, count)):
        rows = _rows(old, field, old_id)
        value = getattr(old, field)[rows]
        if compiled is not None and value.tobytes() == compiled[rows].tobytes():
            continue
        if (kind := _referred_to(old, field, old_id)) is not None:
            value = np.reshape([_new_id(old, new, kind, each) for each in value.flat], value.shape)
            if value.min() < 0 and field.startswith(("eq_", "pair_")):
                raise SceneError(
                    f"An edit of model.{field} refers to what is being removed. Undo it first."
                )
        getattr(new, field)[_rows(new, field, new_id)] = value


def _referred_to(model: mujoco.MjModel, field: str, element: int) -> mujoco.mjtObj | None:
    """The kind of element whose id a field holds, if it holds one."""
    if field == "geom_dataid":
        is_hfield = model.geom_type[element] == mujoco.mjtGeom.mjGEOM_HFIELD
        return _OBJ.mjOBJ_HFIELD if is_hfield else _OBJ.mjOBJ_MESH
    if field in ("eq_obj1id", "eq_obj2id"):
        kind = _OBJ(model.eq_objtype[element])
        return kind if kind in (_OBJ.mjOBJ_BODY, _OBJ.mjOBJ_SITE) else None
    return _REFERENCES.get(field)


def _new_id(old: mujoco.MjModel, new: mujoco.MjModel, kind: mujoco.mjtObj, old_id: int) -> int:
    name = mujoco.mj_id2name(old, kind, old_id)
    return mujoco.mj_name2id(new, kind, name) if name else -1


def shared_ids(
    old: mujoco.MjModel, new: mujoco.MjModel, element: mujoco.mjtObj, count: int
) -> list[tuple[int, int]]:
    """The (old, new) ids of the elements of one kind that both models have."""
    ids = ((old_id, _new_id(old, new, element, old_id)) for old_id in range(count))
    return [(old_id, new_id) for old_id, new_id in ids if new_id >= 0]


def recompute_constants(model: mujoco.MjModel) -> None:
    """Bring what the compiler derives from masses and gains up to date."""
    model.flg_gravcomp = bool(model.body_gravcomp.any())
    with as_scene_error("the edits of the model"):
        mujoco.mj_setConst(model, mujoco.MjData(model))  # it overwrites the data that it is given


def _rows(model: mujoco.MjModel, field: str, element: int) -> slice:
    if field.startswith("dof_"):
        return qvel_of(model, element)
    if field.startswith("qpos"):
        return qpos_of(model, element)
    if field in ("actuator_ctrlrange", "actuator_ctrllimited"):
        return ctrl_of(model, element)
    if field.startswith("actuator_") and len(getattr(model, field)) != model.nactuator:
        return outputs_of(model, element)
    if field.startswith("wrap_") or field in _BLOCK_STARTS:
        starts = getattr(model, _BLOCK_STARTS.get(field, "tendon_adr"))
        later = starts[starts > starts[element]]
        return slice(starts[element], later.min() if len(later) else None)
    return slice(element, element + 1)


def _copy_attributes(source: object, target: object) -> None:
    for name in dir(source):
        if not name.startswith("_"):
            setattr(target, name, getattr(source, name))
