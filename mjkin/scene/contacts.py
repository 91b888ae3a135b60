"""`SceneSpec.contacts`: firm contact in place of MuJoCo's soft default, and when to advise it."""

from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from mjkin import assets
from mjkin.errors import unknown_name
from mjkin.scene.specs import ModelSource, SceneSpec

SOFT = {"solref": (0.02, 1.0), "solimp": (0.9, 0.95, 0.001, 0.5, 2.0)}  # MuJoCo's default

_THIN = 0.01  # m; anything thinner can fall through a table top from half a metre
_LIGHT = 0.02  # kg; a robot's ordinary forces press anything lighter millimetres deep
_GREAT_MASS_RATIO = 50


def firm_contact(timestep: float) -> dict[str, Any]:
    """As stiff as the timestep allows: at two steps, pads chatter on a round object.

    The impedance starts at zero, or a sliding tool hops.
    """
    return {"solref": (max(2.5 * timestep, 0.004), 1.0), "solimp": (0.0, 0.99, 0.0001, 0.5, 2.0)}


def scene_contact(scene: SceneSpec) -> dict[str, Any]:
    """The attributes that a scene gives to geoms that set none."""
    if scene.contacts not in ("soft", "firm"):
        raise unknown_name("kind of contacts", scene.contacts, ("soft", "firm"))
    assert scene.timestep is not None
    return firm_contact(scene.timestep) if scene.contacts == "firm" else {}


def has_contact(element: Any, contact: dict[str, Any]) -> bool:
    """Whether a geom, flex or pair has these contact parameters."""
    return all(np.array_equal(getattr(element, name), value) for name, value in contact.items())


def set_contact(
    spec: mujoco.MjSpec, contact: dict[str, Any], source: ModelSource | None = None
) -> None:
    """Give `contact` to all that has MuJoCo's default, and to all of an embedded model."""
    embedded = not isinstance(source, mujoco.MjSpec | None) and Path(source).resolve() in map(
        assets.path, assets.names()
    )
    for element in (*spec.geoms, *spec.flexes, *spec.pairs):
        if embedded or has_contact(element, SOFT):
            for name, value in contact.items():
                setattr(element, name, value)


def advice_on_soft_contact(model: mujoco.MjModel, has_robot: bool) -> list[str]:
    """A note for each way in which MuJoCo's default contact fails the free bodies of a scene."""
    soft = (model.geom_solref == SOFT["solref"]).all(axis=1)
    soft &= (model.geom_contype | model.geom_conaffinity) != 0
    trees = model.body_rootid[model.geom_bodyid]
    masses, thin = {}, []
    for body in model.jnt_bodyid[model.jnt_type == mujoco.mjtJoint.mjJNT_FREE]:
        if (geoms := soft & (trees == body)).any():
            name = model.body(body).name
            masses[name] = model.body_subtreemass[body]
            if 2 * model.geom_aabb[geoms, 3:].min(axis=1).max() < _THIN:
                thin.append(name)
    faults = [f"the thin {thin[0]!r} may fall through what it lands on"] if thin else []
    if masses:
        light, heavy = min(masses, key=masses.__getitem__), max(masses, key=masses.__getitem__)
        if masses[heavy] >= _GREAT_MASS_RATIO * masses[light]:
            faults.append(f"the heavy {heavy!r} may sink through the light {light!r}")
        elif has_robot and masses[light] < _LIGHT:
            faults.append(f"a robot may press the light {light!r} millimetres into a surface")
    return [
        f'With MuJoCo\'s default contact, {fault}. Set SceneSpec(contacts="firm").'
        for fault in faults
    ]
