"""What Jupyter shows for an `Env` and for a finished recording."""

import base64
import html
import logging
import os
from pathlib import Path
from urllib.parse import quote

from mjkin.errors import RenderError
from mjkin.sim import Env
from mjkin.view.camera import Camera
from mjkin.view.render.png import png_bytes

_LARGEST_EMBEDDED_FILE = 20_000_000  # bytes


def env_as_png(env: Env) -> bytes | None:
    """An overview of the scene as it is now. With None, Jupyter shows the text instead."""
    if env.closed:
        return None
    try:
        with Camera(env, quality="best") as camera:
            return png_bytes(camera.rgb())
    except RenderError as error:
        logging.getLogger("mjkin").warning("The scene cannot be shown. %s", error)
        return None


def recording_as_html(path: Path) -> str | None:
    """A player or a picture. A small file is embedded, so that the notebook can be shared alone."""
    if not path.is_file():
        return None
    suffix = path.suffix.lower()
    is_image = suffix in (".gif", ".png")
    if path.stat().st_size > _LARGEST_EMBEDDED_FILE:
        source = quote(os.path.relpath(path))
    else:
        media_type = f"image/{suffix[1:]}" if is_image else "video/mp4"
        source = f"data:{media_type};base64,{base64.b64encode(path.read_bytes()).decode()}"
    if is_image:
        return f'<img src="{source}" alt="{html.escape(path.name)}">'
    return f'<video src="{source}" controls loop style="max-width: 100%"></video>'
