"""File names that users give, and how files are written so that none harms another."""

import fcntl
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mjkin.errors import MjkinError

_MCAP_MAGIC = b"\x89MCAP"
_claims: weakref.WeakSet["Claim"] = weakref.WeakSet()


def expanded(path: str | os.PathLike[str]) -> Path:
    """The absolute path, with `~` for a home folder. A name such as `~run.mp4` is kept."""
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 (Path's raises for such a name)


def checked_path(path: object, error: type[MjkinError], example: str = "") -> Path:
    """`path`, expanded. It must be a file name."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        such_as = f" such as {example!r}" if example else ""
        raise error(f"path must be a file name{such_as}, but is {path!r}.")
    return expanded(path)


def cache_folder() -> Path:
    """Where results that are slow to make are kept. It may be deleted at any time."""
    return expanded(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "mjkin"


@contextmanager
def atomic_write(target: Path, error: type[MjkinError]) -> Iterator[Path]:
    """A path to write to, whose file replaces `target` if the block ends without an exception.

    It has the target's name, in a new private folder, so nobody can plant a link at it. A trial
    file is never replaced, nor is a file that a `Claim` holds. An `OSError` is raised as `error`.
    """
    with _reported(target, error):
        _check_replaceable(target, error)
        with _staged(target) as staged:
            yield staged
            _check_replaceable(target, error)


class Claim:
    """The sole right to write a file that stays open for long, such as a log or a video.

    It holds against other claims and against `atomic_write`, in all processes, until it is
    released or dropped, or its process ends. A forked child does not inherit it. Making one
    leaves an existing file as it is, and creates an empty one if there is none.

    Args:
        error: What is raised if the file is taken or cannot be written.
        is_trial: Whether a trial is to be written. Nothing else may replace a trial file.
        take_over: Whether to end a writer in this process that holds the file, if that writer
            has set `on_take_over`.
        writer: What the error calls the holder of a file that is taken.

    Attributes:
        created: Whether there was no such file before.
        on_take_over: Set it to a function that finishes the file and releases the claim.
    """

    def __init__(
        self,
        path: Path,
        error: type[MjkinError],
        *,
        is_trial: bool = False,
        take_over: bool = False,
        writer: str = "recorder",
    ) -> None:
        self._lock: int | None = None
        self._path, self._error = path, error
        self.on_take_over: Callable[[], None] | None = None
        with _reported(path, error):
            for other in list(_claims) if take_over else ():
                if other.on_take_over and other._holds(path):
                    other.on_take_over()
            if not is_trial:
                _refuse_trial(path, error)
            self.created = not path.exists()
            _claims.add(self)
            while not _is_device(path) and not self._holds(path):  # it may be replaced meanwhile
                self._hold(_locked(path, os.O_CREAT, fcntl.LOCK_EX, error, writer))

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """Like `atomic_write`, for the holder. The claim passes to the new file.

        That file may be left open, and written to afterwards.
        """
        with _reported(self._path, self._error):
            lock = None
            try:
                with _staged(self._path) as staged:
                    yield staged
                    if self._lock is not None:
                        lock = _locked(staged, 0, fcntl.LOCK_EX, self._error)
                lock, self._lock = self._lock, lock
            finally:
                if lock is not None:
                    os.close(lock)

    def release(self) -> None:
        """Give the file up. If it was created and is still empty, it is removed."""
        with suppress(OSError):
            if self._holds(self._path) and self.created and not self._path.stat().st_size:
                self._path.resolve().unlink()
            if self._lock is not None:
                fcntl.flock(self._lock, fcntl.LOCK_UN)  # a child may not have closed its copy yet
        self._hold(None)

    def __del__(self) -> None:
        self._hold(None)

    def _hold(self, lock: int | None) -> None:
        earlier, self._lock = self._lock, lock
        if earlier is not None:
            os.close(earlier)

    def _holds(self, path: Path) -> bool:
        if self._lock is None or not path.exists():
            return False
        return os.path.samestat(os.fstat(self._lock), path.stat())


def _drop_inherited_claims() -> None:
    for claim in _claims:
        claim._hold(None)


os.register_at_fork(after_in_child=_drop_inherited_claims)


def _locked(
    path: Path, flags: int, kind: int, error: type[MjkinError], writer: str = "recorder"
) -> int:
    """A descriptor of the file, which holds a lock of that kind until it is closed."""
    descriptor = os.open(path, os.O_RDWR | flags, 0o666)
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise error(
            f"Another {writer} is writing {path}, in this process or another. "
            "Close it, or choose another name."
        ) from None
    except OSError:
        pass  # some cluster file systems have no locks, and must still take files
    return descriptor


def _check_replaceable(path: Path, error: type[MjkinError]) -> None:
    if path.is_file():
        os.close(_locked(path, 0, fcntl.LOCK_SH, error))
        _refuse_trial(path, error)


def _refuse_trial(path: Path, error: type[MjkinError]) -> None:
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(_MCAP_MAGIC)) == _MCAP_MAGIC:
                raise error(f"{path} is a trial file, and would be lost. Write to another name.")


def _is_device(path: Path) -> bool:
    """Whether it is such as /dev/null or a pipe, which can be written to but not replaced."""
    return path.is_char_device() or path.is_fifo()


@contextmanager
def _staged(target: Path) -> Iterator[Path]:
    if _is_device(target):
        yield target
        return
    destination = Path(os.path.realpath(target))  # a target that is a link stays one
    with tempfile.TemporaryDirectory(prefix=".mjkin-", dir=destination.parent) as folder:
        staged = Path(folder) / target.name
        yield staged
        with staged.open("rb") as file:
            os.fsync(file.fileno())  # some file systems report a full disk only now
        if destination.is_file():
            shutil.copymode(destination, staged)
        staged.replace(destination)


@contextmanager
def _reported(path: Path, error: type[MjkinError]) -> Iterator[None]:
    try:
        yield
    except OSError as cause:
        remedy = "Choose a folder that can be written and has room"
        if isinstance(cause, FileNotFoundError):
            remedy = "Make its folder first"
        raise error(
            f"Cannot write {path}: {cause.strerror or cause}. {remedy}. "
            "Any file of that name is left as it was."
        ) from cause
