"""Encoding one picture."""

import imageio.v3 as imageio
import numpy as np
from numpy.typing import NDArray


def png_bytes(pixels: NDArray[np.uint8]) -> bytes:
    """The content of a PNG file."""
    return imageio.imwrite("<bytes>", pixels, extension=".png")
