"""Reads COLLADA as ROS does: node transforms and the unit count, and `<up_axis>` does not.

Vendors check their files in RViz, which ignores the up axis. Turning a Y-up mesh upright would
lay Robotiq's fingers, among others, on their side.
"""

import io
import os
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from xml.etree import ElementTree

import collada
import numpy as np

from mjkin.scene.files.meshes import dae_cleanup
from mjkin.scene.files.meshes.surfaces import MeshFile, Surface, compacted
from mjkin.scene.files.xml.documents import Element, decoded, parse_document

_LOOKS = ("library_images", "library_effects", "library_materials")


def read_dae(content: bytes, file: Path) -> MeshFile:
    """One surface for each placed primitive, in metres."""
    root = parse_document(decoded(content), file)
    unit = root.find("{*}asset/{*}unit[@meter]")
    metres = 1.0 if unit is None else float(unit.attrib["meter"].replace(",", "."))
    skipped = dae_cleanup.clean_up(root)
    unused = [each for each in skipped if each in dae_cleanup.LINES] + _remove_broken_looks(root)
    lost = [each for each in skipped if each not in dae_cleanup.LINES]
    document = _parse(root)
    if broken := _meshes_not_in(document, root):
        for mesh in broken:
            dae_cleanup.keep_only_positions(mesh)
        unused.append("the faulty normals or texture coordinates")
        document = _parse(root)
    scene = document.scene or next(iter(document.scenes), None)
    placed = list(scene.objects("geometry")) if scene else []
    # What is left of the errors concerns shapes, which are then missing or misplaced.
    faults = [str(error) for error in document.errors]
    if not placed and root.find(".//geometry") is not None:
        raise ValueError(faults[0] if faults else "its scene shows no geometry")
    surfaces = []
    for geometry in placed:
        matrix = metres * np.asarray(geometry.matrix, dtype=float)[:3]
        for primitive in geometry.original.primitives:
            triangles = primitive.triangleset() if hasattr(primitive, "triangleset") else primitive
            if len(triangles):
                binding = geometry.materialnodebysymbol.get(primitive.material)
                look = _look(binding.target.effect.diffuse, file, unused) if binding else None
                surfaces.append(_surface(triangles, matrix, look))
    lost += [f"a faulty part ({fault})" for fault in faults[:1]]
    return MeshFile(file, tuple(surfaces), tuple(unused), tuple(lost))


def _parse(root: Element) -> collada.Collada:
    root.set("xmlns", "http://www.collada.org/2005/11/COLLADASchema")
    text = io.BytesIO(ElementTree.tostring(root))
    return collada.Collada(text, ignore=[collada.common.DaeError])


def _meshes_not_in(document: collada.Collada, root: Element) -> list[Element]:
    geometries = root.children("library_geometries/geometry")
    failed = [each for each in geometries if each.get("id") not in document.geometries]
    return [mesh for geometry in failed for mesh in geometry.children("mesh")]


def _remove_broken_looks(root: Element) -> list[str]:
    """Read the materials alone first: a broken one would take the shapes that use it along."""
    looks = Element(root.tag)
    looks[:] = [child for child in root if child.tag in _LOOKS]
    try:
        sound = {material.id: material for material in _parse(looks).materials}
    except Exception:  # pycollada raises all sorts on a malformed effect
        sound = {}
    bound = {each.get("target", "").lstrip("#") for each in root.iter("instance_material")}
    dae_cleanup.remove_material_bindings(root, keep=sound)
    needed = {"material": set(sound), "effect": {each.effect.id for each in sound.values()}}
    for library in looks:
        library[:] = [
            each
            for each in library
            if (sound and each.tag == "image" and each.findtext("init_from") is not None)
            or each.get("id") in needed.get(each.tag, ())
        ]
    return [f"the faulty material {name!r}" for name in sorted(bound - set(sound))]


def _look(diffuse: Any, file: Path, unused: list[str]) -> tuple[float, ...] | Path | None:
    """A material's colour, or the image of its texture."""
    if isinstance(diffuse, tuple):
        return (*diffuse[:3], 1.0)  # exporters disagree on what a transparency of 1 means
    if not isinstance(diffuse, collada.material.Map):
        return None
    written = unquote(diffuse.sampler.surface.image.path or "").strip().removeprefix("file://")
    path = Path(written.replace("\\", "/"))
    for image in (file.parent / path, file.parent / path.name):
        if os.path.isfile(image):  # noqa: PTH113 (Path.is_file raises on an overlong name)
            return image
    unused.append(f"the missing texture {written!r}")
    return None


def _surface(triangles: Any, matrix: np.ndarray, look: tuple[float, ...] | Path | None) -> Surface:
    linear, shift = matrix[:, :3], matrix[:, 3]
    corners = slice(None, None, -1 if np.linalg.det(linear) < 0 else 1)
    vertices, faces = compacted(triangles.vertex, triangles.vertex_index[:, corners])
    normals = uv = image = None
    if triangles.normal is not None:
        directions, indices = compacted(triangles.normal, triangles.normal_index[:, corners])
        normals = (directions @ np.linalg.pinv(linear), indices)
    if isinstance(look, Path) and triangles.texcoordset:
        points, indices = compacted(
            triangles.texcoordset[0], triangles.texcoord_indexset[0][:, corners]
        )
        uv, image = (points[:, :2] * (1, -1) + (0, 1), indices), look
    rgba = look if isinstance(look, tuple) else None
    return Surface(vertices @ linear.T + shift, faces, normals, uv, rgba, image)
