"""Users' images and colours as MuJoCo textures."""

import contextlib
import hashlib
import io
import os
from numbers import Real
from typing import Any, TypeAlias

import mujoco
import numpy as np
from numpy.typing import NDArray

from mjkin.errors import SceneError
from mjkin.paths import expanded
from mjkin.scene.engine import compile_spec

Pixels: TypeAlias = NDArray[np.uint8]  # height, width, RGB

# Materials that are alternatives to each other are called NAME, NAME#1, NAME#2 and so on.
ALTERNATIVE_MARK = "#"
OBJECT_MATERIAL = "mjkin_object_"  # how the names of objects' materials begin
_LARGEST_SIDE = 2048
_LARGEST_CUBE_SIDE = 1024
_SMALLEST_SKY_SIDE = 16
# For each face of a skybox: the world directions of its middle, its right side and its bottom.
_SKY_FACES = {
    "R": ((1, 0, 0), (0, 1, 0), (0, 0, -1)),
    "L": ((-1, 0, 0), (0, -1, 0), (0, 0, -1)),
    "U": ((0, 0, 1), (1, 0, 0), (0, -1, 0)),
    "D": ((0, 0, -1), (1, 0, 0), (0, 1, 0)),
    "F": ((0, -1, 0), (1, 0, 0), (0, 0, -1)),
    "B": ((0, 1, 0), (-1, 0, 0), (0, 0, -1)),
}


class Image:
    """An image that is read and encoded once, so that a rebuild does not need its file."""

    def __init__(self, pixels: Pixels) -> None:
        self._pixels = pixels
        self._encoded: dict[int, bytes] = {}

    def add_texture(self, spec: mujoco.MjSpec, name: str, kind: mujoco.mjtTexture) -> None:
        """Add it as a 2D texture, on each face of a cube, or as a panorama around the scene."""
        if int(kind) not in self._encoded:
            self._encoded[int(kind)] = self._encode(kind)
        # As a file in memory, since MuJoCo cannot save a texture that was given as an array.
        content = self._encoded[int(kind)]
        file = f"mjkin_texture_{hashlib.sha256(content).hexdigest()[:16]}.png"
        spec.assets[file] = content
        texture = spec.add_texture(name=name, type=kind, file=file)
        if kind == mujoco.mjtTexture.mjTEXTURE_SKYBOX:
            texture.gridsize, texture.gridlayout = (6, 1), [*_SKY_FACES, *"......"]

    def _encode(self, kind: mujoco.mjtTexture) -> bytes:
        import PIL.Image  # slow to import, and few scenes need it

        is_sky = kind == mujoco.mjtTexture.mjTEXTURE_SKYBOX
        image = PIL.Image.fromarray(_sky_faces(self._pixels) if is_sky else self._pixels)
        if kind == mujoco.mjtTexture.mjTEXTURE_CUBE:
            image = image.resize((min(max(image.size), _LARGEST_CUBE_SIDE),) * 2)
        elif not is_sky:
            image.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE))
        buffer = io.BytesIO()
        image.save(buffer, "png", compress_level=1)
        return buffer.getvalue()


def load_images(value: Any, what: str) -> list[Image]:
    """The images of a texture option: none, one, or a list of alternatives."""
    if value is None:
        return []
    is_list = isinstance(value, list | tuple) and not all(isinstance(v, Real) for v in value)
    return [Image(_pixels(each, what)) for each in (value if is_list else [value])]


def add_materials(
    spec: mujoco.MjSpec, name: str, images: list[Image], kind: mujoco.mjtTexture, **attributes: Any
) -> None:
    """Add the material `name` with the first image, and an alternative for each of the others."""
    for index, image in enumerate(images):
        own_name = alternative_name(name, index)
        image.add_texture(spec, own_name, kind)
        material = spec.add_material(name=own_name, specular=0.0, **attributes)
        material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = own_name


def alternative_name(name: str, index: int) -> str:
    """The name of one of the alternatives of a material or a texture."""
    return f"{name}{ALTERNATIVE_MARK}{index}" if index else name


def texture_object(
    scene: mujoco.MjSpec, name: str, own_spec: mujoco.MjSpec | None, images: list[Image], tint: bool
) -> None:
    """Texture an object that is already in `scene`. With no `own_spec` it is one primitive.

    A mesh with texture coordinates uses them. On anything else, each side shows the whole image.
    Without `tint`, the geoms' own colours are dropped.
    """
    has_coordinates = {name: False}
    if own_spec is not None:
        model = compile_spec(own_spec.copy(), f"object {name!r}")
        is_mesh = model.geom_type == mujoco.mjtGeom.mjGEOM_MESH
        is_plane = model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE
        has_coordinates = {
            model.geom(geom).name: is_plane[geom]
            or (is_mesh[geom] and model.mesh_texcoordadr[model.geom_dataid[geom]] >= 0)
            for geom in range(model.ngeom)
        }
    for geom_name, is_flat in has_coordinates.items():
        material = f"{OBJECT_MATERIAL}{'2d' if is_flat else 'cube'}:{name}"
        if scene.material(material) is None:
            kinds = mujoco.mjtTexture
            kind = kinds.mjTEXTURE_2D if is_flat else kinds.mjTEXTURE_CUBE
            add_materials(scene, material, images, kind)
        geom = scene.geom(geom_name)
        geom.material = material
        if not tint:
            geom.rgba[:3] = 1


def _pixels(source: Any, what: str) -> Pixels:
    if isinstance(source, str | os.PathLike):
        import imageio.v3 as imageio  # slow to import, and few scenes need it

        try:
            content = expanded(source).read_bytes()
            return imageio.imread(content, plugin="pillow", index=0, mode="RGB", rotate=True)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or "it is not an image"
            raise SceneError(
                f"Cannot read {os.fspath(source)!r}, {what}: {cause}. Give a PNG or JPEG file."
            ) from None
    with contextlib.suppress(TypeError, ValueError):
        array = np.asarray(source)
        is_image = array.ndim == 3 and array.shape[2] == 3 and array.size > 0
        if is_image and array.dtype == np.uint8:
            return array.copy()
        if (is_image or array.shape == (3,)) and ((array >= 0) & (array <= 1)).all():
            return np.array(np.round(255 * array), np.uint8, ndmin=3)
    raise SceneError(
        f"{what} must be an image file, an RGB colour from 0 to 1, an array of shape "
        f"(height, width, 3) in uint8 or from 0 to 1, or a list of these, but is {source!r:.80}."
    )


def _sky_faces(panorama: Pixels) -> Pixels:
    """The six faces of a skybox, one below the other, from an equirectangular panorama.

    The panorama's middle lies along +x, and its top row straight up.
    """
    height, width, _ = panorama.shape
    side = min(max(width // 4, _SMALLEST_SKY_SIDE), _LARGEST_CUBE_SIDE)
    steps = (np.arange(side) + 0.5) * 2 / side - 1
    faces = []
    for middle, right, bottom in np.array(list(_SKY_FACES.values())):
        x, y, z = np.moveaxis(middle + steps[:, None] * right + steps[:, None, None] * bottom, 2, 0)
        column = (0.5 - np.arctan2(y, x) / (2 * np.pi)) * width
        row = np.arctan2(np.hypot(x, y), z) / np.pi * height
        faces.append(panorama[row.astype(int).clip(max=height - 1), column.astype(int) % width])
    return np.vstack(faces)
