"""How far a mesh is from its convex hull, estimated from seeded samples."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from mjkin.scene.files.meshes.surfaces import Indices, Surface, compacted
from mjkin.scene.files.solids.parts import Part, area_vectors
from mjkin.spatial import Array

_PROBES = 1000
_SURFACE_SAMPLES = 20_000
_NEIGHBOURS = 12
_EXACT_PROBES = 100


def convex_hull(surface: Surface) -> Surface | None:
    """The hull, with outward normals; a thin slab if the surface is flat, None if it is a line."""
    thick = surface.with_thickness()
    if thick is None:
        return None
    hull = ConvexHull(thick.vertices, qhull_options="QJ")
    triangles = Surface(thick.vertices, hull.simplices)
    inwards = (area_vectors(triangles) * hull.equations[:, :3]).sum(axis=1) < 0
    faces = np.where(inwards[:, None], hull.simplices[:, ::-1], hull.simplices)
    return Surface(*compacted(thick.vertices, faces))


def gap_below_hull(surface: Surface) -> float:
    """The largest distance from a point on the hull to the surface, such as a cup's radius."""
    hull = convex_hull(surface)
    if hull is None or np.allclose(_area_and_volume(surface), _area_and_volume(hull), 1e-4, 0):
        return 0.0
    return farthest_distance(hull, surface)


def farthest_distance(start: Surface, surface: Surface) -> float:
    """The largest distance from a point on `start` to `surface`."""
    probes, _ = _samples(start, _PROBES)
    triangles = surface.vertices[surface.faces]
    # The faces of the nearest samples give an upper bound for each probe.
    samples, sampled_faces = _samples(surface, _SURFACE_SAMPLES)
    to_samples, nearest = KDTree(samples).query(probes, k=_NEIGHBOURS)
    to_faces = _distances(
        np.repeat(probes, _NEIGHBOURS, axis=0), triangles[sampled_faces[nearest.ravel()]]
    )
    bounds = np.fmin(to_faces.reshape(nearest.shape), to_samples).min(axis=1)
    # Samples miss slender faces, so the largest bounds are checked against all faces in reach.
    lows, highs = triangles.min(axis=1), triangles.max(axis=1)
    for probe in np.argsort(-bounds)[:_EXACT_PROBES]:
        point, bound = probes[probe], bounds[probe]
        if bound < bounds.max():
            break
        near = triangles[((lows <= point + bound) & (highs >= point - bound)).all(axis=1)]
        bounds[probe] = np.fmin.reduce(
            _distances(np.tile(point, (len(near), 1)), near), initial=bound
        )
    return float(bounds.max())


def covers(pieces: Sequence[Array], surface: Surface, tolerance: float) -> bool:
    """Whether every point of `surface` is within `tolerance` of the hull of one of the pieces."""
    outside, _ = _samples(surface, _PROBES)
    for points in (piece for piece in pieces if len(piece) > 3):
        planes = ConvexHull(points, qhull_options="QJ").equations
        outside = outside[(outside @ planes[:, :3].T + planes[:, 3]).max(axis=1) > tolerance]
    return not len(outside)


def depth_inside_hull(surface: Surface) -> float:
    """How deep a face lies within the hull at most. This finds narrow holes, which probes miss."""
    thick = surface.with_thickness()
    if thick is None:
        return 0.0
    planes = ConvexHull(thick.vertices, qhull_options="QJ").equations
    faces = np.random.default_rng(0).permutation(surface.faces)[:_PROBES]
    centres = surface.vertices[faces].mean(axis=1)
    return max(-float((planes[:, :3] @ centre + planes[:, 3]).max()) for centre in centres)


def _distances(points: Array, triangles: Array) -> Array:
    """From each point to its triangle; NaN for one without area."""
    from trimesh.triangles import closest_point

    with np.errstate(all="ignore"):
        return np.linalg.norm(closest_point(triangles, points) - points, axis=1)


def _area_and_volume(surface: Surface) -> tuple[float, float]:
    area = np.linalg.norm(area_vectors(surface), axis=1).sum()
    return float(area), abs(Part(surface, is_closed=True).volume)


def _samples(surface: Surface, count: int) -> tuple[Array, Indices]:
    """Points that are uniform over the area, and the face of each."""
    random = np.random.default_rng(0)
    areas = np.linalg.norm(area_vectors(surface), axis=1)
    faces = random.choice(len(areas), count, p=areas / areas.sum())
    weights = random.dirichlet(np.ones(3), count)
    return np.einsum("nk,nki->ni", weights, surface.vertices[surface.faces[faces]]), faces
