"""File names that users give, and the one way in which a finished file is written."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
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


def cache_folder() -> Path:
    """Where results that are slow to make are kept. It may be deleted at any time."""
    return expanded(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "mjkin"


@contextmanager
def atomic_write(target: Path, error: type[MjkinError]) -> Iterator[Path]:
    """A path to write to, whose file replaces `target` if the block ends without an exception.

    It has the target's name, in a new private folder, so nobody can plant a link at it.
    An `OSError` is raised as `error`.
    """
    try:
        destination = target.resolve()  # a target that is a link stays one
        with tempfile.TemporaryDirectory(prefix=".mjkin-", dir=destination.parent) as folder:
            staged = Path(folder) / target.name
            yield staged
            with staged.open("rb") as file:
                os.fsync(file.fileno())  # some file systems report a full disk only now
            if destination.is_file():
                shutil.copymode(destination, staged)
            staged.replace(destination)
    except OSError as cause:
        raise error(
            f"Cannot write {str(target)!r}: {cause.strerror or cause}. Choose a folder that "
            "exists, can be written and has room. A file of that name is left as it was."
        ) from cause
