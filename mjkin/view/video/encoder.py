"""Pictures to a file, through ffmpeg."""

import contextlib
import fcntl
import subprocess
import sys
import tempfile
from fractions import Fraction
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from numpy.typing import NDArray

from mjkin.errors import RenderError
from mjkin.processes import last_lines

CONTAINERS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska", ".gif": "gif", ".png": "png"}
_FRAGMENT_SECONDS = 0.25
_KEYFRAME_SECONDS = 2.0
_LARGEST_PIPE = 1 << 20


def find_ffmpeg() -> tuple[str, str]:
    """The ffmpeg program, and what it prints about its version and its MP4 options."""
    try:
        program = imageio_ffmpeg.get_ffmpeg_exe()
        done = subprocess.run(
            [program, "-h", "muxer=mp4"], stdin=subprocess.DEVNULL, capture_output=True, check=True
        )
    except (RuntimeError, OSError, subprocess.CalledProcessError) as error:
        raise RenderError(
            f"ffmpeg does not run ({error}). Unset IMAGEIO_FFMPEG_EXE if it is set, or install it:"
            "\n  pip install --force-reinstall imageio-ffmpeg"
        ) from None
    return program, (done.stderr + done.stdout).decode(errors="replace")


class Encoder:
    """Writes as it goes, so that the file plays even if ffmpeg is killed.

    Args:
        keyframe_interval: Frames from one key frame to the next; by default two seconds' worth.
    """

    def __init__(
        self,
        path: Path,
        container: str,
        size: tuple[int, int],
        fps: float,
        *,
        keyframe_interval: int | None = None,
    ) -> None:
        keyframe_interval = keyframe_interval or max(1, round(_KEYFRAME_SECONDS * fps))
        self._name = path.name
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as ffmpeg)
        program, ffmpeg_help = find_ffmpeg()
        rate = Fraction(fps).limit_denominator(10_000)
        source = f"-f rawvideo -pixel_format rgb24 -video_size {size[0]}x{size[1]}"
        options = (
            f"-y -loglevel error -xerror -filter_threads 1 "
            f"{source} -framerate {rate} -probesize 32 -i pipe:0 "
            f"{_codec(container, keyframe_interval, ffmpeg_help)} -flush_packets 1 -f {container}"
        )
        self._ffmpeg = subprocess.Popen(
            [program, *options.split(), f"file:{path}"],
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            restore_signals=False,  # so that it reports a file size limit instead of dying of it
        )
        assert self._ffmpeg.stdin is not None
        self._pipe = self._ffmpeg.stdin
        if sys.platform == "linux":  # with room for a picture, rendering need not wait for ffmpeg
            with contextlib.suppress(OSError):
                fcntl.fcntl(
                    self._pipe, fcntl.F_SETPIPE_SZ, min(3 * size[0] * size[1], _LARGEST_PIPE)
                )

    def write(self, pixels: NDArray[np.uint8]) -> None:
        """Append a picture."""
        try:
            self._pipe.write(pixels.data)
            self._pipe.flush()
        except OSError:
            raise self._failure() from None

    def close(self) -> None:
        """Finish the file."""
        with contextlib.suppress(OSError):
            self._pipe.close()
        if self._ffmpeg.wait() != 0:
            raise self._failure()
        self._log.close()

    def _failure(self) -> RenderError:
        status = self._ffmpeg.wait()
        cause = last_lines(self._log) or "It was killed"
        return RenderError(
            f"ffmpeg stopped with status {status} while writing {self._name}: {cause}. "
            "Check the free disk space and memory. A new file keeps what was written until then; "
            "an earlier file of that name is left as it was."
        )


def _codec(container: str, keyframe_interval: int, ffmpeg_help: str) -> str:
    if container == "gif":
        # One palette for the whole file would keep every picture in memory until the end, and so
        # would imageio's GIF writer.
        return (
            "-vf split[a][b];[a]palettegen=stats_mode=single[p];"
            "[b][p]paletteuse=new=1:dither=bayer:bayer_scale=5"
        )
    h264 = (
        "-vf scale=out_color_matrix=bt709,format=yuv420p,"
        "setparams=colorspace=bt709:color_primaries=bt709:color_trc=bt709 "
        "-c:v libx264 -preset superfast -tune zerolatency -crf 20 "
        f"-g {keyframe_interval}"
    )
    if container == "matroska":
        return f"{h264} -cluster_time_limit {round(_FRAGMENT_SECONDS * 1e3)}"
    # From ffmpeg 7.1 on, a file written in fragments can end as an ordinary MP4.
    layout = "hybrid_fragmented" if "hybrid_fragmented" in ffmpeg_help else "empty_moov"
    return f"{h264} -movflags +{layout} -frag_duration {round(_FRAGMENT_SECONDS * 1e6)}"
