"""File names that users give."""

import os
from pathlib import Path

from mjkin.errors import MjkinError


def expanded(path: str | os.PathLike[str]) -> Path:
    """The absolute path, with `~` for a home folder. A name such as `~run.mp4` is kept."""
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 (Path's raises for such a name)


def checked_path(path: object, error: type[MjkinError], example: str = "") -> Path:
    """`path`, expanded. It must be a file name."""
    if not isinstance(path, str | os.PathLike):
        such_as = f" such as {example!r}" if example else ""
        raise error(f"path must be a file name{such_as}, but is {path!r}.")
    return expanded(path)
