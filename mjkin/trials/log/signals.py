"""The signals of a trial file, read by name and by rows."""

import collections
import logging
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mjkin.errors import TrialError, unknown_name
from mjkin.spatial import Array
from mjkin.trials.log import format
from mjkin.trials.log.file_reader import BlockEntry, Contents

# Filling the gaps of a signal warns if the result is this large, and this many times larger.
_LARGE_BYTES, _LARGE_GROWTH = 32e6, 10

_log = logging.getLogger("mjkin")


class Samples(NamedTuple):
    """A signal's values as they were recorded, with their stamps."""

    row: NDArray[np.int64]
    time: Array
    elapsed: Array
    values: NDArray[Any]


class Signals:
    """Reads only the blocks that hold the rows asked for. `time` and `elapsed` count as signals."""

    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        entries = collections.defaultdict(list)
        for entry in contents.index[format.SIGNALS_TOPIC]:
            for name in (entry.dtype.names or ())[len(format.STAMP_NAMES) :] or format.CLOCKS:
                entries[name].append(entry)
        self.names = [name for name in entries if name not in format.CLOCKS]
        self._entries: dict[str, list[BlockEntry]] = dict(entries)
        self._rows = {name: np.array([e.rows for e in own]) for name, own in entries.items()}

    def samples(self, name: str, first: int, last: int) -> Samples:
        """The values whose `row` is from `first` to `last`, in order."""
        if not isinstance(name, str) or name not in self._entries:
            raise unknown_name("signal", name, self.names, TrialError)
        entries, (lowest, highest) = self._entries[name], self._rows[name].T
        blocks = (
            self._contents.block(entries[index])
            for index in np.flatnonzero((highest >= first) & (lowest <= last))
        )
        fields = (*format.STAMP_NAMES, name)
        parts = [[block[field].copy() for field in fields] for block in blocks]
        parts = parts or [[np.empty(0, entries[0].dtype[field]) for field in fields]]
        rows, time, elapsed, values = (np.concatenate(each) for each in zip(*parts, strict=True))
        order = np.argsort(rows, kind="stable")
        order = order[(rows[order] >= first) & (rows[order] <= last)]
        values = values[order].astype(str) if values.dtype.kind == "S" else values[order]
        return Samples(rows[order], time[order], elapsed[order], values)

    def by_row(self, name: str, start: int, stop: int) -> NDArray[Any]:
        """One value for each of those steps: NaN, or "" for text, where the signal has none."""
        if name in format.CLOCKS:
            return self.samples(name, start, stop - 1).values if stop else np.empty(0)
        samples = self.samples(name, start, stop)
        step_times = self.by_row("time", start, min(stop + 1, self._contents.row_count))
        source = _sample_of_each_step(samples.row - start, samples.time, step_times)[: stop - start]
        values, known = samples.values, source >= 0
        if known.all():
            return values[source]
        dtype = values.dtype if values.dtype.kind in "fU" else np.dtype(float)
        filled = np.full(
            (len(source), *values.shape[1:]), "" if dtype.kind == "U" else np.nan, dtype
        )
        filled[known] = values[source[known]]
        if filled.nbytes > max(_LARGE_BYTES, _LARGE_GROWTH * values.nbytes):
            _log.warning(
                "The signal %r has %d values, which take %.0f MB when filled out to a row for each "
                "step. trial.samples(%r) gives just the values.",
                *(name, len(values), filled.nbytes / 1e6, name),
            )
        return filled

    def last_value(self, name: str, start: int, stop: int) -> Any:
        """The last value from those steps, or from the end of the last one; None if none."""
        samples = self.samples(name, start, stop)
        times = self.by_row("time", start, min(stop + 1, self._contents.row_count))
        next_time = times[stop - start] if len(times) > stop - start else np.nan
        # At a reset, one row number has values from the end of an episode and the next one's start.
        too_early = (samples.row == start) & (samples.time != times[0])
        at_end = (samples.time > times[stop - start - 1]) & (samples.time != next_time)
        own = ~too_early & ((samples.row < stop) | at_end)
        return samples.values[own][-1] if own.any() else None


def _sample_of_each_step(rows: Any, times: Array, step_times: Array) -> NDArray[np.int64]:
    """The index of the last sample that belongs to each step, or -1."""
    source = np.full(len(step_times), -1)
    inside = rows < len(step_times)
    on_step = np.zeros(len(rows), bool)
    on_step[inside] = step_times[rows[inside]] == times[inside]
    # A value from after an episode's last step has no row. It gets that step's, if it is free.
    late = ~on_step & (rows > 0) & (rows <= len(step_times))
    late[late] = times[late] > step_times[rows[late] - 1]
    np.maximum.at(source, rows[late] - 1, np.flatnonzero(late))
    source[rows[on_step]] = -1
    np.maximum.at(source, rows[on_step], np.flatnonzero(on_step))
    return source
