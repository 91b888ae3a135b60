"""A scene's lights, which together never overexpose a white surface.

MuJoCo clips light before it applies a texture when it draws no shadows, and after when it does. So
only light that adds up to no more than 1 gives the same picture at every quality.
"""

import math
from collections.abc import Collection, Sequence

import mujoco
import numpy as np

from mjkin.errors import SceneError
from mjkin.scene.specs import LightSpec
from mjkin.spatial import positive, vector

OWN_LIGHT_PREFIX = "mjkin_"
FULL_INTENSITY = 0.4  # the diffuse light that the scene's lights share
SPECULAR_SHARE = 0.2  # of a light's diffuse colour
KEY_LIGHT_AIM = np.array([0.0, 0.0, 0.5])
KEY_LIGHT_POS = np.array([1.3, -1.9, 5.2])
_AMBIENT, _HEADLIGHT = 0.37, 0.22
_MOST_LIGHTS = 7  # OpenGL has eight, and the headlight is one
# A spot light is wide, to light the whole floor. Its shadow map covers only the middle, about this
# far to each side of where it aims, so that shadows are sharp even at 1024 pixels.
_SPOT_CUTOFF_DEGREES = 89.0
_SHADOW_RADIUS = 1.3


def add_lights(spec: mujoco.MjSpec, lights: Sequence[LightSpec] | None) -> None:
    """Add the user's lights; by default a key light, which casts the shadows, and a fill light."""
    headlight = spec.visual.headlight
    headlight.ambient, headlight.diffuse = np.full(3, _AMBIENT), np.full(3, _HEADLIGHT)
    headlight.specular = SPECULAR_SHARE * headlight.diffuse
    spec.visual.map.shadowscale = 0.1
    if lights is None:
        key = LightSpec(
            pos=KEY_LIGHT_POS, look_at=KEY_LIGHT_AIM, intensity=0.65, color=(1, 0.97, 0.9)
        )
        fill = LightSpec(pos=(-2, 1, 4), intensity=0.35, color=(0.9, 0.93, 1), shadows=False)
        _add_spot_light(spec, "key", key)
        _add_spot_light(spec, "fill", fill).type = mujoco.mjtLightType.mjLIGHT_DIRECTIONAL
        return
    if len(lights) > _MOST_LIGHTS:
        raise SceneError(f"MuJoCo draws up to {_MOST_LIGHTS} lights, but there are {len(lights)}.")
    for index, light in enumerate(lights):
        _add_spot_light(spec, f"light{index}", light)


def limit_exposure(
    spec: mujoco.MjSpec, robot_lights: Collection[str], keep_objects: bool
) -> list[str]:
    """Switch off the robots' lights, and return their names.

    The lights of objects' files go off too, unless `keep_objects`. Then they share the scene's
    intensity with its own lights.
    """
    active = [light for light in spec.lights if light.active]
    from_files = [light for light in active if not light.name.startswith(OWN_LIGHT_PREFIX)]
    unwanted = [light for light in from_files if light.name in robot_lights or not keep_objects]
    for light in unwanted:
        light.active = False
    if len(unwanted) < len(from_files):
        active = [light for light in active if light.active]
        total = np.sum([light.diffuse + light.ambient for light in active], axis=0).max()
        scale = min(1.0, FULL_INTENSITY / total)
        for light in active:
            light.diffuse, light.ambient = scale * light.diffuse, scale * light.ambient
            light.specular = np.minimum(light.specular, SPECULAR_SHARE * light.diffuse)
    return [light.name for light in unwanted]


def _add_spot_light(spec: mujoco.MjSpec, name: str, light: LightSpec) -> mujoco.MjsLight:
    pos = vector(light.pos, 3, "LightSpec.pos", SceneError)
    direction = vector(light.look_at, 3, "LightSpec.look_at", SceneError) - pos
    if not (distance := float(np.linalg.norm(direction))):
        raise SceneError(f"look_at of the light at {pos} is its own pos. Move one of them.")
    color = vector(light.color, 3, "LightSpec.color", SceneError)
    if color.min() < 0 or color.max() > 1:
        raise SceneError(f"LightSpec.color must be numbers from 0 to 1, but is {light.color!r}.")
    intensity = positive(light.intensity, "LightSpec.intensity", SceneError, or_zero=True)
    if light.shadows:
        needed = math.degrees(math.atan2(_SHADOW_RADIUS, distance)) / _SPOT_CUTOFF_DEGREES
        spec.visual.map.shadowscale = max(spec.visual.map.shadowscale, needed)
    diffuse = FULL_INTENSITY * intensity * color
    return spec.worldbody.add_light(
        name=OWN_LIGHT_PREFIX + name,
        type=mujoco.mjtLightType.mjLIGHT_SPOT,
        pos=pos,
        dir=direction,
        cutoff=_SPOT_CUTOFF_DEGREES,
        exponent=0.0,
        castshadow=bool(light.shadows),
        diffuse=diffuse,
        specular=SPECULAR_SHARE * diffuse,
    )
