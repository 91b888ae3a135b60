"""Adds surfaces to a spec as mesh assets, with their colours and textures."""

from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from mjkin.scene.files.assets import store
from mjkin.scene.files.meshes.surfaces import Surface

VISUAL_GROUP = 2
HIDDEN_GROUP = 3  # MuJoCo draws groups 0 to 2

_MAX_FACES_WITH_NORMALS = 100_000  # a finer mesh looks as good with those that MuJoCo computes


def unused_name(taken: Any, wanted: str) -> str:
    """`wanted`, numbered if need be. `taken` is a spec's lookup by name, such as `spec.geom`."""
    name, count = wanted, 1
    while taken(name) is not None:
        count += 1
        name = f"{wanted}_{count}"
    return name


def add_mesh(spec: mujoco.MjSpec, name: str, surface: Surface) -> mujoco.MjsMesh:
    """A new mesh asset, for geoms that give their body no mass."""
    mesh = spec.add_mesh(name=unused_name(spec.mesh, name), scale=(1, 1, 1), maxhullvert=-1)
    # MuJoCo caches a file between compiles, but the format cannot index normals on their own.
    if surface.uv or (surface.normals and len(surface.faces) <= _MAX_FACES_WITH_NORMALS):
        mesh.uservert, mesh.userface = _as_lists(surface.vertices, surface.faces)
        if surface.normals:
            mesh.usernormal, mesh.userfacenormal = _as_lists(*surface.normals)
        if surface.uv:
            mesh.usertexcoord, mesh.userfacetexcoord = _as_lists(*surface.uv)
    else:
        mesh.file = store(spec, f"{Path(name).name}.msh", surface.as_msh())
    mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL  # the others refuse an open surface
    return mesh


def geom_look(
    spec: mujoco.MjSpec, surface: Surface, rgba: tuple[float, ...], prefix: str = ""
) -> dict[str, Any]:
    """The geom attributes that show a surface. As in RViz, its own colour wins over `rgba`."""
    if surface.image is None:
        return {"rgba": surface.rgba or rgba}
    for texture in spec.textures:
        if texture.file == str(surface.image):
            break
    else:
        name = unused_name(spec.texture, prefix + surface.image.stem)
        texture = spec.add_texture(name=name, type=mujoco.mjtTexture.mjTEXTURE_2D)
        texture.file = str(surface.image)
        spec.add_material(name=name).textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
    return {"material": texture.name, "rgba": (1, 1, 1, 1)}


def _as_lists(values: np.ndarray, indices: np.ndarray) -> tuple[list[float], list[int]]:
    return values.ravel().tolist(), indices.ravel().tolist()
