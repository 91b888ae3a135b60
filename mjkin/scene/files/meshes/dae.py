"""Reads COLLADA as ROS does: node transforms and the unit count, and `<up_axis>` does not.

Vendors check their files in RViz, which ignores the up axis. Turning a Y-up mesh upright would
lay Robotiq's fingers, among others, on their side.
"""

import io
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import collada
import numpy as np

from mjkin.scene.files.documents import decoded
from mjkin.scene.files.meshes.surfaces import Surface, compacted

_UNIT = re.compile(r"""<unit\b[^>]*\bmeter\s*=\s*["']([^"']+)""")
_BINDING = re.compile(
    r"""<instance_material\b[^>]*\btarget\s*=\s*["']#?(?P<target>[^"']*)[^>]*?"""
    r"(?:/>|>.*?</instance_material>)",
    re.DOTALL,
)


def read_dae(content: bytes, folder: Path) -> list[Surface]:
    """One surface for each placed primitive, in metres."""
    text = re.sub(r"<\?xml\s[^>]*>", "", decoded(content), count=1)
    document = _parsed(text)
    if document.errors:  # a broken material takes the shapes that use it along

        def if_sound(binding: re.Match[str]) -> str:
            return binding[0] if binding["target"] in document.materials else ""

        document = _parsed(_BINDING.sub(if_sound, text))
    scene = document.scene or next(iter(document.scenes), None)
    placed = list(scene.objects("geometry")) if scene else []
    if not placed and "<geometry" in text:
        raise ValueError(document.errors[0] if document.errors else "its scene shows no geometry")
    unit = _UNIT.search(text)  # pycollada drops a unit that has no name
    metres = float(unit[1].replace(",", ".")) if unit else 1.0
    surfaces = []
    for geometry in placed:
        for primitive, bound in zip(
            geometry.original.primitives, geometry.primitives(), strict=True
        ):
            triangles = primitive.triangleset() if hasattr(primitive, "triangleset") else primitive
            if isinstance(triangles, collada.triangleset.TriangleSet) and len(triangles):
                matrix = metres * np.asarray(geometry.matrix, dtype=float)[:3]
                surfaces.append(_surface(triangles, matrix, bound.material, folder))
    return surfaces


def _parsed(text: str) -> collada.Collada:
    """Broken lights, cameras and materials are common, and no reason to lose the shape."""
    return collada.Collada(io.BytesIO(text.encode()), ignore=[collada.common.DaeError])


def _surface(triangles: Any, matrix: np.ndarray, material: Any, folder: Path) -> Surface:
    linear, shift = matrix[:, :3], matrix[:, 3]
    corners = slice(None, None, -1 if np.linalg.det(linear) < 0 else 1)
    vertices, faces = compacted(triangles.vertex, triangles.vertex_index[:, corners])
    normals = uv = rgba = image = None
    if triangles.normal is not None:
        directions, indices = compacted(triangles.normal, triangles.normal_index[:, corners])
        normals = (directions @ np.linalg.pinv(linear), indices)
    diffuse = material.effect.diffuse if material else None
    if isinstance(diffuse, tuple):
        rgba = (*diffuse[:3], 1.0)  # exporters disagree on which way transparency runs
    elif diffuse is not None and triangles.texcoordset:
        written = Path(unquote(diffuse.sampler.surface.image.path).replace("\\", "/"))
        image = next((f for f in (folder / written, folder / written.name) if f.is_file()), None)
        points, indices = compacted(
            triangles.texcoordset[0], triangles.texcoord_indexset[0][:, corners]
        )
        uv = (points[:, :2] * (1, -1) + (0, 1), indices) if image else None
    return Surface(vertices @ linear.T + shift, faces, normals, uv, rgba, image)
