"""A mesh file as one rigid body."""

from pathlib import Path

import mujoco

from mjkin.errors import SceneError
from mjkin.scene.files.meshes.library import (
    HIDDEN_GROUP,
    VISUAL_GROUP,
    add_mesh,
    geom_look,
    unused_name,
)
from mjkin.scene.files.meshes.reader import read_mesh
from mjkin.scene.files.meshes.surfaces import SUSPICIOUS_SIZE, merged
from mjkin.scene.files.notes import Notes
from mjkin.scene.files.solids.concavity import convex_hull
from mjkin.scene.files.solids.decomposition import convex_pieces
from mjkin.scene.files.solids.hulls import HULL_WARNING, is_clearly_concave
from mjkin.scene.files.solids.inertia import unit_density_inertia
from mjkin.scene.files.solids.parts import connected_parts
from mjkin.scene.files.urdf.inertias import write_inertial
from mjkin.spatial import Array

_DENSITY = 1000.0
_WALL_THICKNESS = 0.01  # of an open surface, as a fraction of the mesh's size
_MESH = mujoco.mjtGeom.mjGEOM_MESH


def mesh_object(
    file: Path,
    name: str,
    notes: Notes,
    *,
    scale: Array,
    mass: float | None,
    rgba: tuple[float, ...],
    is_free: bool,
    in_pieces: bool,
) -> mujoco.MjSpec:
    """A spec with one body, `name`, in the mesh's own frame. Its own colours win over `rgba`."""
    mesh = read_mesh(file)
    mesh.report_skipped(notes)
    surfaces = [surface.scaled(scale) for surface in mesh.surfaces]
    hull = convex_hull(merged(surfaces)) if surfaces else None
    if hull is None:
        raise SceneError(f"{file} holds no triangles with an area. Export it again.")
    if hull.size > SUSPICIOUS_SIZE:
        notes.repair(f"It is {hull.size:.0f} m across. If it is in mm, give scale=0.001.")
    parts = connected_parts(surfaces)

    spec = mujoco.MjSpec()
    body = spec.worldbody.add_body(name=name)
    if is_free:
        body.add_freejoint(name=f"{name}:free")
    inertia = unit_density_inertia(parts, _WALL_THICKNESS * hull.size)
    if is_free and not all(part.is_closed for part in parts):
        notes.repair("Its surface is open, so its mass is spread over that as over a thin wall.")
    if mass is None:
        mass = _DENSITY * inertia.mass
        if is_free:
            notes.repair(
                f"It has no mass, so {mass:.3g} kg was assumed, at 1000 kg/m³. Give mass=."
            )
    write_inertial(body, mass, inertia.lever, inertia.inertia * mass / inertia.mass)

    for surface in filter(None, (each.with_thickness() for each in surfaces)):
        body.add_geom(
            name=unused_name(spec.geom, f"{name}:visual"),
            type=_MESH,
            meshname=add_mesh(spec, f"{name}:visual", surface).name,
            contype=0,
            conaffinity=0,
            group=VISUAL_GROUP,
            **geom_look(spec, surface, rgba, prefix=f"{name}:"),
        )
    pieces = convex_pieces(parts, file.name, notes) if in_pieces else [hull]
    for piece in pieces:
        piece_name = unused_name(spec.geom, name if len(pieces) == 1 else f"{name}:piece")
        meshname = add_mesh(spec, piece_name, piece).name
        body.add_geom(name=piece_name, type=_MESH, meshname=meshname, group=HIDDEN_GROUP, rgba=rgba)
    if not in_pieces and is_clearly_concave(merged(surfaces)):
        notes.repair(HULL_WARNING, file.name)
    return spec
