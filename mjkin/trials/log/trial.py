"""A trial read back from its file."""

import collections
import functools
import itertools
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from mjkin.errors import TrialError, unknown_name
from mjkin.paths import checked_path
from mjkin.scene.specs import FilePath
from mjkin.spatial import Array, positive
from mjkin.trials import spreadsheet
from mjkin.trials.log import format
from mjkin.trials.log.file_reader import Contents, read_file
from mjkin.trials.log.format import Block
from mjkin.trials.log.replay import Replay

_CUTS = ("reset", "restore", "rebuild")
_CSV_ROWS_AT_ONCE = 1000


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
    x, y, z and the quaternion x, y, z, w.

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
        self.robots = {e["name"]: _robot(e) for e in contents.events if e["kind"] == "robot"}
        self.events = [
            TrialEvent(event["kind"], event["row"], event["elapsed"])
            for event in contents.events
            if event["kind"] in _CUTS
        ]
        self._contents = contents
        self._arrays: dict[str, NDArray[Any]] = {}
        self._blocks: dict[str, list[Block]] = collections.defaultdict(list)
        steps = [np.empty(0, format.stamped([]))]
        for block in contents.blocks[format.SIGNALS_TOPIC]:
            names = (block.dtype.names or ())[len(format.STAMP_NAMES) :]
            for name in names:
                self._blocks[name].append(block)
            if not names:
                steps.append(block)
        for name in ("time", "elapsed"):
            self._arrays[name] = _read_only(np.concatenate([block[name] for block in steps]))

    @property
    def time(self) -> Array:
        """`env.time` at each row. It starts again at a reset."""
        return self._arrays["time"]

    @property
    def elapsed(self) -> Array:
        """Like `time`, but it runs on through resets and restores. Videos and plots use it."""
        return self._arrays["elapsed"]

    @property
    def span(self) -> tuple[float, float]:
        """`elapsed` at the first state and at the last, which follows the last row's step."""
        states = self._contents.blocks[format.STATES_TOPIC]
        return float(states[0]["elapsed"][0]), float(max(b["elapsed"][-1] for b in states))

    @property
    def names(self) -> list[str]:
        """The name of every signal."""
        return list(self._blocks)

    @property
    def episodes(self) -> list[slice]:
        """The rows between resets and restores, as in `trial.time[trial.episodes[-1]]`."""
        cuts = {event.row for event in self.events if event.kind != "rebuild"}
        rows = sorted({0, len(self.time), *(min(row, len(self.time)) for row in cuts)})
        return [slice(start, stop) for start, stop in itertools.pairwise(rows)]

    def __contains__(self, name: object) -> bool:
        return name in self._blocks

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._arrays:
            self._arrays[name] = _read_only(self._by_row(name))
        return self._arrays[name]

    def __repr__(self) -> str:
        ending = "" if self.complete else ", incomplete"
        return f"<Trial {self.path.name}: {len(self.time)} rows, {len(self.names)} signals{ending}>"

    def samples(self, name: str) -> tuple[Array, NDArray[Any]]:
        """A signal only where it has values, with no gaps filled: `(elapsed, values)`."""
        _, _, elapsed, values = self._recorded(name)
        return elapsed, values

    def state_at(self, elapsed: float) -> tuple[mujoco.MjModel, mujoco.MjData]:
        """The whole scene at a moment, with its poses computed: `data.body("cube").xpos`.

        Between the states that were kept, `qpos` is interpolated and the rest is held. The data
        is new; the model is shared between calls, and shows the edits made up to the last one.
        """
        return self._replay.state_at(self._checked_moment(elapsed))

    def save_model(self, path: FilePath, *, elapsed: float | None = None) -> None:
        """Write the scene, as first saved or as rebuilt by a later moment, to a `.mjz` file."""
        moment = self.span[0] if elapsed is None else self._checked_moment(elapsed)
        output_path(self, path).write_bytes(self._replay.archive_at(moment))

    def to_npz(self, path: FilePath, names: Iterable[str] | None = None) -> None:
        """Write `time`, `elapsed` and the signals `names` (by default all), for `numpy.load`."""
        arrays = self._selected(names)
        # Not np.savez, whose own arguments would clash with a signal called "file".
        with zipfile.ZipFile(output_path(self, path), "w") as archive:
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

    def _checked_moment(self, elapsed: object) -> float:
        moment = positive(elapsed, "elapsed", TrialError, or_zero=True)
        first, last = self.span
        if not first - 1e-6 <= moment <= max([last, *self.elapsed[-1:]]) + 1e-6:
            raise TrialError(f"The trial runs from {first:g} to {last:g} s, not to {moment:g} s.")
        return moment

    def _selected(self, names: Iterable[str] | None) -> dict[str, NDArray[Any]]:
        chosen = self.names if names is None else [names] if isinstance(names, str) else names
        return {name: self[name] for name in ("time", "elapsed", *chosen)}

    def _recorded(self, name: str) -> list[NDArray[Any]]:
        if name not in self._blocks:
            raise unknown_name("signal", name, self._blocks, TrialError)
        blocks = self._blocks[name]
        columns = [np.concatenate([b[field] for b in blocks]) for field in format.STAMP_NAMES]
        values = np.concatenate([block[name] for block in blocks])
        order = np.argsort(columns[0], kind="stable")
        return [column[order] for column in (*columns, _as_text(values))]

    def _by_row(self, name: str) -> NDArray[Any]:
        rows, times, _, values = self._recorded(name)
        count = len(self.time)
        source = np.full(count, -1)
        inside = rows < count
        on_row = np.zeros(len(rows), bool)
        on_row[inside] = self.time[rows[inside]] == times[inside]
        # A value from after an episode's last step has no row. It gets that step's, if it is free.
        late = ~on_row & (rows > 0) & (rows <= count)
        late[late] = times[late] > self.time[rows[late] - 1]
        np.maximum.at(source, rows[late] - 1, np.flatnonzero(late))
        source[rows[on_row]] = -1
        np.maximum.at(source, rows[on_row], np.flatnonzero(on_row))
        aligned = values[source]
        if (source < 0).any():
            if aligned.dtype.kind not in "fU":
                aligned = aligned.astype(float)
            aligned[source < 0] = "" if aligned.dtype.kind == "U" else np.nan
        return aligned


def load_trial(path: FilePath, *, salvage: bool = False) -> Trial:
    """Read a file that `TrialLog` wrote, in this or any earlier release.

    A file that ends early loads as far as it goes, with a warning and `complete` False.

    Args:
        salvage: Whether to load a damaged file as far as the damage, in place of refusing it.

    Raises:
        TrialError: The file is missing, damaged, not a trial file, or of a newer format.
    """
    path = checked_path(path, TrialError, "run.mcap")
    return Trial(path, read_file(path, salvage))


def as_trial(trial: Trial | FilePath) -> Trial:
    """`trial`, loaded if it is a path."""
    return trial if isinstance(trial, Trial) else load_trial(trial)


def output_path(trial: Trial, path: FilePath) -> Path:
    """A checked path for something made from `trial`, which must never replace the trial."""
    path = checked_path(path, TrialError)
    if path.is_dir():
        raise TrialError(f"Cannot write {path}: it is a folder. Add a file name.")
    if path.exists() and trial.path.exists() and path.samefile(trial.path):
        raise TrialError(f"{path} is the trial file itself. Write to another name.")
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


def _robot(event: dict[str, Any]) -> dict[str, Any]:
    robot = {k: v for k, v in event.items() if k not in ("kind", "name", *format.STAMP_NAMES)}
    limits = np.array(robot["joint_limits"], float)
    return robot | {"joint_limits": np.where(np.isnan(limits), (-np.inf, np.inf), limits)}


def _as_text(values: NDArray[Any]) -> NDArray[Any]:
    return values.astype(str) if values.dtype.kind == "S" else values


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def _table_rows(arrays: list[NDArray[Any]]) -> Iterator[list[Any]]:
    for start in range(0, len(arrays[0]), _CSV_ROWS_AT_ONCE):
        parts = [array[start : start + _CSV_ROWS_AT_ONCE] for array in arrays]
        parts = [part.astype(int) if part.dtype.kind == "b" else part for part in parts]
        for cells in zip(*(part.reshape(len(part), -1).tolist() for part in parts), strict=True):
            yield list(itertools.chain.from_iterable(cells))
