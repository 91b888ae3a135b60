"""Cuts a mesh into convex pieces with CoACD (Wei et al., 2022), and caches them on disk."""

import hashlib
import logging
import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mjkin.errors import SceneError
from mjkin.paths import atomic_write, cache_folder
from mjkin.scene.files.meshes.surfaces import Surface, merged
from mjkin.scene.files.solids.concavity import (
    convex_hull,
    covers,
    depth_inside_hull,
    farthest_distance,
    gap_below_hull,
)
from mjkin.scene.files.solids.parts import Part, area_vectors, boundary_edges
from mjkin.spatial import Array

_log = logging.getLogger("mjkin")

_TOLERANCE = 0.0015  # m; how far a piece may stand out from the shape
_RELATIVE_TOLERANCE = (0.0075, 0.025)  # bounds on that, as fractions of the size
_WALL_THICKNESS = 0.004  # given to an open surface, as a fraction of its size
_MAX_SEPARATE_RUNS = 8
_MAX_PARTS = 256
_FACE_BUDGETS = (2500, 6000, 15_000, 40_000)
# A shorter search than CoACD's default gives about as many pieces in a fraction of the time.
_OPTIONS: dict[str, Any] = {
    "seed": 0,
    "resolution": 1000,
    "mcts_nodes": 10,
    "mcts_iterations": 30,
    "mcts_max_depth": 2,
}


def convex_pieces(parts: Sequence[Part], label: str) -> list[Surface]:
    """Hulls that together have the shape of the parts. A part that is convex stays whole."""
    parts = [part for part in parts if not part.is_cavity]
    if len(parts) > _MAX_PARTS:
        parts = [Part(merged([part.surface for part in parts]), is_closed=True)]
    tolerance = _tolerance(merged([part.surface for part in parts]).size)
    pieces: list[Surface] = []
    concave: list[Surface] = []
    for part in parts:
        if max(gap_below_hull(part.surface), depth_inside_hull(part.surface)) <= tolerance:
            pieces.append(part.surface)
        else:
            concave.append(part.surface if part.is_closed else _thickened(part.surface))
    for surface in [merged(concave)] if len(concave) > _MAX_SEPARATE_RUNS else concave:
        pieces += _decomposed(surface, tolerance, label)
    return [hull for piece in pieces if (hull := convex_hull(piece))]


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


def _decomposed(surface: Surface, tolerance: float, label: str) -> list[Surface]:
    corner, size = surface.vertices.min(axis=0), surface.size
    unit = Surface(np.round((surface.vertices - corner) / size, 7), surface.faces.astype(np.int32))
    tolerance = round(min(tolerance / size, 0.1), 4)
    settings = repr((tolerance, _OPTIONS, _FACE_BUDGETS)).encode()
    digest = hashlib.sha256(settings + unit.vertices.tobytes() + unit.faces.tobytes()).hexdigest()
    cached = cache_folder() / "convex" / f"{digest[:32]}.npz"
    clouds = _read_pieces(cached)
    if not clouds:
        _log.warning(
            "Cutting %s into convex pieces. It is done once, and may take a minute.", label
        )
        clouds = _run_coacd(_simplified(unit, tolerance / 2), tolerance, label)
        _write_pieces(cached, clouds)
    any_face = np.zeros((1, 3), dtype=int)  # only the hull of the vertices is used
    return [Surface(corner + size * cloud, any_face) for cloud in clouds]


def _simplified(surface: Surface, tolerance: float) -> Surface:
    """As few faces as keep it within `tolerance`: CoACD's time is proportional to their number."""
    from fast_simplification import simplify

    for budget in _FACE_BUDGETS:
        if len(surface.faces) <= budget:
            break
        coarse = Surface(*simplify(surface.vertices, surface.faces, target_count=budget))
        if farthest_distance(surface, coarse) <= tolerance:
            return coarse
    return surface


def _read_pieces(file: Path) -> list[Array]:
    """Empty if the file is missing or damaged."""
    try:
        with np.load(file) as arrays:
            return [arrays[name] for name in arrays]
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return []


def _write_pieces(file: Path, clouds: list[Array]) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(file, SceneError) as staged:
            np.savez(staged, *clouds)
    except (OSError, SceneError) as error:
        _log.warning("The convex pieces cannot be cached, and will be computed again. %s", error)


def _run_coacd(surface: Surface, tolerance: float, label: str) -> list[Array]:
    # CoACD measures its threshold on the mesh scaled to a size of 2.
    arguments: dict[str, Any] = {
        "vertices": surface.vertices,
        "faces": surface.faces,
        "threshold": 2 * tolerance,
    }
    worker = Path(__file__).with_name("coacd_worker.py")
    with tempfile.TemporaryDirectory(prefix="mjkin-") as folder:
        source, target = Path(folder, "mesh.npz"), Path(folder, "pieces.npz")
        # Preprocessing remeshes from voxels. That copes with any mesh, but is slow and coarse.
        for preprocess in ("off", "on"):
            np.savez(source, **arguments, **_OPTIONS, preprocess_mode=preprocess)
            finished = subprocess.run(
                [sys.executable, "-P", worker, source, target],
                # One thread, so that the result depends neither on scheduling nor on the cores.
                env=os.environ | {"OMP_NUM_THREADS": "1"},
                cwd=folder,
                capture_output=True,
                text=True,
                check=False,
            )
            if (clouds := _read_pieces(target)) and covers(clouds, surface, tolerance):
                return clouds
    said = (finished.stderr or finished.stdout).strip().rpartition("\n")[2]
    cause = said or "its pieces miss parts of the shape"
    raise SceneError(
        f"CoACD could not cut {label} into convex pieces ({cause}). Repair the "
        'mesh, or give collision="hull" to use its convex hull.'
    )
