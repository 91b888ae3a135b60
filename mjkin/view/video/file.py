"""The half of a `VideoWriter` that runs in the child process: it renders, and owns the file."""

import contextlib
from pathlib import Path

from mjkin.errors import RenderError, listed
from mjkin.paths import Claim
from mjkin.view.render.frame import Frame
from mjkin.view.render.png import png_bytes
from mjkin.view.render.renderer import Renderer
from mjkin.view.render.viewpoints import Viewpoint
from mjkin.view.video.encoder import CONTAINERS, Encoder


class _Discarded(Exception):
    """Leaves `Claim.replacing` without replacing anything."""


class VideoFile:
    """A new file is written in place, so that it plays however the recording ends.

    A file that is already there is replaced only once the recording has ended well.
    """

    def __init__(
        self,
        path: Path,
        container: str,
        size: tuple[int, int],
        fps: float,
        quality: str,
        live: bool,
    ) -> None:
        self._live = live
        self._renderer = Renderer(size, quality)
        self._encoder: Encoder | None = None
        self._has_frames = self._failed = False
        with contextlib.ExitStack() as closing:
            self._claim = Claim(path, RenderError)
            closing.callback(self._claim.release)
            _check_replaceable(path)
            if container != "png":
                if _has_content(path):
                    path = closing.enter_context(self._claim.replacing())
                self._encoder = Encoder(path, container, size, fps)
            self._closing = closing.pop_all()

    def add(self, frame: Frame, viewpoint: Viewpoint | None) -> None:
        """Render a frame, and append it to the video or make it the still."""
        try:
            pixels = self._renderer.next_rgb(frame, viewpoint)
            if self._encoder:
                self._encoder.write(pixels)
            else:
                with self._claim.replacing() as staged:
                    staged.write_bytes(png_bytes(pixels))
        except BaseException:
            self._failed = True
            raise
        self._has_frames = True

    def close(self, complete: bool | None = None) -> None:
        """Finish the file. Only a `complete` video replaces an earlier one.

        It is None when the parent process has ended. A live recording is complete then.
        """
        complete = self._live if complete is None else complete
        with contextlib.suppress(_Discarded), self._closing:
            self._renderer.close()
            if self._encoder:
                self._encoder.close()
            if self._failed or not (complete and self._has_frames):
                raise _Discarded


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _check_replaceable(path: Path) -> None:
    """Refuse a file that, by its name and by its content, is something other than a video."""
    if not _has_content(path) or path.resolve().suffix.lower() in CONTAINERS:
        return
    with path.open("rb") as file:
        is_mp4 = file.read(8)[4:] == b"ftyp"
    if not is_mp4:
        raise RenderError(
            f"{path.resolve()} is not a video, and would be lost. "
            f"Choose a name that ends in one of {listed(CONTAINERS)}."
        )
