"""The floor, sky and lights that a scene gets when it asks for them."""

import mujoco

SKY = "mjkin_sky"

# The floor collides without end but is drawn only this far. An endless one is slow to draw in
# software, and a larger one would grow the model's extent, and with it the near clipping plane.
_FLOOR_HALF_SIZE = 10.0
_KEY_LIGHT_POS = (1.3, -1.9, 5.2)
_KEY_LIGHT_AIM = (0.0, 0.0, 0.5)
# The key light is wide, to light the whole floor. Its shadow map covers only the middle, about
# 1.3 m to each side of the aim, where it is then sharp even at 1024 pixels.
_KEY_LIGHT_CUTOFF = 89.0
_SHADOW_HALF_ANGLE = 14.0


def add_floor(spec: mujoco.MjSpec, z: float) -> None:
    """Add a tiled plane named `floor` at height `z`."""
    spec.add_texture(
        name="mjkin_floor",
        type=mujoco.mjtTexture.mjTEXTURE_2D,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_FLAT,
        mark=mujoco.mjtMark.mjMARK_EDGE,
        rgb1=(0.72, 0.75, 0.79),
        rgb2=(0.72, 0.75, 0.79),
        markrgb=(0.62, 0.65, 0.69),
        width=128,
        height=128,
    )
    material = spec.add_material(
        name="mjkin_floor", texuniform=True, texrepeat=(4, 4), specular=0.0, reflectance=0.0
    )
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "mjkin_floor"
    floor = spec.worldbody.add_geom(
        name="floor",
        type=mujoco.mjtGeom.mjGEOM_PLANE,
        size=(_FLOOR_HALF_SIZE, _FLOOR_HALF_SIZE, 2.0),
        pos=(0, 0, z),
        material="mjkin_floor",
    )
    if spec.option.fricmix == 0:  # the larger friction counts, so let that be the object's
        floor.friction = (0, 0, 0)


def add_skybox(spec: mujoco.MjSpec) -> None:
    """Add a plain studio backdrop."""
    spec.add_texture(
        name=SKY,
        type=mujoco.mjtTexture.mjTEXTURE_SKYBOX,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_GRADIENT,
        rgb1=(0.62, 0.68, 0.77),
        rgb2=(0.46, 0.47, 0.48),
        width=64,
        height=384,
    )


def add_lights(spec: mujoco.MjSpec) -> None:
    """Add a key light, which alone casts shadows, and a fill light; soften the headlight."""
    spec.worldbody.add_light(
        name="mjkin_key",
        type=mujoco.mjtLightType.mjLIGHT_SPOT,
        pos=_KEY_LIGHT_POS,
        dir=[aim - pos for aim, pos in zip(_KEY_LIGHT_AIM, _KEY_LIGHT_POS, strict=True)],
        cutoff=_KEY_LIGHT_CUTOFF,
        exponent=0.0,
        diffuse=(0.3, 0.29, 0.27),
        specular=(0.2, 0.2, 0.2),
    )
    spec.visual.map.shadowscale = _SHADOW_HALF_ANGLE / _KEY_LIGHT_CUTOFF
    spec.worldbody.add_light(
        name="mjkin_fill",
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
        pos=(-2, 1, 4),
        dir=(0.5, -0.25, -1),
        castshadow=False,
        diffuse=(0.25, 0.26, 0.28),
        specular=(0.1, 0.1, 0.1),
    )
    headlight = spec.visual.headlight
    headlight.ambient = (0.33, 0.33, 0.33)
    headlight.diffuse = (0.36, 0.36, 0.36)
    headlight.specular = (0.2, 0.2, 0.2)
