"""The floor and the background that a scene gets when it asks for them."""

from dataclasses import dataclass

import mujoco

from mjkin.errors import SceneError
from mjkin.scene.specs import SceneSpec
from mjkin.scene.world.textures import Image, add_materials, alternative_name, load_images

FLOOR = "mjkin_floor"
# No geom has this material. Its texture and colour tell mjkin's renderers which skybox to draw and
# how to tint it, so that a change of background is a small edit, which rebuilds and logs keep.
SKY = "mjkin_sky"
# The floor collides without end but is drawn only this far. An endless one is slow to draw in
# software, and a larger one would grow the model's extent, and with it the near clipping plane.
_FLOOR_HALF_SIZE = 10.0
_FLOOR_GREY, _FLOOR_LINE_GREY = (0.85, 0.88, 0.92), (0.73, 0.76, 0.81)


@dataclass(frozen=True)
class Backdrop:
    """The images for a scene's floor and background. With none, each is plain."""

    floor: list[Image]
    background: list[Image]


def load_backdrop(source: SceneSpec) -> Backdrop:
    """Check and read a scene's `floor_texture` and `background`."""
    for option, switch in (("floor_texture", "add_floor"), ("background", "add_skybox")):
        if getattr(source, option) is not None and not getattr(source, switch):
            raise SceneError(f"SceneSpec.{option} would not show. Set {switch}=True.")
    return Backdrop(
        load_images(source.floor_texture, "SceneSpec.floor_texture"),
        load_images(source.background, "SceneSpec.background"),
    )


def add_floor(spec: mujoco.MjSpec, z: float, images: list[Image]) -> None:
    """Add a plane named `floor` at height `z`. An image covers one square metre."""
    flat = mujoco.mjtTexture.mjTEXTURE_2D
    if images:
        add_materials(spec, FLOOR, images, flat, texuniform=True, texrepeat=(2, 2))
    else:
        spec.add_texture(
            name=FLOOR,
            type=flat,
            builtin=mujoco.mjtBuiltin.mjBUILTIN_FLAT,
            mark=mujoco.mjtMark.mjMARK_EDGE,
            rgb1=_FLOOR_GREY,
            rgb2=_FLOOR_GREY,
            markrgb=_FLOOR_LINE_GREY,
            width=128,
            height=128,
        )
        material = spec.add_material(name=FLOOR, texuniform=True, texrepeat=(4, 4), specular=0.0)
        material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = FLOOR
    floor = spec.worldbody.add_geom(
        name="floor",
        type=mujoco.mjtGeom.mjGEOM_PLANE,
        size=(_FLOOR_HALF_SIZE, _FLOOR_HALF_SIZE, 2.0),
        pos=(0, 0, z),
        material=FLOOR,
    )
    if spec.option.fricmix == 0:  # the larger friction counts, so let that be the object's
        floor.friction = (0, 0, 0)


def add_skybox(spec: mujoco.MjSpec, images: list[Image]) -> None:
    """Add the background: panoramas, or else a plain gradient."""
    skybox = mujoco.mjtTexture.mjTEXTURE_SKYBOX
    for index, image in enumerate(images):
        image.add_texture(spec, alternative_name(SKY, index), skybox)
    if not images:
        spec.add_texture(
            name=SKY,
            type=skybox,
            builtin=mujoco.mjtBuiltin.mjBUILTIN_GRADIENT,
            rgb1=(0.62, 0.68, 0.77),
            rgb2=(0.46, 0.47, 0.48),
            width=64,
            height=384,
        )
    spec.add_material(name=SKY).textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = SKY
