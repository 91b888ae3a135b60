"""What overlays add to one frame, and how its lines and arrows are put into a scene."""

import itertools
from dataclasses import dataclass, field

import mujoco
import numpy as np

from mjkin.spatial import Array
from mjkin.view.render.viewpoints import CUBE_CORNERS

MOST_OVERLAY_GEOMS = 10_000
_SHORTEST_SEGMENT = 1e-6
_LINE_WIDTH_PER_ROW = 1 / 240
_ARROW_GLOW = 0.4
_HEAD_RADII = 2.0
_ARROW_END_RADII = 15.0
_MOST_OPAQUE_LINE = (1.0, 1.0, 1.0, 0.99)  # an opaque line is drawn again, brighter, per light
_ZEROS = np.zeros(9)


@dataclass
class Drawing:
    """The marks of one frame, in world coordinates.

    Attributes:
        lines: Each is its points and its colour.
        arrows: Each is its tail, its tip, its radius and its colour.
        texts: Shown one below the other.
    """

    lines: list[tuple[Array, Array]] = field(default_factory=list)
    arrows: list[tuple[Array, Array, float, Array]] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)

    def add_to(self, scene: mujoco.MjvScene, picture_height: int) -> None:
        """Append the lines and arrows to a scene, as many as it has room for."""
        for tail, tip, radius, rgba in self.arrows:
            # MuJoCo's arrow covers half of its segment, and its head grows with its length.
            longest = _ARROW_END_RADII * radius
            neck = tip + (tail - tip) * longest / max(longest, mujoco.mju_dist3(tail, tip))
            _connect(scene, mujoco.mjtGeom.mjGEOM_CYLINDER, tail, neck, radius, rgba)
            _connect(scene, mujoco.mjtGeom.mjGEOM_ARROW, neck, 2 * tip - neck, radius, rgba)
        width = max(1.5, picture_height * _LINE_WIDTH_PER_ROW)
        for points, colour in self.lines:
            rgba = np.minimum(colour, _MOST_OPAQUE_LINE)
            for start, end in itertools.pairwise(points):
                _connect(scene, mujoco.mjtGeom.mjGEOM_LINE, start, end, width, rgba)

    def bounds_by_mark(self) -> dict[bytes, Array]:
        """Points that enclose each arrow and line segment, keyed by its place and colour."""
        bounds = {}
        for tail, tip, radius, rgba in self.arrows:
            around = _HEAD_RADII * radius * CUBE_CORNERS
            points = np.vstack([tail + around, tip + around])
            bounds[points.tobytes() + rgba.tobytes()] = points
        for points, rgba in self.lines:
            for start in range(len(points) - 1):
                segment = points[start : start + 2]
                bounds[segment.tobytes() + rgba.tobytes()] = segment
        return bounds


def _connect(
    scene: mujoco.MjvScene, kind: int, start: Array, end: Array, width: float, rgba: Array
) -> None:
    if scene.ngeom == scene.maxgeom or mujoco.mju_dist3(start, end) < _SHORTEST_SEGMENT:
        return
    geom = scene.geoms[scene.ngeom]
    mujoco.mjv_initGeom(geom, kind, _ZEROS[:3], _ZEROS[:3], _ZEROS, rgba.astype(np.float32))
    mujoco.mjv_connector(geom, kind, width, start, end)
    geom.category = mujoco.mjtCatBit.mjCAT_DECOR
    geom.castshadow = False
    geom.emission = _ARROW_GLOW
    scene.ngeom += 1
