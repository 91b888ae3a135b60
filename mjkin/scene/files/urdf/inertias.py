"""URDF inertias: valid ones are kept exactly; the rest are corrected or assumed, with a note.

Links that are fixed to each other form one rigid part. A part with a stated mass gains none.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import mujoco
import numpy as np

from mjkin.errors import listed
from mjkin.scene.files.meshes.library import add_mesh
from mjkin.scene.files.meshes.surfaces import Surface, merged
from mjkin.scene.files.notes import Notes
from mjkin.scene.files.urdf.links import Link, origin_of
from mjkin.scene.files.xml.documents import Element
from mjkin.spatial import Array

_DENSITY = 1000.0  # of a link's convex hull: a hollow casting with its drive weighs about that
_MIN_DENSITY_FRACTION = 0.05
_EFFORT_FOR_OWN_WEIGHT = 0.7  # the share of a joint's effort that assumed masses may take
_GRAVITY = 9.81
_PLACEHOLDER_MASS = 1e-3  # of a link that only connects two joints
_PLACEHOLDER_RADIUS = 0.01
_ROD_RADIUS_PER_REACH = 0.04
_MIN_MOMENT = 1e-14  # MuJoCo refuses less than 1e-15
_ROUNDING = 1e-6
_MOMENTS = ("ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz")
_MESH = mujoco.mjtGeom.mjGEOM_MESH
_FROM_GEOMS = "The links {} have the inertia of their collision shapes, as inertiafromgeom asks."


@dataclass
class _Inertial:
    mass: float
    centre: Array
    tensor: Array  # about the centre, in the link's axes

    def with_mass(self, mass: float) -> "_Inertial":
        return _Inertial(mass, self.centre, self.tensor * mass / self.mass)


def add_inertias(links: Sequence[Link], notes: Notes, *, from_geoms: bool) -> None:
    """Give every body an explicit inertial, and note what had to be assumed.

    With `from_geoms`, the collision shapes decide, whatever a link states.
    """
    links = [link for link in links if link.body.name != "world"]
    inertials = {link: stated for link in links if (stated := _stated(link))}
    for link in links if from_geoms else ():
        if geoms := [geom for geom in link.body.geoms if geom.contype]:
            inertials[link] = _of_geoms(link, geoms, as_hulls=False)
            notes.repair(_FROM_GEOMS, link.name)
    parts = [link.subtree(rigid=True) for link in links if link.moves or link.parent not in links]
    corrected = _correct(parts, inertials)
    assumed = _assume(parts, inertials)
    for link in links:
        inertial = inertials.get(link) or assumed.get(link) or _ball(0, 0)
        write_inertial(link.body, inertial.mass, inertial.centre, inertial.tensor)

    if assumed:
        notes.repair(
            f"The links {_with_masses(assumed)} have no usable mass, so these were assumed from "
            f"their shapes: {sum(i.mass for i in assumed.values()):.3g} kg in all. Torques will "
            "differ from the real robot's until the file has <inertial> for them."
        )
    if corrected:
        notes.repair(
            f"The links {_with_masses(corrected)} have an inertia that no body can have. Mass "
            "and centre of mass were kept, and the tensor was replaced."
        )
    with_mass = inertials | assumed
    if massless := [
        link.name for link in links if link not in with_mass and _is_physical_part(link)
    ]:
        notes.repair(
            f"The fixed links {listed(massless)} have a shape but no mass; 0 kg was assumed."
        )


def _is_physical_part(link: Link) -> bool:
    """False for a mere frame, and for a link that only adds collision shapes."""
    return bool(link.element.children("visual") and link.body.geoms)


def _with_masses(inertials: Mapping[Link, _Inertial]) -> str:
    return ", ".join(f"{link.name!r} ({i.mass:.3g} kg)" for link, i in inertials.items())


def _stated(link: Link) -> _Inertial | None:
    inertial = link.element.child("inertial")
    mass = _number_or_nan(inertial.child("mass"), "value")
    if not mass > _MIN_MOMENT:
        return None
    link_T_centre = origin_of(inertial)
    moments = [_number_or_nan(inertial.child("inertia"), name) for name in _MOMENTS]
    rotation = link_T_centre.rotation
    tensor = rotation @ np.reshape(moments, (3, 3)) @ rotation.T
    return _Inertial(mass, link_T_centre.translation.copy(), np.nan_to_num(tensor))


def _number_or_nan(element: Element, attribute: str) -> float:
    """CAD exporters write NaN for a part without a material."""
    if element.get(attribute, "").strip().lower().lstrip("-") == "nan":
        return math.nan
    return element.number(attribute, 0)


def _correct(
    parts: Sequence[list[Link]], inertials: dict[Link, _Inertial]
) -> dict[Link, _Inertial]:
    """Replace the impossible tensors among `inertials`, and return those."""
    corrected = {}
    for part in parts:
        stated = {link: inertials[link] for link in part if link in inertials}
        has_extent = any(inertial.tensor.any() for inertial in stated.values())
        for link, inertial in stated.items():
            moments, axes = np.linalg.eigh(inertial.tensor)
            if not inertial.tensor.any() and (has_extent or not (part[0].moves or link.body.geoms)):
                continue  # a point mass, which is fine beside a real body
            tolerance = _ROUNDING * moments[2]
            if moments[0] < -tolerance or moments[2] < _MIN_MOMENT:
                shape = _of_shapes(link) or _ball(1, _PLACEHOLDER_RADIUS)
                inertial.tensor = shape.with_mass(inertial.mass).tensor
            elif moments[0] + moments[1] < moments[2] - tolerance:
                # The mass would have a negative spread along one axis. Make that zero.
                spread = np.maximum(moments.sum() / 2 - moments, 0)
                inertial.tensor = axes * (spread.sum() - spread) @ axes.T
            else:
                continue
            corrected[link] = inertial
    return corrected


def _assume(parts: Sequence[list[Link]], stated: Mapping[Link, _Inertial]) -> dict[Link, _Inertial]:
    """Inertials for the parts that need a mass and state none."""
    assumed: dict[Link, _Inertial] = {}
    placeholders = {}
    reach = max((_distance(None, link) for part in parts for link in part), default=0)
    # Gazebo needs a tiny mass on every frame, which says nothing about the real robot.
    with_mass = {
        link for link, i in stated.items() if link.body.geoms or i.mass > _PLACEHOLDER_MASS
    }
    for part in parts:
        head = part[0]
        if with_mass.intersection(part) or (with_mass and not head.moves):
            continue
        shaped = [link for link in part if link.body.geoms]
        carriers = [link for link in shaped if _is_physical_part(link)] or shaped[:1]
        assumed |= {link: shape for link in carriers if (shape := _of_shapes(link))}
        if carriers or not head.moves or any(link in stated for link in part):
            continue
        if any(link in stated or link.body.geoms for link in head.subtree()):
            placeholders[head] = _ball(_PLACEHOLDER_MASS, _PLACEHOLDER_RADIUS)
        else:
            assumed[head] = _rod(head, max(_ROD_RADIUS_PER_REACH * reach, _PLACEHOLDER_RADIUS))
    fraction = _supportable_fraction([part[0] for part in parts], assumed)
    return {link: i.with_mass(fraction * i.mass) for link, i in assumed.items()} | placeholders


def _supportable_fraction(heads: Sequence[Link], assumed: Mapping[Link, _Inertial]) -> float:
    """How much of the assumed mass the joints could hold out at arm's length."""
    fraction = 1.0
    for head in heads:
        carried = [link for link in head.subtree() if link in assumed]
        for joint in head.body.joints:
            load = 0.0
            for link in carried:
                lever = _distance(head, link) + math.hypot(*assumed[link].centre)
                slides = joint.type == mujoco.mjtJoint.mjJNT_SLIDE
                load += _GRAVITY * assumed[link].mass * (1 if slides else lever)
            if load > 0 and joint.actfrcrange[1] > 0:
                fraction = min(fraction, _EFFORT_FOR_OWN_WEIGHT * joint.actfrcrange[1] / load)
    return max(fraction, _MIN_DENSITY_FRACTION)


def _distance(start: Link | None, end: Link) -> float:
    """The length of the path from `start`, or from the root, along the joints to `end`."""
    length = 0.0
    for link in (end, *end.ancestors()):
        if link is start:
            break
        length += math.hypot(*link.body.pos)
    return length


def _of_shapes(link: Link) -> _Inertial | None:
    """The inertial of a link's collision shapes, else of its visuals, if they were solid."""
    geoms = [geom for geom in link.body.geoms if geom.contype] or link.body.geoms
    return _of_geoms(link, geoms, as_hulls=True) if geoms else None


def _of_geoms(link: Link, geoms: Sequence[mujoco.MjsGeom], *, as_hulls: bool) -> _Inertial:
    """A mesh counts as its convex hull, or else as MuJoCo counts it by default."""
    scratch = mujoco.MjSpec()
    body = scratch.worldbody.add_body()
    # The coloured pieces of one mesh share a pose, and enclose a volume only together.
    meshes: dict[tuple, list[Surface]] = {}
    for geom in geoms:
        if geom.type == _MESH:
            meshes.setdefault((*geom.pos, *geom.quat), []).append(link.surfaces[geom.name])
        else:
            body.add_geom(type=geom.type, size=geom.size, pos=geom.pos, quat=geom.quat)
    kinds = mujoco.mjtMeshInertia
    for placement, pieces in meshes.items():
        mesh = add_mesh(scratch, "mesh", merged(pieces))
        mesh.inertia = kinds.mjMESH_INERTIA_CONVEX if as_hulls else kinds.mjMESH_INERTIA_LEGACY
        body.add_geom(type=_MESH, meshname=mesh.name, pos=placement[:3], quat=placement[3:])
    for geom in body.geoms:
        geom.density = _DENSITY
    solid = scratch.compile().body(1)
    rotation = np.empty(9)
    mujoco.mju_quat2Mat(rotation, solid.iquat)
    axes = rotation.reshape(3, 3)
    return _Inertial(float(solid.mass[0]), solid.ipos.copy(), axes * solid.inertia @ axes.T)


def _ball(mass: float, radius: float) -> _Inertial:
    return _Inertial(mass, np.zeros(3), 0.4 * mass * radius**2 * np.eye(3))


def _rod(link: Link, radius: float) -> _Inertial:
    """A rod from a link without a shape to the farthest of its children."""
    end = max(
        (np.array(c.body.pos) for c in link.children), key=np.linalg.norm, default=np.zeros(3)
    )
    mass = _DENSITY * math.pi * radius**2 * (math.hypot(*end) + 4 / 3 * radius)
    along = mass / 12 * (end.dot(end) * np.eye(3) - np.outer(end, end))
    return _Inertial(mass, end / 2, _ball(mass, radius).tensor + along)


def write_inertial(body: mujoco.MjsBody, mass: float, centre: Array, tensor: Array) -> None:
    """Give a body an explicit inertial. `tensor` is about `centre`, in the body's axes."""
    # MuJoCo's own diagonalisation of a full tensor is accurate to only six digits.
    moments, axes = np.linalg.eigh(tensor)
    axes[:, 2] = np.cross(axes[:, 0], axes[:, 1])
    if moments.any():
        moments = np.maximum(moments, max(_MIN_MOMENT, 1e-12 * moments[2]))
        moments[2] = min(moments[2], moments[0] + moments[1])
    body.explicitinertial = True
    body.mass, body.ipos, body.inertia = mass, centre, moments
    mujoco.mju_mat2Quat(body.iquat, axes.ravel())
