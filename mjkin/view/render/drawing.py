"""What overlays add to one frame, and how it is put into a scene and onto a picture."""

import functools
import itertools
from dataclasses import dataclass, field

import mujoco
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from mjkin.spatial import Array
from mjkin.view.render.viewpoints import CUBE_CORNERS

MOST_OVERLAY_GEOMS = 10_000
_SHORTEST_SEGMENT = 1e-6
_LINE_WIDTH_PER_ROW = 1 / 240
_TEXT_ROWS_PER_PICTURE = 30
_ARROW_GLOW = 0.4
_HEAD_RADII = 2.0
_ARROW_END_RADII = 15.0
_MOST_OPAQUE_LINE = (1.0, 1.0, 1.0, 0.99)  # an opaque line is drawn again, brighter, per light
_ZEROS = np.zeros(9)


@dataclass
class Drawing:
    """In world coordinates.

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

    def pieces(self) -> dict[bytes, Array]:
        """Points around each arrow and line segment, by a key that changes when its look does."""
        pieces = {}
        for tail, tip, radius, rgba in self.arrows:
            around = _HEAD_RADII * radius * CUBE_CORNERS
            points = np.vstack([tail + around, tip + around])
            pieces[points.tobytes() + rgba.tobytes()] = points
        for points, rgba in self.lines:
            for start in range(len(points) - 1):
                segment = points[start : start + 2]
                pieces[segment.tobytes() + rgba.tobytes()] = segment
        return pieces

    def captioned(self, pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """The picture with the texts in its top left corner. The original is left as it is."""
        if not self.texts:
            return pixels
        pixels = pixels.copy()
        font_size = max(10, len(pixels) // _TEXT_ROWS_PER_PICTURE)
        label = _label("\n".join(self.texts), font_size)
        margin = font_size // 2
        corner = pixels[margin : margin + label.shape[0], margin : margin + label.shape[1]]
        ink = label[: corner.shape[0], : corner.shape[1], None]
        corner[:] = 0.4 * corner * (1 - ink) + 255 * ink
        return pixels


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


@functools.lru_cache(maxsize=1)
def _label(text: str, font_size: int) -> NDArray[np.float32]:
    """How much ink is on each pixel of a padded label."""
    font, padding = _font(font_size), font_size // 2
    box = ImageDraw.Draw(Image.new("L", (1, 1))).multiline_textbbox((0, 0), text, font)
    line_count = text.count("\n") + 1
    height = max(box[3], line_count * (font_size + 4) - 4)  # the same with and without descenders
    label = Image.new("L", (int(box[2]) + 2 * padding, int(height) + padding + padding // 2))
    ImageDraw.Draw(label).multiline_text((padding, padding // 2), text, 255, font)
    return np.divide(np.asarray(label), 255, dtype=np.float32)


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
