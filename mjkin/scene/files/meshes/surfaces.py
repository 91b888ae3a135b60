"""A piece of a mesh, and what MuJoCo needs of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mjkin.spatial import Array

Indices = NDArray[np.integer]

_FLAT = 1e-5  # of the largest extent
_THICKNESS = 1e-3  # likewise


@dataclass(frozen=True)
class Surface:
    """Triangles of one colour. Normals and texture coordinates have indices of their own."""

    vertices: Array
    faces: Indices
    normals: tuple[Array, Indices] | None = None
    uv: tuple[Array, Indices] | None = None
    rgba: tuple[float, ...] | None = None
    image: Path | None = None

    def scaled(self, scale: Array) -> "Surface":
        """The surface stretched along each axis. A mirror image keeps its outside out."""
        corners = slice(None, None, -1 if scale.prod() < 0 else 1)
        return replace(
            self,
            vertices=self.vertices * scale,
            faces=self.faces[:, corners],
            normals=self.normals and (self.normals[0] / scale, self.normals[1][:, corners]),
            uv=self.uv and (self.uv[0], self.uv[1][:, corners]),
        )

    def solid(self) -> "Surface | None":
        """Itself; a thin slab if it is flat, which MuJoCo refuses; None if it has no area."""
        if not len(self.faces):
            return None
        centred = self.vertices - self.vertices.mean(axis=0)
        axes = np.linalg.eigh(centred.T @ centred).eigenvectors
        thinnest, middle, widest = np.ptp(centred @ axes, axis=0)
        if middle <= _FLAT * widest:
            return None
        if thinnest > _FLAT * widest:
            return self
        shift = axes[:, 0] * widest * _THICKNESS / 2
        return replace(
            self,
            vertices=np.vstack([self.vertices + shift, self.vertices - shift]),
            faces=np.vstack([self.faces, self.faces[:, ::-1] + len(self.vertices)]),
            normals=None,
            uv=self.uv and (self.uv[0], np.vstack([self.uv[1], self.uv[1][:, ::-1]])),
        )


def compacted(values: NDArray, indices: NDArray) -> tuple[Array, Indices]:
    """Only the rows of `values` that are used, and the indices into those."""
    used, renumbered = np.unique(indices, return_inverse=True)
    return np.asarray(values[used], dtype=float), renumbered.reshape(-1, 3)


def merged(surfaces: Sequence[Surface]) -> Surface:
    """The bare triangles of several surfaces as one."""
    starts = np.cumsum([0] + [len(surface.vertices) for surface in surfaces[:-1]])
    return Surface(
        np.vstack([surface.vertices for surface in surfaces]),
        np.vstack([surface.faces + start for surface, start in zip(surfaces, starts, strict=True)]),
    )
