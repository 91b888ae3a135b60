"""The mass distribution of a mesh of uniform density."""

from collections.abc import Sequence

import numpy as np
import pinocchio as pin

from mjkin.scene.files.solids.parts import Part, area_vectors


def unit_density_inertia(parts: Sequence[Part], wall_thickness: float) -> pin.Inertia:
    """The inertia at 1 kg/m³. An open part counts as a thin wall along its triangles.

    A closed part is the signed sum of the tetrahedra between its faces and one point. For a simplex
    of mass m whose n corners pᵢ add up to s:

        ∫ x dm = m s / n        ∫ x xᵀ dm = m (Σ pᵢ pᵢᵀ + s sᵀ) / (n (n + 1))
    """
    origin = parts[0].surface.vertices.mean(axis=0)  # near the mesh, to keep rounding errors small
    mass, first_moment, second_moment = 0.0, np.zeros(3), np.zeros((3, 3))
    for part in parts:
        corners = part.surface.vertices[part.surface.faces] - origin
        if part.is_closed:
            n, masses = 4, np.linalg.det(corners) / 6
        else:
            n, masses = 3, np.linalg.norm(area_vectors(part.surface), axis=1) * wall_thickness
        sums = corners.sum(axis=1)
        points = np.concatenate([corners, sums[:, None]], axis=1)
        mass += masses.sum()
        first_moment += masses @ sums / n
        second_moment += np.einsum("f,fki,fkj->ij", masses, points, points) / (n * (n + 1))
    centre = first_moment / mass
    spread = second_moment - mass * np.outer(centre, centre)
    return pin.Inertia(mass, origin + centre, np.trace(spread) * np.eye(3) - spread)
