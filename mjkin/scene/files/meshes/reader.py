"""Reads mesh files, those that MuJoCo refuses among them, into coloured surfaces."""

import functools
import io
import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mjkin.errors import SceneError
from mjkin.scene.files.documents import decoded, read_bytes
from mjkin.scene.files.meshes.surfaces import Surface, compacted

MOST_MESH_BYTES = 256 * 2**20

_STL_HEADER_BYTES = 84
_STL_FACE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("colour", "<u2")])
_MOST_STL_FACES_IN_MUJOCO = 200_000
_STL_VERTEX = re.compile(r"^\s*vertex\s+(\S+)\s+(\S+)\s+(\S+)", re.IGNORECASE | re.MULTILINE)
_TRIMESH_FORMATS = (".obj", ".ply", ".off", ".glb", ".gltf")
_Z_UP_FROM_Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])


def is_plain_stl(file: Path) -> bool:
    """Whether MuJoCo reads this STL file itself, and so keeps it in its own cache."""
    try:
        with file.open("rb") as stream:
            count = int.from_bytes(stream.read(_STL_HEADER_BYTES)[80:], "little")
    except OSError:
        return False
    return (
        file.suffix.lower() == ".stl"
        and 0 < count <= _MOST_STL_FACES_IN_MUJOCO
        and file.stat().st_size == _STL_HEADER_BYTES + count * _STL_FACE.itemsize
    )


def read_mesh(file: Path) -> tuple[Surface, ...]:
    """The surfaces in a mesh file; none if it is empty. They are shared: do not change them."""
    status = file.stat()
    return _read_mesh(file, status.st_mtime_ns, status.st_size)


@functools.lru_cache(maxsize=256)
def _read_mesh(file: Path, *_version: int) -> tuple[Surface, ...]:
    kind = file.suffix.lower()
    if kind not in (".stl", ".dae", *_TRIMESH_FORMATS):
        raise SceneError(f"{file} is in a format that is not read. Export it as STL, OBJ or DAE.")
    content = read_bytes(file, MOST_MESH_BYTES)
    try:
        with warnings.catch_warnings(action="ignore"):
            if kind == ".stl":
                surfaces = [_stl(content)]
            elif kind == ".dae":
                from mjkin.scene.files.meshes.dae import read_dae

                surfaces = read_dae(content, file.parent)
            else:
                surfaces = _with_trimesh(content, file)
        if not all(np.isfinite(surface.vertices).all() for surface in surfaces):
            raise ValueError("a vertex is not finite")
    except Exception as error:  # the mesh libraries raise all sorts on a damaged file
        raise SceneError(f"{file} is damaged ({error}). Export it again.") from error
    return tuple(surface for surface in surfaces if len(surface.faces))


def _stl(content: bytes) -> Surface:
    """Read here because it is short, and importing trimesh takes longer than loading a robot."""
    count = int.from_bytes(content[80:_STL_HEADER_BYTES], "little")
    # Binary files often start with "solid" too, so it is the length that tells them apart.
    if count and len(content) >= _STL_HEADER_BYTES + count * _STL_FACE.itemsize:
        corners = np.frombuffer(content, _STL_FACE, count, _STL_HEADER_BYTES)["corners"]
    elif len(content) in (80, _STL_HEADER_BYTES) and not count:
        corners = np.empty((0, 3))  # what CAD exporters write for a link without a shape
    elif "endsolid" in (text := decoded(content))[-1000:].lower():
        corners = np.array(_STL_VERTEX.findall(text.replace(",", ".")), dtype=np.float32)
    else:
        raise ValueError("it is cut short, or is not STL")
    points = np.ascontiguousarray(corners, dtype=np.float32).reshape(-1, 3)
    _, first, faces = np.unique(points.view("V12"), return_index=True, return_inverse=True)
    return Surface(points[first].astype(float), faces.reshape(-1, 3))


def _with_trimesh(content: bytes, file: Path) -> list[Surface]:
    import trimesh

    kind = file.suffix.lower()[1:]
    options: dict[str, Any] = {"split_objects": True} if kind == "obj" else {}
    scene = trimesh.load_scene(
        io.BytesIO(content),
        file_type=kind,
        resolver=trimesh.resolvers.FilePathResolver(str(file.parent)),
        **options,
    )
    if kind in ("glb", "gltf") and not scene.is_empty:
        scene.apply_transform(_Z_UP_FROM_Y_UP)
    return [
        replace(Surface(*compacted(mesh.vertices, mesh.faces)), rgba=_colour(mesh.visual))
        for mesh in scene.dump()
        if isinstance(mesh, trimesh.Trimesh)
    ]


def _colour(visual: Any) -> tuple[float, ...] | None:
    if visual.kind in ("face", "vertex"):
        return tuple(visual.main_color / 255)
    material = getattr(visual, "material", None)
    image = getattr(material, "image", None) or getattr(material, "baseColorTexture", None)
    if image is None:
        return None if material is None else tuple(material.main_color / 255)
    if image.size == (2, 2):  # trimesh's stand-in where a file has coordinates but no material
        return None
    return (*np.asarray(image.convert("RGB")).mean(axis=(0, 1)) / 255, 1.0)
