"""The content of a mesh file: surfaces of one colour each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mjkin.scene.files.notes import Notes
from mjkin.spatial import Array

Indices = NDArray[np.integer]

SUSPICIOUS_SIZE = 20.0  # m; a larger mesh is probably in millimetres

_FLAT = 1e-5  # a mesh is flat if it is thinner than this fraction of its width
_SLAB_THICKNESS = 1e-3  # what a flat mesh gets, as a fraction of its width
_MIN_WIDTH = 1e-7  # m; MuJoCo refuses a mesh with less area than this gives


@dataclass(frozen=True)
class Surface:
    """Triangles of one colour. Normals and texture coordinates have indices of their own."""

    vertices: Array
    faces: Indices
    normals: tuple[Array, Indices] | None = None
    uv: tuple[Array, Indices] | None = None
    rgba: tuple[float, ...] | None = None
    image: Path | None = None

    @property
    def size(self) -> float:
        """The longest side of its bounding box."""
        return float(np.ptp(self.vertices, axis=0).max())

    def scaled(self, scale: Array) -> "Surface":
        """The surface stretched along each axis. If mirrored, its faces still point outwards."""
        corners = slice(None, None, -1 if scale.prod() < 0 else 1)
        return replace(
            self,
            vertices=self.vertices * scale,
            faces=self.faces[:, corners],
            normals=self.normals and (self.normals[0] / scale, self.normals[1][:, corners]),
            uv=self.uv and (self.uv[0], self.uv[1][:, corners]),
        )

    def with_thickness(self) -> "Surface | None":
        """Itself; a thin slab if it is flat, which MuJoCo refuses; None if it has no area."""
        if not len(self.faces):
            return None
        centred = self.vertices - self.vertices.mean(axis=0)
        axes = np.linalg.eigh(centred.T @ centred).eigenvectors
        thinnest, middle, widest = np.ptp(centred @ axes, axis=0)
        if middle <= max(_FLAT * widest, _MIN_WIDTH):
            return None
        if thinnest > _FLAT * widest:
            return self
        shift = axes[:, 0] * widest * _SLAB_THICKNESS / 2
        return replace(
            self,
            vertices=np.vstack([self.vertices + shift, self.vertices - shift]),
            faces=np.vstack([self.faces, self.faces[:, ::-1] + len(self.vertices)]),
            normals=None,
            uv=self.uv and (self.uv[0], np.vstack([self.uv[1], self.uv[1][:, ::-1]])),
        )

    def as_msh(self) -> bytes:
        """Its bare triangles in MuJoCo's binary format, which has no limit on the face count."""
        header = np.array([len(self.vertices), 0, 0, len(self.faces)], "<i4")
        with np.errstate(over="ignore"):
            parts = header, self.vertices.astype("<f4"), self.faces.astype("<i4")
        return b"".join(part.tobytes() for part in parts)


@dataclass(frozen=True)
class MeshFile:
    """The surfaces of a file, and descriptions of what else it holds.

    Attributes:
        unused: What has no bearing on the shape: lines, and faulty materials or normals.
        lost: What is part of the shape, but could not be read.
    """

    path: Path
    surfaces: tuple[Surface, ...]
    unused: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()

    def report_skipped(self, notes: Notes) -> None:
        """Put all that is not among the surfaces into `notes`."""
        for what in self.unused:
            notes.unused(f"{what} of {self.path.name}")
        if self.lost:
            notes.repair(f"{self.path.name} was read without {', '.join(self.lost)}.")


def compacted(values: NDArray, indices: NDArray) -> tuple[Array, Indices]:
    """Only the rows of `values` that are used, and the indices into those."""
    used, renumbered = np.unique(indices, return_inverse=True)
    return np.asarray(values[used], dtype=float), renumbered.reshape(-1, 3)


def welded(corners: NDArray) -> tuple[Array, Indices]:
    """The distinct points among the corners of triangles, three in a row, and the faces."""
    order = np.lexsort(corners.T)
    ordered = corners[order]
    is_new = np.ones(len(corners), dtype=bool)
    is_new[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    faces = np.empty(len(corners), dtype=np.intp)
    faces[order] = np.cumsum(is_new) - 1
    return ordered[is_new].astype(float), faces.reshape(-1, 3)


def merged(surfaces: Sequence[Surface]) -> Surface:
    """The bare triangles of several surfaces as one."""
    starts = np.cumsum([0] + [len(surface.vertices) for surface in surfaces[:-1]])
    return Surface(
        np.vstack([surface.vertices for surface in surfaces]),
        np.vstack([surface.faces + start for surface, start in zip(surfaces, starts, strict=True)]),
    )
