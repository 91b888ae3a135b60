"""File names that users give."""

import os
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """The absolute path, with `~` for a home folder. A name such as `~run.mp4` is kept."""
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 (Path's raises for such a name)
