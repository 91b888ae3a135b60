"""The floor, sky and lights that a scene gets when it asks for them."""

import mujoco


def add_floor(spec: mujoco.MjSpec, z: float) -> None:
    """Add an endless tiled plane named `floor` at height `z`."""
    spec.add_texture(
        name="mjkin_floor",
        type=mujoco.mjtTexture.mjTEXTURE_2D,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_FLAT,
        mark=mujoco.mjtMark.mjMARK_EDGE,
        rgb1=(0.56, 0.59, 0.63),
        rgb2=(0.56, 0.59, 0.63),
        markrgb=(0.49, 0.52, 0.56),
        width=128,
        height=128,
    )
    material = spec.add_material(
        name="mjkin_floor", texuniform=True, texrepeat=(4, 4), specular=0.0, reflectance=0.0
    )
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "mjkin_floor"
    spec.worldbody.add_geom(
        name="floor",
        type=mujoco.mjtGeom.mjGEOM_PLANE,
        size=(0, 0, 1),
        pos=(0, 0, z),
        material="mjkin_floor",
    )


def add_skybox(spec: mujoco.MjSpec) -> None:
    """Add a plain studio backdrop."""
    spec.add_texture(
        name="mjkin_sky",
        type=mujoco.mjtTexture.mjTEXTURE_SKYBOX,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_GRADIENT,
        rgb1=(0.36, 0.44, 0.55),
        rgb2=(0.72, 0.76, 0.81),
        width=64,
        height=384,
    )


def add_lights(spec: mujoco.MjSpec) -> None:
    """Add a key light, which alone casts shadows, and a fill light opposite."""
    spec.worldbody.add_light(
        name="mjkin_key",
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
        pos=(0.9, -1.2, 3.5),
        dir=(-0.25, 0.35, -1),
        diffuse=(0.45, 0.44, 0.42),
    )
