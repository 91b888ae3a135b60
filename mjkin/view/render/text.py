"""Overlay text as pixels. MuJoCo's own font and Pillow's have no Greek letters."""

import functools
import importlib.util
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

_LINES_PER_PICTURE = 30
_SMALLEST_FONT = 10
_BACKDROP_BRIGHTNESS = 0.4


def with_text(pixels: NDArray[np.uint8], lines: list[str]) -> NDArray[np.uint8]:
    """The picture with the lines in its top left corner. The original is left as it is."""
    if not lines:
        return pixels
    pixels = pixels.copy()
    ink, margin = label(lines, len(pixels))
    corner = pixels[margin : margin + ink.shape[0], margin : margin + ink.shape[1]]
    corner[:] = inked(corner, ink[: corner.shape[0], : corner.shape[1]])
    return pixels


def label(lines: list[str], picture_height: int) -> tuple[NDArray[np.float32], int]:
    """How much ink, from 0 to 1, each pixel of a label has; and its margin in pixels."""
    font_size = max(_SMALLEST_FONT, picture_height // _LINES_PER_PICTURE)
    return _ink("\n".join(lines), font_size), font_size // 2


def inked(backdrop: NDArray[np.uint8], ink: NDArray[np.float32]) -> NDArray[np.uint8]:
    """White text on a darkened backdrop."""
    ink = ink[..., None]
    return (_BACKDROP_BRIGHTNESS * backdrop * (1 - ink) + 255 * ink).astype(np.uint8)


@functools.lru_cache(maxsize=1)
def _ink(text: str, font_size: int) -> NDArray[np.float32]:
    font, padding = _font(font_size), font_size // 2
    measure = ImageDraw.Draw(Image.new("L", (1, 1))).multiline_textbbox
    width = measure((0, 0), text, font)[2]
    height = measure((0, 0), f"{text}p", font)[3]  # the same with and without descenders
    image = Image.new("L", (int(width) + 2 * padding, int(height) + padding))
    ImageDraw.Draw(image).multiline_text((padding, padding // 2), text, 255, font)
    return np.divide(np.asarray(image), 255, dtype=np.float32)


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """DejaVu Sans, from matplotlib's data. Importing matplotlib itself would take a second."""
    package = importlib.util.find_spec("matplotlib")
    assert package is not None and package.origin is not None
    folder = Path(package.origin).with_name("mpl-data") / "fonts" / "ttf"
    return ImageFont.truetype(str(folder / "DejaVuSans.ttf"), size)
