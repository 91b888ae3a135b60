"""Which part of a picture has to be drawn again.

Without a GPU most of the time goes into pixels of floor, table and sky that never change.
"""

import mujoco
import numpy as np

from mjkin.spatial import Array
from mjkin.view.render.drawing import Drawing
from mjkin.view.render.viewpoints import CUBE_CORNERS, VISIBLE_GROUPS, geom_corners

_INVISIBLE_SHIFT_PIXELS = 0.1
_SHADOW_BLUR = 0.02
_SMALLEST_TABLE_TOP = 0.1
_MARGIN_PIXELS = 4
_MARGIN_PER_ROW = 0.005  # covers half the width of a trace


class ChangeFinder:
    """Compares each frame with the last one drawn. When in doubt, it reports the whole picture."""

    def __init__(self, model: mujoco.MjModel, size: tuple[int, int]) -> None:
        self._model = model
        self._size = np.array(size)
        self._view_and_lights: bytes | None = None
        self._boxes = np.empty(0)
        self._marks: dict[bytes, Array] = {}
        self._read_model()

    def find(
        self, data: mujoco.MjData, scene: mujoco.MjvScene, drawing: Drawing, edited: bool
    ) -> mujoco.MjrRect:
        """The rectangle outside which this frame looks like the last. It may be empty."""
        if edited:
            self._read_model()
        model, eye = self._model, scene.camera[0]
        view = [eye.pos, eye.forward, eye.up, _frustum(eye, self._size)]
        lights = [data.light_xpos, data.light_xdir]
        planes = [data.geom_xpos[self._planes], data.geom_xmat[self._planes]]
        view_and_lights = b"".join(part.tobytes() for part in view + lights + planes)
        boxes = self._boxes_now(data)
        old_marks, self._marks = self._marks, drawing.bounds_by_mark()
        whole = mujoco.MjrRect(0, 0, *self._size)
        deforms = model.nflex or model.nskin or data.ten_wrapnum.any()
        mirrors = scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] and model.mat_reflectance.any()
        if (
            view_and_lights != self._view_and_lights
            or edited
            or deforms
            or mirrors
            or eye.orthographic
        ):
            self._view_and_lights, self._boxes = view_and_lights, boxes
            return whole
        pixel = (eye.frustum_top - eye.frustum_bottom) / eye.frustum_near / self._size[1]
        visible_shift = (
            _INVISIBLE_SHIFT_PIXELS * pixel * ((boxes - eye.pos) @ eye.forward).clip(min=0)
        )
        moved = (np.abs(boxes - self._boxes) > visible_shift[..., None]).any(axis=(1, 2))
        changed = [np.vstack([boxes[moved], self._boxes[moved]])]
        self._boxes[moved] = boxes[moved]
        if moved.any() and scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW]:
            lowest = np.append(self._boxes[..., 2], planes[0][:, 2]).min()
            for light in np.flatnonzero(model.light_castshadow & model.light_active).tolist():
                ends = self._shadow_ends(changed[0], light, data, lowest)
                if ends is None:
                    return whole
                changed.append(ends)
        all_marks = old_marks | self._marks
        changed_marks = [all_marks[key] for key in old_marks.keys() ^ self._marks.keys()]
        points = np.vstack([np.reshape(changed, (-1, 3)), *changed_marks])
        if not len(points):
            return mujoco.MjrRect(0, 0, 0, 0)
        return self._bounds(points, scene) or whole

    def _read_model(self) -> None:
        model = self._model
        visible = model.geom_group < VISIBLE_GROUPS
        self._planes = model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE
        self._geoms = visible & ~self._planes
        self._sites = model.site_group < VISIBLE_GROUPS
        opaque_materials = np.append(model.mat_rgba[:, 3] == 1, True)  # the last is for id -1
        self._table_tops = np.flatnonzero(
            visible
            & (model.geom_type == mujoco.mjtGeom.mjGEOM_BOX)
            & (model.geom_size[:, :2].min(axis=1) > _SMALLEST_TABLE_TOP)
            & (model.geom_rgba[:, 3] == 1)
            & opaque_materials[model.geom_matid]
            & (model.geom_castshadow != 0)
            & (model.body_weldid[model.geom_bodyid] == 0)
            & (model.body_mocapid[model.body_rootid[model.geom_bodyid]] < 0)
        )

    def _boxes_now(self, data: mujoco.MjData) -> Array:
        """Eight corners around each geom and site that is drawn."""
        reach = self._model.site_size[self._sites].sum(axis=1)[:, None, None]
        axes = data.site_xmat[self._sites].reshape(-1, 3, 3).transpose(0, 2, 1)
        site_boxes = data.site_xpos[self._sites, None] + reach * CUBE_CORNERS @ axes
        return np.vstack([geom_corners(self._model, data)[self._geoms], site_boxes])

    def _shadow_ends(
        self, boxes: Array, light: int, data: mujoco.MjData, lowest: float
    ) -> Array | None:
        """Where each box's shadow stops: on a table top that holds all of it, else at `lowest`."""
        model = self._model
        if model.light_type[light] == mujoco.mjtLightType.mjLIGHT_DIRECTIONAL:
            rays = np.broadcast_to(data.light_xdir[light], boxes.shape)
        else:
            rays = boxes - data.light_xpos[light]
        if (rays[..., 2] >= 0).any() or (data.geom_xmat[self._planes, 8] < 1).any():
            return None
        heights, per_metre_down = boxes[..., 2:], rays / -rays[..., 2:]
        ends = boxes + per_metre_down * (heights - lowest)
        for table in self._table_tops[data.geom_xmat[self._table_tops, 8] == 1]:
            drop = heights - (data.geom_xpos[table, 2] + model.geom_size[table, 2])
            landings = boxes + per_metre_down * drop
            on_table = (landings - data.geom_xpos[table]) @ data.geom_xmat[table].reshape(3, 3)
            inside = np.abs(on_table[..., :2]) < model.geom_size[table, :2] - _SHADOW_BLUR
            caught = (inside & (drop > -_SHADOW_BLUR)).all(axis=(1, 2))
            ends[caught] = landings[caught]
        return ends

    def _bounds(self, points: Array, scene: mujoco.MjvScene) -> mujoco.MjrRect | None:
        eye = scene.camera[0]
        axes = np.array([np.cross(eye.forward, eye.up), eye.up, eye.forward], float)
        in_camera = axes @ (points - (eye.pos + scene.camera[1].pos) / 2).T
        sideways, depth = in_camera[:2], in_camera[2]
        if depth.min() < eye.frustum_near + _SHADOW_BLUR:
            return None
        low, high = _frustum(eye, self._size) / eye.frustum_near
        pixels_per_slope = self._size / (high - low)
        margin = _MARGIN_PIXELS + _MARGIN_PER_ROW * self._size[1]
        first = (((sideways - _SHADOW_BLUR) / depth).min(axis=1) - low) * pixels_per_slope - margin
        last = (((sideways + _SHADOW_BLUR) / depth).max(axis=1) - low) * pixels_per_slope + margin
        first, last = np.clip([first, last], 0, self._size).astype(int)
        return mujoco.MjrRect(*first, *(last - first))


def crop_view(scene: mujoco.MjvScene, size: tuple[int, int], part: mujoco.MjrRect) -> None:
    """Cut the scene's view down to what one rectangle of the picture shows."""
    for eye in scene.camera:
        low, high = _frustum(eye, np.array(size))
        pixel = (high - low) / size
        left, bottom = low + pixel * (part.left, part.bottom)
        width, height = pixel * (part.width, part.height)
        eye.frustum_center, eye.frustum_width = left + width / 2, width / 2
        eye.frustum_bottom, eye.frustum_top = bottom, bottom + height


def _frustum(eye: mujoco.MjvGLCamera, size: Array) -> Array:
    """The bottom left and top right corners of the near plane."""
    bottom, top = eye.frustum_bottom, eye.frustum_top
    half_width = eye.frustum_width or (top - bottom) * size[0] / size[1] / 2
    centre = eye.frustum_center
    return np.array([[centre - half_width, bottom], [centre + half_width, top]])
