"""Which part of a picture has to be drawn again.

Without a GPU most of the time goes into pixels of floor, table and sky that never change.
"""

import mujoco
import numpy as np
from numpy.typing import NDArray

from mjkin.spatial import Array
from mjkin.view.drawing import Drawing
from mjkin.view.viewpoints import CUBE_CORNERS, VISIBLE_GROUPS, geom_corners

_STILL = 1e-6  # in metres, and in radians
_SHADOW_BLUR = 0.02
_MARGIN_PIXELS = 4
_MARGIN_PER_ROW = 0.01  # covers half the width of a trace


class ChangeFinder:
    """Compares each frame of one model with what has been drawn. In doubt, all of it changed."""

    def __init__(self, model: mujoco.MjModel, size: tuple[int, int]) -> None:
        self._model = model
        self._size = np.array(size)
        self._planes = model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE
        self._setting: bytes | None = None
        self._casts_shadow = _solid(model)
        self._poses = self._corners = self._marks = np.empty(0)

    def find(
        self, data: mujoco.MjData, scene: mujoco.MjvScene, drawing: Drawing, edited: bool
    ) -> mujoco.MjrRect:
        """The rectangle outside which this frame looks like the last. It may be empty."""
        model, eye = self._model, scene.camera[0]
        view = [eye.pos, eye.forward, eye.up, data.light_xpos, data.light_xdir]
        poses, corners = _poses_and_corners(model, data)
        setting = b"".join(part.tobytes() for part in [*view, poses[: model.ngeom][self._planes]])
        setting += _frustum(eye, self._size).tobytes()
        old_marks, self._marks = self._marks, drawing.outline()
        whole = mujoco.MjrRect(0, 0, *self._size)
        deforms = model.nflex or model.nskin or data.ten_wrapnum.any()
        mirrors = scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION]
        if setting != self._setting or edited or deforms or mirrors or eye.orthographic:
            self._setting, self._poses, self._corners = setting, poses, corners
            self._casts_shadow = _solid(model)
            return whole
        moved = np.abs(poses - self._poses).max(axis=1, initial=0) > _STILL
        points = np.vstack([corners[moved], self._corners[moved]]).reshape(-1, 3)
        points = np.vstack([points, self._marks, old_marks])
        self._poses[moved], self._corners[moved] = poses[moved], corners[moved]
        if not len(points):
            return mujoco.MjrRect(0, 0, 0, 0)
        if scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW]:
            shaded = self._with_shadows(points, data, corners)
            if shaded is None:
                return whole
            points = shaded
        return self._bounds(points, scene) or whole

    def _with_shadows(self, points: Array, data: mujoco.MjData, corners: Array) -> Array | None:
        """The points, and where their shadows end at the latest."""
        model = self._model
        if (data.geom_xmat[self._planes, 8] < 1).any():
            return None
        lowest = min(corners[:, :, 2].min(), points[:, 2].min())
        shelves = np.flatnonzero(
            (model.geom_type == mujoco.mjtGeom.mjGEOM_BOX)
            & (data.geom_xmat[:, 8] == 1)
            & self._casts_shadow
            & (corners[: model.ngeom, -1, 2] <= points[:, 2].min() + _SHADOW_BLUR)
        )
        ends = [points]
        for light in np.flatnonzero(model.light_castshadow & model.light_active):
            if model.light_type[light] == mujoco.mjtLightType.mjLIGHT_DIRECTIONAL:
                rays = np.broadcast_to(data.light_xdir[light], points.shape)
            else:
                rays = points - data.light_xpos[light]
            if (rays[:, 2] >= 0).any():
                return None
            # The highest level box that catches all of the shadow ends it: a table top, mostly.
            levels = np.append(corners[shelves, -1, 2], lowest)
            landings = points + rays * ((levels[:, None] - points[:, 2]) / rays[:, 2])[..., None]
            axes = data.geom_xmat[shelves].reshape(-1, 3, 3)
            on_shelf = (landings[:-1] - data.geom_xpos[shelves, None]) @ axes
            room = model.geom_size[shelves, None, :2] - _SHADOW_BLUR
            caught = np.append((np.abs(on_shelf[..., :2]) < room).all(axis=(1, 2)), True)
            ends.append(landings[np.argmax(np.where(caught, levels, -np.inf))])
        return np.vstack(ends)

    def _bounds(self, points: Array, scene: mujoco.MjvScene) -> mujoco.MjrRect | None:
        eye = scene.camera[0]
        offsets = points - (eye.pos + scene.camera[1].pos) / 2
        depth = offsets @ eye.forward
        if depth.min() < eye.frustum_near + _SHADOW_BLUR:
            return None
        sideways = offsets @ np.column_stack([np.cross(eye.forward, eye.up), eye.up])
        low, high = _frustum(eye, self._size)
        pixels_per_slope = self._size * eye.frustum_near / (high - low)
        pixels = (sideways / depth[:, None] - low / eye.frustum_near) * pixels_per_slope
        margin = _MARGIN_PIXELS + _MARGIN_PER_ROW * self._size[1]
        margin = margin + _SHADOW_BLUR / depth[:, None] * pixels_per_slope
        first = np.clip((pixels - margin).min(axis=0), 0, self._size).astype(int)
        last = np.clip((pixels + margin).max(axis=0), 0, self._size).astype(int)
        return mujoco.MjrRect(*first, *(last - first))


def narrow(scene: mujoco.MjvScene, size: tuple[int, int], part: mujoco.MjrRect) -> None:
    """Cut the scene's view down to what one rectangle of the picture shows."""
    for eye in scene.camera:
        low, high = _frustum(eye, np.array(size))
        pixel = (high - low) / size
        left, bottom = low + pixel * (part.left, part.bottom)
        width, height = pixel * (part.width, part.height)
        eye.frustum_center, eye.frustum_width = left + width / 2, width / 2
        eye.frustum_bottom, eye.frustum_top = bottom, bottom + height


def _solid(model: mujoco.MjModel) -> NDArray[np.bool_]:
    """Which geoms are sure to stop light."""
    opaque_materials = np.append(model.mat_rgba[:, 3] == 1, True)  # the last is for id -1
    opaque = (model.geom_rgba[:, 3] == 1) & opaque_materials[model.geom_matid]
    return opaque & (model.geom_group < VISIBLE_GROUPS) & model.geom_castshadow.astype(bool)


def _frustum(eye: mujoco.MjvGLCamera, size: Array) -> Array:
    """The bottom left and top right corners of the near plane."""
    bottom, top = eye.frustum_bottom, eye.frustum_top
    half_width = eye.frustum_width or (top - bottom) * size[0] / size[1] / 2
    centre = eye.frustum_center
    return np.array([[centre - half_width, bottom], [centre + half_width, top]])


def _poses_and_corners(model: mujoco.MjModel, data: mujoco.MjData) -> tuple[Array, Array]:
    """Of every geom and then every site. A plane, which has no bounds, counts as its origin."""
    corners = geom_corners(model, data)
    planes = model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE
    corners[planes] = data.geom_xpos[planes, None]
    reach = model.site_size.sum(axis=1)[:, None, None]
    site_corners = data.site_xpos[:, None] + reach * CUBE_CORNERS
    geom_poses = np.hstack([data.geom_xpos, data.geom_xmat])
    site_poses = np.hstack([data.site_xpos, data.site_xmat])
    return np.vstack([geom_poses, site_poses]), np.vstack([corners, site_corners])
