"""Lays out and draws a trial's figure."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mjkin.errors import TrialError
from mjkin.spatial import Array
from mjkin.trials.figure.curves import Curves
from mjkin.trials.figure.panels import XYZ, TrialData, choose, panels_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PANEL_INCHES = (7.0, 2.7)
_COLUMNS = 2
_DPI = 110
_MOST_LEGEND_ENTRIES = 16
_BUCKETS = 2000  # a longer curve is cut into 2000 to 4000 of them, and keeps two points of each
_ROWS_AT_ONCE = 8000
_XYZ_COLOURS = ("tab:red", "tab:green", "tab:blue")
_LINE = {"linewidth": 1.1}
_REFERENCE = {"linewidth": 1.0, "linestyle": "--", "alpha": 0.8}


def draw_figure(
    trial: TrialData,
    first: float = 0.0,
    last: float | None = None,
    robot: str | None = None,
    signals: Sequence[str] | None = None,
) -> "Figure":
    """The figure of the steps from `first` to `last`, or to the end."""
    figure = _new_figure()
    last = math.inf if last is None else last
    begin = int(np.searchsorted(trial.elapsed, first))
    stop = int(np.searchsorted(trial.elapsed, last, "right"))
    if begin >= stop:
        raise TrialError(f"{trial.path.name} has no step from {first:g} to {last:g} s to plot.")
    panels = _gather(trial, begin, stop, *choose(trial, robot, signals))
    if not panels:
        raise TrialError(f"{trial.path.name} has no robot and no signal to plot.")

    columns = min(_COLUMNS, len(panels))
    lines = math.ceil(len(panels) / columns)
    figure.set_size_inches(_PANEL_INCHES[0] * columns, _PANEL_INCHES[1] * lines + 0.4)
    figure.suptitle(_literal(trial.path.name + ("" if trial.complete else " (incomplete)")))
    time_axes = None
    grid = figure.add_gridspec(lines, columns)
    for index, curves in enumerate(panels):
        if curves.panel.is_path:
            _draw_path(figure, grid[index], curves)
        else:
            time_axes = figure.add_subplot(grid[index], sharex=time_axes)
            _draw_curves(time_axes, curves)
            _mark_events(time_axes, trial, first, last)
    return figure


def _new_figure() -> "Figure":
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise TrialError("Plotting needs matplotlib: pip install matplotlib") from None
    return Figure(layout="constrained", dpi=_DPI)


def _gather(
    trial: TrialData, begin: int, stop: int, robots: list[str], signals: list[str]
) -> list[Curves]:
    """Reads the rows a stretch at a time, so that only the thinned curves are ever whole."""
    bucket = max(1, (stop - begin) // _BUCKETS)
    stretch = bucket * math.ceil(_ROWS_AT_ONCE / bucket)
    gathered: list[Curves] = []
    for start in range(begin, stop, stretch):
        rows = slice(start, min(start + stretch, stop))
        panels = list(panels_of(trial, rows, robots, signals))
        gathered = gathered or [Curves(panel) for panel in panels]
        for curves, panel in zip(gathered, panels, strict=True):
            curves.extend(trial.elapsed[rows], panel, bucket)
    return [
        curves
        for curves in gathered
        if not curves.panel.is_optional or any(curve.has_numbers for curve in curves.solid)
    ]


def _draw_curves(axes: Any, curves: Curves) -> None:
    panel = curves.panel
    has_reference = any(curve.has_numbers for curve in curves.dashed)
    lines = []
    for index, (solid, dashed) in enumerate(zip(curves.solid, curves.dashed, strict=True)):
        colour = _XYZ_COLOURS[index] if panel.labels is XYZ else f"C{index}"
        lines.append(_draw_line(axes, solid.time, solid.values, colour))
        if has_reference:
            axes.plot(dashed.time, dashed.values, color=colour, **_REFERENCE)
    if panel.limit:
        for level in (-panel.limit, panel.limit):
            axes.axhline(level, color="black", linestyle=":", linewidth=1)
    axes.set_title(_literal(panel.title) + ("; dashed: target" if has_reference else ""), size=10)
    axes.set(xlabel="time (s)", ylabel=panel.unit, xmargin=0)
    axes.grid(alpha=0.25)
    if 1 < len(lines) <= _MOST_LEGEND_ENTRIES:
        labels = [_literal(label) for label in panel.labels]
        axes.legend(lines, labels, loc="upper left", bbox_to_anchor=(1, 1), fontsize=7)


def _draw_line(axes: Any, time: Array, values: Any, colour: str) -> Any:
    if values.dtype.kind == "U":
        has_text = values != ""
        labels = [_literal(text) for text in values[has_text].tolist()]
        return axes.step(time[has_text], labels, ".-", where="post", color=colour, markersize=2)[0]
    values = values.astype(float)
    known = np.pad(np.isfinite(values), 1)
    alone = known[1:-1] & ~known[:-2] & ~known[2:]  # a line would leave these out
    marks = {"marker": ".", "markersize": 3, "markevery": alone} if alone.any() else {}
    return axes.plot(time, values, color=colour, **_LINE, **marks)[0]


def _mark_events(axes: Any, trial: TrialData, first: float, last: float) -> None:
    moments = [event.elapsed for event in trial.events if first < event.elapsed < last]
    if moments:
        transform = axes.get_xaxis_transform()
        axes.vlines(moments, 0, 1, transform=transform, color="grey", linewidth=0.7)


def _draw_path(figure: Any, place: Any, curves: Curves) -> None:
    title, path = curves.panel.title, curves.solid[0].values
    wanted = curves.dashed[0].values if curves.dashed[0].has_numbers else None
    known = path[np.isfinite(path[:, 0])]
    for part, (view, up) in zip(place.subgridspec(1, 2), [("above", 1), ("-y", 2)], strict=True):
        axes = figure.add_subplot(part)
        axes.plot(path[:, 0], path[:, up], color="C0", **_LINE)
        if wanted is not None:
            axes.plot(wanted[:, 0], wanted[:, up], color="black", **_REFERENCE)
        axes.plot(known[:1, 0], known[:1, up], "o", color="C0", markersize=4)
        axes.set_title(f"{title}, from {view}", size=10)
        axes.set(xlabel="x (m)", ylabel=f"{XYZ[up]} (m)")
        axes.set_aspect("equal", adjustable="datalim")
        axes.locator_params(nbins=4)
        axes.grid(alpha=0.25)


def _literal(text: str) -> str:
    """Keeps matplotlib from reading a user's name as mathematics."""
    return text.replace("$", r"\$")
