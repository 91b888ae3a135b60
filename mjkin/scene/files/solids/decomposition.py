"""Turns the parts of a mesh into convex pieces that collide as the mesh looks."""

from collections.abc import Sequence

import numpy as np

from mjkin.scene.files.meshes.surfaces import Surface, merged
from mjkin.scene.files.notes import Notes
from mjkin.scene.files.solids.coacd_runner import REMESHED_TOLERANCE, cut
from mjkin.scene.files.solids.concavity import convex_hull, depth_inside_hull, gap_below_hull
from mjkin.scene.files.solids.parts import Part, area_vectors, boundary_edges

_TOLERANCE = 0.0015  # m; how far a piece may stand out from the shape
_RELATIVE_TOLERANCE = (0.0075, 0.025)  # bounds on that, as fractions of the size
_WALL_THICKNESS = 0.004  # given to an open surface, as a fraction of its size
_MAX_OPEN_PARTS = 8
_MAX_PARTS = 256
_ANY_FACE = np.zeros((1, 3), dtype=int)  # for a surface of which only the hull is used


def convex_pieces(parts: Sequence[Part], label: str, notes: Notes) -> list[Surface]:
    """Hulls that together have the shape of the parts. A part that is convex stays whole."""
    parts = [part for part in parts if not part.is_cavity]
    whole = merged([part.surface for part in parts])
    tolerance = _tolerance(whole.size)
    pieces: list[Surface] = []
    concave: list[Part] = []
    for part in parts:
        if len(parts) <= _MAX_PARTS and _is_convex(part.surface, tolerance):
            pieces.append(part.surface)
        else:
            concave.append(part)
    # Many open patches enclose a volume only together.
    if len(parts) > _MAX_PARTS or sum(not part.is_closed for part in concave) > _MAX_OPEN_PARTS:
        patchwork = merged([part.surface for part in concave])
        results = [cut(patchwork, tolerance, label, is_solid=False)]
    else:
        solids = [part.surface if part.is_closed else _thickened(part.surface) for part in concave]
        results = [cut(solid, tolerance, label, is_solid=True) for solid in solids]
    if any(result.remeshed for result in results):
        notes.repair(
            f"The triangles of {label} form no clean solid, so its pieces may be off by "
            f"{1000 * REMESHED_TOLERANCE * whole.size:.0f} mm. A watertight mesh gives finer ones."
        )
    pieces += [Surface(vertices, _ANY_FACE) for result in results for vertices in result.vertices]
    return [hull for piece in pieces if (hull := convex_hull(piece))]


def _is_convex(surface: Surface, tolerance: float) -> bool:
    return gap_below_hull(surface) <= tolerance and depth_inside_hull(surface) <= tolerance


def _tolerance(size: float) -> float:
    return float(np.clip(_TOLERANCE / size, *_RELATIVE_TOLERANCE)) * size


def _thickened(surface: Surface) -> Surface:
    """A closed, thin wall around an open surface. CoACD's own, from voxels, is much thicker."""
    normals = np.zeros_like(surface.vertices)
    np.add.at(normals, surface.faces, area_vectors(surface)[:, None])
    lengths = np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-300)
    shift = normals / lengths * _WALL_THICKNESS * surface.size / 2
    count, (start, end) = len(normals), boundary_edges(surface.faces).T
    rim = np.column_stack([end, start, start + count, end, start + count, end + count])
    return Surface(
        np.vstack([surface.vertices + shift, surface.vertices - shift]),
        np.vstack([surface.faces, surface.faces[:, ::-1] + count, rim.reshape(-1, 3)]),
    )
