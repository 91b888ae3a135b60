"""Lighter meshes, for drivers that draw on the CPU."""

import mujoco
import numpy as np

THINNED_FIELDS = ("mesh_vert", "mesh_face", "mesh_facenormal", "mesh_facetexcoord", "mesh_facenum")
_CELL = 0.003
_FEWEST_CELLS_ACROSS = 25
_FEWEST_FACES = 1000


def thin_meshes(model: mujoco.MjModel) -> None:
    """Merge the vertices that share a 3 mm cell, in a model that is only used for drawing.

    Each corner keeps its own normal and texture coordinate, so the shading stays as it was.
    """
    for mesh in np.flatnonzero(model.mesh_facenum > _FEWEST_FACES):
        vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        cell = min(_CELL, np.ptp(vertices, axis=0).max() / _FEWEST_CELLS_ACROSS)
        cells = ((vertices - vertices.min(axis=0)) / cell).astype(np.int64)
        numbers = np.ravel_multi_index(tuple(cells.T), cells.max(axis=0) + 1)
        _, first, cluster = np.unique(numbers, return_index=True, return_inverse=True)
        sums = np.column_stack([np.bincount(cluster, axis) for axis in vertices.T])
        vertices[first] = sums / np.bincount(cluster)[:, None]
        start, count = model.mesh_faceadr[mesh], model.mesh_facenum[mesh]
        faces = model.mesh_face[start : start + count]
        faces[:] = first[cluster[faces]]
        kept = (faces != np.roll(faces, 1, axis=1)).all(axis=1)
        for table in (model.mesh_face, model.mesh_facenormal, model.mesh_facetexcoord):
            table[start : start + kept.sum()] = table[start : start + count][kept]
        model.mesh_facenum[mesh] = kept.sum()
