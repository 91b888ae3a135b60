"""The mesh geoms of an object's URDF or MJCF, which MuJoCo collides as their convex hulls."""

import mujoco
import numpy as np

from mjkin.scene.files.meshes.library import HIDDEN_GROUP, add_mesh, unused_name
from mjkin.scene.files.meshes.surfaces import Surface
from mjkin.scene.files.notes import Notes
from mjkin.scene.files.solids.concavity import gap_below_hull
from mjkin.scene.files.solids.decomposition import convex_pieces
from mjkin.scene.files.solids.parts import connected_parts
from mjkin.scene.files.visuals import geoms_named_elsewhere
from mjkin.spatial import pose_from_mujoco

HULL_WARNING = (
    "The meshes {} are concave, but collide as their convex hulls, which close every hollow. "
    'Give the SceneObject collision="convex" to have them collide as they look.'
)
_NAMED_ELSEWHERE = (
    "The concave geoms {} keep their hulls, because a contact pair or sensor names them."
)
_CLEAR_GAP = 0.05  # as a fraction of the mesh's size
_MIN_CLEAR_GAP = 0.002  # m
_COPIED = (
    "pos", "quat", "contype", "conaffinity", "condim", "priority", "friction", "solref",
    "solimp", "margin", "gap", "surfacevel", "adhesion", "rgba",
)  # fmt: skip


def is_clearly_concave(surface: Surface) -> bool:
    """Whether its hull would visibly keep other things away from it."""
    return gap_below_hull(surface) > max(_CLEAR_GAP * surface.size, _MIN_CLEAR_GAP)


def warn_of_hulls(spec: mujoco.MjSpec, model: mujoco.MjModel, notes: Notes) -> None:
    """Note each clearly concave mesh that collides. `model` is compiled from `spec`."""
    for name in _colliding_geoms_by_mesh(spec):
        if is_clearly_concave(_surface_of(model, name)):
            notes.repair(HULL_WARNING, name)


def replace_hulls(spec: mujoco.MjSpec, model: mujoco.MjModel, notes: Notes) -> None:
    """Let convex pieces collide in place of each concave mesh, which keeps its look and mass."""
    named_elsewhere = geoms_named_elsewhere(spec)
    for name, geoms in _colliding_geoms_by_mesh(spec).items():
        pieces = convex_pieces(
            connected_parts([_surface_of(model, name)]), f"the mesh {name!r}", notes
        )
        if len(pieces) < 2:
            continue
        meshes = [add_mesh(spec, f"{name}:piece", piece).name for piece in pieces]
        for geom in geoms:
            if geom.name in named_elsewhere:
                notes.repair(_NAMED_ELSEWHERE, geom.name)
                continue
            for mesh in meshes:
                _add_piece(spec, geom, mesh)
            geom.contype = geom.conaffinity = 0


def _colliding_geoms_by_mesh(spec: mujoco.MjSpec) -> dict[str, list[mujoco.MjsGeom]]:
    geoms: dict[str, list[mujoco.MjsGeom]] = {}
    for geom in spec.geoms:
        if geom.type == mujoco.mjtGeom.mjGEOM_MESH and (geom.contype or geom.conaffinity):
            geoms.setdefault(geom.meshname, []).append(geom)
    return geoms


def _surface_of(model: mujoco.MjModel, name: str) -> Surface:
    """A compiled mesh, moved back from its principal axes into the frame that geoms refer to."""
    mesh = model.mesh(name)
    vertices = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]].astype(float)
    faces = model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]]
    geom_T_mesh = pose_from_mujoco(model.mesh_pos[mesh.id], model.mesh_quat[mesh.id])
    return Surface(vertices @ geom_T_mesh.rotation.T + geom_T_mesh.translation, faces)


def _add_piece(spec: mujoco.MjSpec, whole: mujoco.MjsGeom, mesh: str) -> None:
    piece = whole.parent.add_geom(
        name=unused_name(spec.geom, f"{whole.name}:piece"),
        type=mujoco.mjtGeom.mjGEOM_MESH,
        meshname=mesh,
        group=HIDDEN_GROUP,
        mass=0,
    )
    piece.fromto[0] = np.nan  # a default class may set it
    for name in _COPIED:
        setattr(piece, name, getattr(whole, name))
    orientation = mujoco.MjSpec.resolve_orientation
    if whole.alt.type != mujoco.mjtOrientation.mjORIENTATION_QUAT:
        piece.quat = orientation(whole.compiler.degree, whole.compiler.eulerseq, whole.alt)
    piece.alt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
    if whole.frame is not None:
        piece.set_frame(whole.frame)
