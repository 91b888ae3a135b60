"""Write the run-time edits of a compiled model back into the spec that it came from."""

import copy
from typing import Any

import mujoco
import numpy as np

from mjkin.mjmodel.actuators import ctrl_of

# What MuJoCo's copy_back leaves out. By MjSpec's list of elements: the prefix of MjModel's fields,
# and the attributes, whose field has the same name unless _FIELD_NAMES gives another.
_NOT_COPIED_BACK = {
    "bodies": ("body", "gravcomp"),
    "joints": ("jnt", "limited actfrclimited actfrcrange actgravcomp group"),
    "geoms": ("geom", "contype conaffinity condim priority group castshadow"),
    "sites": ("site", "group"),
    "cameras": ("cam", "mode proj resolution"),
    "lights": ("light", "active castshadow mode type bulbradius intensity range softness"),
    "pairs": ("pair", "condim"),
    "equalities": ("eq", "active"),
    "tendons": ("tendon", "limited actfrclimited group"),
    "actuators": ("actuator", "group forcelimited actlimited actearly gaintype biastype delay"),
    "sensors": ("sensor", "delay interval"),
    "hfields": ("hfield", "size"),
    "flexes": (
        "flex",
        "contype conaffinity condim priority group friction solref solimp margin gap rgba radius "
        "adhesion edgestiffness edgedamping damping",
    ),
}
_FIELD_NAMES = {"cam_proj": "cam_projection", "pair_condim": "pair_dim", "eq_active": "eq_active0"}
# Endings of the fields that MuJoCo computes from others: a change in them is not an edit.
_DERIVED = (
    "0", "_sameframe", "_simple", "_simplenum", "_subtreemass", "_aabb", "_rbound", "dof_length",
    "body_contype", "body_conaffinity", "body_margin",
)  # fmt: skip
_INPUTS_ENDING_IN_ZERO = ("qpos0", "eq_active0")


def with_edits(spec: mujoco.MjSpec, model: mujoco.MjModel) -> tuple[mujoco.MjSpec, list[str]]:
    """A copy of `spec` with the edits that it can express, and the names of all edited fields."""
    spec = spec.copy()
    spec.compiler.savecompiled = False  # or numbers are cut to six digits
    compiled = spec.compile()
    edited = [
        field
        for field in _array_fields(model)
        if not np.array_equal(getattr(model, field), getattr(compiled, field), equal_nan=True)
    ]
    try:
        spec.copy_back(model)
    except ValueError:
        spec.copy_back(_expressible(spec, compiled, model, edited))
    _write_the_rest(spec, compiled, model, edited)
    spec.compile()
    return spec, edited


def _array_fields(model: mujoco.MjModel) -> list[str]:
    return [
        name
        for name in dir(model)
        if not name.startswith("_")
        and (name in _INPUTS_ENDING_IN_ZERO or not name.endswith(_DERIVED))
        and isinstance(getattr(model, name), np.ndarray)
    ]


def _expressible(
    spec: mujoco.MjSpec, compiled: mujoco.MjModel, model: mujoco.MjModel, edited: list[str]
) -> mujoco.MjModel:
    """`model` without the edits of those fields that `copy_back` refuses."""
    kept = copy.copy(model)
    for field in edited:
        getattr(kept, field)[:] = getattr(compiled, field)
    for field in edited:
        getattr(kept, field)[:] = getattr(model, field)
        try:
            spec.copy().copy_back(kept)
        except ValueError:
            getattr(kept, field)[:] = getattr(compiled, field)
    return kept


def _write_the_rest(
    spec: mujoco.MjSpec, compiled: mujoco.MjModel, model: mujoco.MjModel, edited: list[str]
) -> None:
    for elements, (prefix, attributes) in _NOT_COPIED_BACK.items():
        for attribute in attributes.split():
            field = _FIELD_NAMES.get(f"{prefix}_{attribute}", f"{prefix}_{attribute}")
            for element in getattr(spec, elements) if field in edited else ():
                value = getattr(model, field)[element.id]
                if not np.array_equal(value, getattr(compiled, field)[element.id]):
                    _assign(element, attribute, value)
    if "actuator_ctrllimited" in edited:
        for actuator in spec.actuators:
            for limited in model.actuator_ctrllimited[ctrl_of(model, actuator.id)][:1]:
                _assign(actuator, "ctrllimited", limited)
    for field, elements in (("geom_matid", spec.geoms), ("site_matid", spec.sites)):
        for element in elements if field in edited else ():
            material = getattr(model, field)[element.id]
            element.material = model.mat(material).name if material >= 0 else ""


def _assign(element: Any, attribute: str, value: Any) -> None:
    """Set an attribute to a model's value, converting a number to the attribute's own type."""
    kind = type(getattr(element, attribute))
    setattr(element, attribute, value if np.ndim(value) else kind(value.item()))
