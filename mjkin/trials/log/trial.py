"""A trial read back from its file."""

import dataclasses
import functools
import io
import itertools
import math
import sys
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from mjkin.errors import TrialError
from mjkin.paths import atomic_write, checked_path
from mjkin.scene.specs import FilePath
from mjkin.spatial import Array, positive
from mjkin.trials import spreadsheet
from mjkin.trials.figure.drawing import draw_figure
from mjkin.trials.log import format
from mjkin.trials.log.file_reader import Contents, read_file
from mjkin.trials.log.replay import Replay
from mjkin.trials.log.signals import Signals

_BREAKS = ("reset", "restore", "rebuild")
_CSV_ROWS_AT_ONCE = 1000
_NOTEBOOK_DPI = 72


@dataclass(frozen=True)
class TrialEvent:
    """A break in a trial.

    Attributes:
        kind: "reset", "restore" or "rebuild".
        row: The first row after it.
        elapsed: When it happened, on the clock of `Trial.elapsed`.
    """

    kind: str
    row: int
    elapsed: float


class Trial:
    """What `load_trial` gives: `trial[name]` is a read-only array with one row per step.

    In rows where a signal has no value it is NaN, or "" if it is text. Poses are seven numbers:
    x, y, z and the quaternion x, y, z, w. For a signal that is large and seldom recorded, such as
    a picture, use `samples()`. In Jupyter a trial shows itself as its plot.

    Attributes:
        path: The file.
        complete: False if the file ends early, as it does when its writer was killed.
        metadata: The format version, the date, and the versions of the libraries that made it.
        robots: By "robot0", "robot1"...: its `joint_names`, `joint_units`, `joint_limits`,
            `base_body`, `tip_body`, `prefix` and `ft_sensors`.
        events: The resets, restores and rebuilds.
    """

    def __init__(self, path: Path, contents: Contents) -> None:
        self.path = path
        self.complete = contents.complete
        self.metadata = contents.metadata
        self.robots = {
            e["name"]: _robot_description(e) for e in contents.events if e["kind"] == "robot"
        }
        self.events = [
            TrialEvent(event["kind"], event["row"], event["elapsed"])
            for event in contents.events
            if event["kind"] in _BREAKS
        ]
        self._contents = contents
        self._arrays: dict[str, NDArray[Any]] = {}
        self._signals = Signals(contents)

    @property
    def time(self) -> Array:
        """`env.time` at each row. It starts again at a reset."""
        return self["time"]

    @property
    def elapsed(self) -> Array:
        """Like `time`, but it runs on through resets and restores. Videos and plots use it."""
        return self["elapsed"]

    @property
    def span(self) -> tuple[float, float]:
        """`elapsed` at the first state and at the last, which follows the last row's step."""
        states = self._contents.index[format.STATES_TOPIC]
        return states[0].elapsed[0], max(entry.elapsed[1] for entry in states)

    @property
    def state_rate(self) -> float:
        """How many states of the whole scene it holds for each second, on average."""
        count = sum(entry.length for entry in self._contents.index[format.STATES_TOPIC])
        first, last = self.span
        return count / (last - first) if last > first else math.inf

    @property
    def names(self) -> list[str]:
        """The name of every signal."""
        return list(self._signals.names)

    @property
    def episodes(self) -> list[slice]:
        """The rows between resets and restores, as in `trial.time[trial.episodes[-1]]`."""
        count = self._contents.row_count
        breaks = {min(event.row, count) for event in self.events if event.kind != "rebuild"}
        rows = sorted({0, count, *breaks})
        return [slice(start, stop) for start, stop in itertools.pairwise(rows)]

    def __contains__(self, name: object) -> bool:
        return name in self._signals.names

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._arrays:
            self._arrays[name] = self.read(name, slice(None))
            self._arrays[name].flags.writeable = False
        return self._arrays[name]

    def __copy__(self) -> "Trial":
        """One that shares no cache or model with this one, so another thread can read it."""
        return Trial(self.path, dataclasses.replace(self._contents))

    def __repr__(self) -> str:
        ending = "" if self.complete else ", incomplete"
        size = f"{self._contents.row_count} rows, {len(self.names)} signals"
        return f"<Trial {self.path.name}: {size}{ending}>"

    def _repr_png_(self) -> bytes | None:
        """Jupyter shows the standard plot, or just the text if there is none to draw."""
        try:
            figure = draw_figure(self)
        except TrialError:
            return None
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=_NOTEBOOK_DPI)
        return picture.getvalue()

    def read(self, name: str, rows: slice) -> NDArray[Any]:
        """Some rows of a signal, or of "time" or "elapsed", without loading the others.

        For example `trial.read("robot0/tcp_pose", trial.episodes[3])`.
        """
        start, stop, step = self._checked_rows(rows)
        return self._signals.by_row(name, start, stop)[::step]

    def samples(self, name: str) -> tuple[Array, NDArray[Any]]:
        """A signal only where it has values, with no gaps filled: `(elapsed, values)`."""
        samples = self._signals.samples(name, 0, sys.maxsize)
        return samples.elapsed, samples.values

    def last_value(self, name: str, rows: slice) -> Any:
        """The last value recorded in those rows or right after their last step; None if none.

        For example `trial.last_value("success", trial.episodes[3])`.
        """
        start, stop, _ = self._checked_rows(rows)
        return self._signals.last_value(name, start, stop) if start < stop else None

    def state_at(self, elapsed: float) -> tuple[mujoco.MjModel, mujoco.MjData]:
        """The whole scene at a moment, with its poses computed: `data.body("cube").xpos`.

        Between the states that were kept, `qpos` is interpolated and the rest is held. The data
        is new; the model is shared between calls, and shows the edits made up to the last one.
        """
        return self._replay.state_at(self._checked_moment(elapsed))

    def save_model(self, path: FilePath, *, elapsed: float | None = None) -> None:
        """Write the scene, as first saved or as rebuilt by a later moment, to a `.mjz` file."""
        moment = self.span[0] if elapsed is None else self._checked_moment(elapsed)
        with atomic_write(output_path(self, path), TrialError) as staged:
            staged.write_bytes(self._replay.archive_at(moment))

    def to_npz(self, path: FilePath, names: Iterable[str] | None = None) -> None:
        """Write `time`, `elapsed` and the signals `names` (by default all), for `numpy.load`."""
        arrays = self._selected(names)
        # Not np.savez, whose own arguments would clash with a signal called "file".
        with (
            atomic_write(output_path(self, path), TrialError) as staged,
            zipfile.ZipFile(staged, "w") as archive,
        ):
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)

    def to_csv(self, path: FilePath, names: Iterable[str] | None = None) -> None:
        """Write `time`, `elapsed` and the signals `names` (by default all), a column per number."""
        arrays = self._selected(names)
        header = [c for n, a in arrays.items() for c in spreadsheet.column_names(n, a.shape[1:])]
        texts = (t for a in arrays.values() if a.dtype.kind == "U" for t in np.unique(a).tolist())
        ascii_only = all(text.isascii() for text in itertools.chain(header, texts))
        rows = _table_rows(list(arrays.values()))
        spreadsheet.write_csv(output_path(self, path), header, rows, ascii_only=ascii_only)

    @functools.cached_property
    def _replay(self) -> Replay:
        return Replay(self._contents)

    def _checked_rows(self, rows: object) -> tuple[int, int, int]:
        if not isinstance(rows, slice) or (rows.step or 1) < 1:
            raise TrialError(f"rows must be a slice that runs forwards, but is {rows!r}.")
        start, stop, step = rows.indices(self._contents.row_count)
        return start, max(start, stop), step

    def _checked_moment(self, elapsed: object) -> float:
        moment = positive(elapsed, "elapsed", TrialError, or_zero=True)
        first, last = self.span
        if moment > last:  # a file that was cut short has rows after its last state
            last = max([last, *self.read("elapsed", slice(-1, None))])
        if not first - 1e-6 <= moment <= last + 1e-6:
            raise TrialError(f"The trial runs from {first:g} to {last:g} s, not to {moment:g} s.")
        return moment

    def _selected(self, names: Iterable[str] | None) -> dict[str, NDArray[Any]]:
        chosen = self.names if names is None else [names] if isinstance(names, str) else names
        return {name: self[name] for name in ("time", "elapsed", *chosen)}


def load_trial(path: FilePath, *, salvage: bool = False, in_memory: bool = True) -> Trial:
    """Read a file that `TrialLog` wrote, in this or any earlier release.

    A file that ends early loads as far as it goes, with a warning and `complete` False.

    Args:
        salvage: Whether to load a damaged file as far as the damage, in place of refusing it.
        in_memory: Whether to hold the compressed file in memory. If False, it is read from the
            disk as needed and must stay as it is; use `Trial.read` to go through a huge one.

    Raises:
        TrialError: The file is missing, damaged, not a trial file, or of a newer format.
    """
    path = checked_path(path, TrialError, "run.mcap")
    return Trial(path, read_file(path, salvage=salvage, in_memory=in_memory))


def as_trial(trial: Trial | FilePath) -> Trial:
    """`trial`, opened on the disk if it is a path."""
    return trial if isinstance(trial, Trial) else load_trial(trial, in_memory=False)


def output_path(trial: Trial, path: FilePath) -> Path:
    """A checked path for something made from `trial`, which must never replace the trial."""
    path = checked_path(path, TrialError)
    if path.is_dir():
        raise TrialError(f"Cannot write {path}: it is a folder. Add a file name.")
    if path.exists() and trial.path.exists() and path.samefile(trial.path):
        raise TrialError(f"{path} is the trial file itself. Write to another name.")
    if path.suffix.lower() == ".mcap":
        raise TrialError(f"{path} is the name of a trial file. Write to another name.")
    if not path.parent.is_dir():
        raise TrialError(f"Cannot write {path}: there is no folder {path.parent}. Make it first.")
    return path


def checked_span(trial: Trial, start: float | None, end: float | None) -> tuple[float, float]:
    """The part of `start` to `end` that the trial covers."""
    first, last = trial.span
    begin = first if start is None else positive(start, "start", TrialError, or_zero=True)
    finish = last if end is None else positive(end, "end", TrialError, or_zero=True)
    if max(begin, first) > min(finish, last) + 1e-6:
        raise TrialError(
            f"Nothing lies between start={begin:g} and end={finish:g}: "
            f"the trial runs from {first:g} to {last:g} s."
        )
    return min(max(begin, first), last), max(min(finish, last), first)


def _robot_description(event: dict[str, Any]) -> dict[str, Any]:
    robot = {k: v for k, v in event.items() if k not in ("kind", "name", *format.STAMP_NAMES)}
    limits = np.array(robot["joint_limits"], float)
    return robot | {"joint_limits": np.where(np.isnan(limits), (-np.inf, np.inf), limits)}


def _table_rows(arrays: list[NDArray[Any]]) -> Iterator[list[Any]]:
    for start in range(0, len(arrays[0]), _CSV_ROWS_AT_ONCE):
        parts = [array[start : start + _CSV_ROWS_AT_ONCE] for array in arrays]
        parts = [part.astype(int) if part.dtype.kind == "b" else part for part in parts]
        for cells in zip(*(part.reshape(len(part), -1).tolist() for part in parts), strict=True):
            yield list(itertools.chain.from_iterable(cells))
