"""Where a picture is taken from."""

import itertools
import math
from dataclasses import dataclass
from typing import TypeAlias

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjkin.errors import SceneError, unknown_name
from mjkin.spatial import Array, positive, vector

_AZIMUTH = 120.0
_ELEVATION = -24.0
VISIBLE_GROUPS = 3
CUBE_CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
_HALF_EXTENTS_FROM_SIZE = {
    int(mujoco.mjtGeom.mjGEOM_BOX): np.eye(3),
    int(mujoco.mjtGeom.mjGEOM_ELLIPSOID): np.eye(3),
    int(mujoco.mjtGeom.mjGEOM_SPHERE): np.array([[1, 1, 1], [0, 0, 0], [0, 0, 0]]),
    int(mujoco.mjtGeom.mjGEOM_CYLINDER): np.array([[1, 1, 0], [0, 0, 1], [0, 0, 0]]),
    int(mujoco.mjtGeom.mjGEOM_CAPSULE): np.array([[1, 1, 1], [0, 0, 1], [0, 0, 0]]),
}
# The margin of fixed scenery that is framed around the moving bodies, as a share of their size.
_SCENERY_BELOW = np.array([0.2, 0.2, 0.05])
_SCENERY_ABOVE = np.array([0.2, 0.2, 0.35])
_SMALLEST_FRAMED_SIZE = 0.3
_HEADROOM = 0.1
_FILL = 0.95


@dataclass(frozen=True)
class FreeCamera:
    """A camera `distance` metres from the point `lookat`, facing it.

    Attributes:
        azimuth: The heading that it looks along, in degrees: 0 is +x and 90 is +y.
        elevation: In degrees; negative looks down.
    """

    lookat: ArrayLike
    distance: float
    azimuth: float = _AZIMUTH
    elevation: float = _ELEVATION

    def __post_init__(self) -> None:
        lookat = vector(self.lookat, 3, "FreeCamera.lookat", SceneError)
        object.__setattr__(self, "lookat", tuple(lookat.tolist()))
        _check_orbit(self)


@dataclass(frozen=True)
class TrackingCamera:
    """A `FreeCamera` that keeps facing a body's origin, and does not turn with the body."""

    body: str
    distance: float = 1.0
    azimuth: float = _AZIMUTH
    elevation: float = _ELEVATION

    def __post_init__(self) -> None:
        _check_orbit(self)


Viewpoint: TypeAlias = str | FreeCamera | TrackingCamera


def _check_orbit(camera: FreeCamera | TrackingCamera) -> None:
    kind = type(camera).__name__
    positive(camera.distance, f"{kind}.distance", SceneError)
    vector((camera.azimuth, camera.elevation), 2, f"{kind}'s azimuth and elevation", SceneError)


def camera_names(model: mujoco.MjModel) -> list[str]:
    """The model's named cameras."""
    return [name for index in range(model.ncam) if (name := model.camera(index).name)]


def body_names(model: mujoco.MjModel) -> list[str]:
    """The name of every body, by id."""
    return [model.body(index).name for index in range(model.nbody)]


def exists(model: mujoco.MjModel, viewpoint: Viewpoint | None) -> bool:
    """Whether the camera or body that `viewpoint` names, if it names one, is in the model."""
    if isinstance(viewpoint, str):
        return mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_CAMERA, viewpoint) >= 0
    if isinstance(viewpoint, TrackingCamera):
        return mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_BODY, str(viewpoint.body)) >= 0
    return True


def check_viewpoint(model: mujoco.MjModel, viewpoint: object) -> None:
    """Raise unless `viewpoint` is None or one that this model can be seen from."""
    if not (viewpoint is None or isinstance(viewpoint, Viewpoint)):
        raise SceneError(
            "camera must be a model camera's name, a FreeCamera, a TrackingCamera or None, "
            f"but is {viewpoint!r}."
        )
    if exists(model, viewpoint):
        return
    if isinstance(viewpoint, TrackingCamera):
        raise unknown_name("body", viewpoint.body, body_names(model))
    raise unknown_name("camera", viewpoint, camera_names(model))


def aim(
    camera: mujoco.MjvCamera, viewpoint: Viewpoint, model: mujoco.MjModel, data: mujoco.MjData
) -> None:
    """Point MuJoCo's camera. Its own tracking lags behind, so a tracked body is aimed at here."""
    if isinstance(viewpoint, str):
        camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
        camera.fixedcamid = model.camera(viewpoint).id
        return
    camera.type = mujoco.mjtCamera.mjCAMERA_FREE
    if isinstance(viewpoint, TrackingCamera):
        camera.lookat = data.body(viewpoint.body).xpos
    else:
        camera.lookat = viewpoint.lookat
    camera.distance = viewpoint.distance
    camera.azimuth = viewpoint.azimuth
    camera.elevation = viewpoint.elevation


def orbit_rotation(azimuth: float, elevation: float) -> Array:
    """A free camera's axes in the world, as columns: right, up and backwards."""
    heading, pitch = math.radians(azimuth), math.radians(elevation)
    level = np.array([math.cos(heading), math.sin(heading), 0.0])
    forward = math.cos(pitch) * level + (0.0, 0.0, math.sin(pitch))
    right = np.array([level[1], -level[0], 0.0])
    return np.column_stack([right, np.cross(right, forward), -forward])


def overview(model: mujoco.MjModel, data: mujoco.MjData, aspect: float) -> FreeCamera:
    """The closest view that holds all that can move, and the scenery right around it."""
    rotation = orbit_rotation(_AZIMUTH, _ELEVATION)
    points = _points_to_frame(model, data) @ rotation
    half_height = _FILL * math.tan(math.radians(model.vis.global_.fovy) / 2)
    slopes = np.array([aspect * half_height, half_height])
    # Slide each side of the viewing pyramid in until it touches a point.
    high = (points[:, :2] + slopes * points[:, 2:]).max(axis=0)
    low = (points[:, :2] - slopes * points[:, 2:]).min(axis=0)
    eye_depth = ((high - low) / (2 * slopes)).max()
    centre_depth = (points[:, 2].min() + points[:, 2].max()) / 2
    lookat = rotation @ np.append((high + low) / 2, centre_depth)
    return FreeCamera(lookat, float(eye_depth - centre_depth))


def geom_corners(model: mujoco.MjModel, data: mujoco.MjData) -> Array:
    """The eight corners of each geom's bounding box, in the world."""
    halves = model.geom_aabb[:, 3:].copy()
    for (
        kind,
        halves_per_size,
    ) in _HALF_EXTENTS_FROM_SIZE.items():  # geom_aabb does not follow an edited size
        chosen = model.geom_type == kind
        halves[chosen] = model.geom_size[chosen] @ halves_per_size
    local = model.geom_aabb[:, None, :3] + CUBE_CORNERS * halves[:, None]
    return data.geom_xpos[:, None] + local @ data.geom_xmat.reshape(-1, 3, 3).transpose(0, 2, 1)


def _points_to_frame(model: mujoco.MjModel, data: mujoco.MjData) -> Array:
    """Points that the overview has to hold."""
    shown = (model.geom_type != mujoco.mjtGeom.mjGEOM_PLANE) & (model.geom_group < VISIBLE_GROUPS)
    if not shown.any():
        return model.stat.center + CUBE_CORNERS * model.stat.extent / 2
    corners = geom_corners(model, data)
    moves = model.body_weldid[model.geom_bodyid] != 0
    moving = corners[shown & moves if (shown & moves).any() else shown].reshape(-1, 3)
    low, high = moving.min(axis=0), moving.max(axis=0)
    size = max((high - low).max(), _SMALLEST_FRAMED_SIZE)
    low, high = low - size * _SCENERY_BELOW, high + size * _SCENERY_ABOVE
    near = ((corners.max(axis=1) >= low) & (corners.min(axis=1) <= high)).all(axis=1)
    scenery = np.clip(corners[shown & ~moves & near].reshape(-1, 3), low, high)
    middle = moving.mean(axis=0) + CUBE_CORNERS * _SMALLEST_FRAMED_SIZE / 4
    raised = moving + np.array([0.0, 0.0, _HEADROOM * size])
    lowered = moving.copy()  # room for an arm to reach down
    lowered[:, 2] = low[2]
    return np.vstack([lowered, raised, scenery, middle])
