"""Reads mesh files into coloured surfaces, including the formats that MuJoCo does not read."""

import functools
import io
import os
import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mjkin.errors import SceneError
from mjkin.scene.files.meshes.surfaces import MeshFile, Surface, compacted, welded
from mjkin.scene.files.xml.documents import decoded, read_bytes

MAX_MESH_BYTES = 256 * 2**20

_STL_HEADER_BYTES = 84
_STL_FACE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("colour", "<u2")])
_MAX_STL_FACES_IN_MUJOCO = 200_000
_STL_VERTEX = re.compile(r"^\s*vertex\s+(\S+)\s+(\S+)\s+(\S+)", re.IGNORECASE | re.MULTILINE)
_TRIMESH_FORMATS = (".obj", ".ply", ".off", ".glb", ".gltf")
MESH_SUFFIXES = (".stl", ".dae", *_TRIMESH_FORMATS)
_Z_UP_FROM_Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])


def is_mesh_file(path: object) -> bool:
    """Whether `path` is a file name with the extension of a mesh format that is read."""
    return isinstance(path, str | os.PathLike) and Path(path).suffix.lower() in MESH_SUFFIXES


def is_plain_stl(file: Path) -> bool:
    """Whether MuJoCo can read this file as it is: a binary STL within its limit on faces."""
    try:
        with file.open("rb") as stream:
            count = int.from_bytes(stream.read(_STL_HEADER_BYTES)[80:], "little")
    except OSError:
        return False
    return (
        file.suffix.lower() == ".stl"
        and 0 < count <= _MAX_STL_FACES_IN_MUJOCO
        and file.stat().st_size == _STL_HEADER_BYTES + count * _STL_FACE.itemsize
    )


def read_mesh(file: Path) -> MeshFile:
    """The content of a mesh file. It is cached and shared: do not change its arrays."""
    status = file.stat()
    return _read_mesh(file, status.st_mtime_ns, status.st_ctime_ns, status.st_size)


@functools.lru_cache(maxsize=256)
def _read_mesh(file: Path, *_version: int) -> MeshFile:
    kind = file.suffix.lower()
    if kind not in MESH_SUFFIXES:
        raise SceneError(f"{file} is in a format that is not read. Export it as STL, OBJ or DAE.")
    content = read_bytes(file, MAX_MESH_BYTES)
    try:
        with warnings.catch_warnings(action="ignore"):
            if kind == ".stl":
                mesh = MeshFile(file, (_stl(content),))
            elif kind == ".dae":
                from mjkin.scene.files.meshes.dae import read_dae

                mesh = read_dae(content, file)
            else:
                mesh = _with_trimesh(content, file)
        if not all(np.isfinite(surface.vertices).all() for surface in mesh.surfaces):
            raise ValueError("a vertex is not finite")
    except Exception as error:  # the mesh libraries raise all sorts on a damaged file
        raise SceneError(f"{file} is damaged ({error}). Export it again.") from error
    return replace(mesh, surfaces=tuple(each for each in mesh.surfaces if len(each.faces)))


def _stl(content: bytes) -> Surface:
    """Not left to trimesh, because importing trimesh takes longer than loading a robot."""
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
    return Surface(*welded(points))


def _with_trimesh(content: bytes, file: Path) -> MeshFile:
    try:
        return _load_scene(content, file, with_looks=True)
    except Exception:  # if the fault is in the shape, this raises again
        bare = _load_scene(content, file, with_looks=False)
        return replace(
            bare,
            unused=(
                *bare.unused,
                "the faulty materials",
            ),
        )


def _load_scene(content: bytes, file: Path, *, with_looks: bool) -> MeshFile:
    import trimesh

    kind = file.suffix.lower()[1:]
    options: dict[str, Any] = {"split_objects": True} if kind == "obj" else {}
    if kind == "obj":  # trimesh would need another package to guess the encoding
        content = decoded(content).encode()
    scene = trimesh.load_scene(
        io.BytesIO(content),
        file_type=kind,
        resolver=trimesh.resolvers.FilePathResolver(str(file.parent)),
        skip_materials=not with_looks,
        **options,
    )
    if kind in ("glb", "gltf") and not scene.is_empty:
        scene.apply_transform(_Z_UP_FROM_Y_UP)
    parts = scene.dump()
    meshes = [part for part in parts if isinstance(part, trimesh.Trimesh)]
    surfaces = tuple(
        Surface(*compacted(m.vertices, m.faces), rgba=_colour(m.visual) if with_looks else None)
        for m in meshes
    )
    unused = []
    if len(parts) > len(meshes) or (kind == "obj" and b"\nl " in content):
        unused.append("the points and lines")
    if with_looks and any(_image(mesh.visual) is not None for mesh in meshes):
        unused.append("all but the mean colour of the textures")
    return MeshFile(file, surfaces, tuple(unused))


def _image(visual: Any) -> Any:
    material = getattr(visual, "material", None)
    image = getattr(material, "image", None) or getattr(material, "baseColorTexture", None)
    return None if _is_stand_in(image) else image


def _is_stand_in(image: Any) -> bool:
    """trimesh makes up a tiny image where a file has texture coordinates but no material."""
    return image is not None and image.size == (2, 2)


def _colour(visual: Any) -> tuple[float, ...] | None:
    if visual.kind in ("face", "vertex"):
        return tuple(visual.main_color / 255)
    if (image := _image(visual)) is not None:
        return (*np.asarray(image.convert("RGB")).mean(axis=(0, 1)) / 255, 1.0)
    material = getattr(visual, "material", None)
    if material is None or _is_stand_in(getattr(material, "image", None)):
        return None
    return tuple(material.main_color / 255)
