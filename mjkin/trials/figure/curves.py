"""A panel's curves, thinned to what a figure can show, with their peaks kept."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mjkin.spatial import Array
from mjkin.trials.figure.panels import Panel


@dataclass
class Curve:
    """Points that are gathered a stretch of rows at a time."""

    _times: list[Array] = field(default_factory=list)
    _values: list[Any] = field(default_factory=list)

    def extend(self, time: Array, values: Any, bucket: int) -> None:
        """Add the rows that hold the lowest and highest value among each `bucket` rows."""
        kept = _kept_rows(values, bucket)
        self._times.append(time[kept])
        self._values.append(values[kept])

    @property
    def time(self) -> Array:
        return np.concatenate(self._times)

    @property
    def values(self) -> Any:
        return np.concatenate(self._values)

    @property
    def has_numbers(self) -> bool:
        return any(np.isfinite(part).any() for part in self._values)


class Curves:
    """The solid and dashed curves of one panel. A path is one curve of points."""

    def __init__(self, panel: Panel) -> None:
        self.panel = panel
        self.solid = [Curve() for _ in ([0] if panel.is_path else panel.labels)]
        self.dashed = [Curve() for _ in self.solid]

    def extend(self, time: Array, panel: Panel, bucket: int) -> None:
        """Add the next rows of the panel."""
        for curves, values in ((self.solid, panel.values), (self.dashed, panel.reference)):
            if values is not None:
                columns = [values] if panel.is_path else values.reshape(len(time), -1).T
                for curve, column in zip(curves, columns, strict=True):
                    curve.extend(time, column, bucket)


def _kept_rows(values: Any, bucket: int) -> Any:
    count = len(values)
    if bucket == 1:
        return np.arange(count)
    if values.dtype.kind == "U":  # the first and the last row of each run of one text
        rows = np.flatnonzero(values != "")
        changes = np.pad(values[rows][1:] != values[rows][:-1], 1, constant_values=True)
        return rows[(changes[:-1] | changes[1:])[: len(rows)]]
    numbers = values.reshape(count, -1).astype(float)
    numbers = np.pad(numbers, [(0, -count % bucket), (0, 0)], constant_values=np.nan)
    numbers = numbers.reshape(-1, bucket, numbers.shape[1])
    starts, known = np.arange(0, count, bucket)[:, None], np.isfinite(numbers)
    lowest = starts + np.where(known, numbers, np.inf).argmin(axis=1)
    highest = starts + np.where(known, numbers, -np.inf).argmax(axis=1)
    return np.union1d(lowest, highest)
