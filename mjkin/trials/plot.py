"""The curves of a trial, as one figure."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from mjkin.errors import TrialError, listed, unknown_name
from mjkin.scene.specs import FilePath
from mjkin.spatial import Array
from mjkin.trials.log.trial import Trial, as_trial, checked_span, output_path
from mjkin.trials.spreadsheet import column_names

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PANEL_INCHES = (7.0, 2.7)
_COLUMNS = 2
_DPI = 110
_MOST_LEGEND_ENTRIES = 16
_XYZ = ("x", "y", "z")
_XYZ_COLOURS = ("tab:red", "tab:green", "tab:blue")
_LINE = {"linewidth": 1.1}
_REFERENCE = {"linewidth": 1.0, "linestyle": "--", "alpha": 0.8}


@dataclass
class _Curves:
    """A panel against time. `reference` is drawn dashed, and `limit` dotted at both signs."""

    title: str
    unit: str
    values: Any
    labels: Sequence[str]
    reference: Array | None = None
    limit: float | None = None


def plot_trial(
    trial: Trial | FilePath,
    path: FilePath | None = None,
    *,
    robot: str | None = None,
    signals: Sequence[str] | None = None,
    start: float | None = None,
    end: float | None = None,
) -> "Figure":
    """Draw joint tracking, torques against their limits, the TCP's path, wrenches and the gripper.

    It needs matplotlib (the `plot` extra) and no display.

    Args:
        trial: A trial, or its file.
        path: Where to save the figure: `.png`, `.pdf`, `.svg`...
        robot: The one robot to draw, such as "robot1"; by default all.
        signals: The signals to draw, your own included, in place of the standard panels.
        start: Where to begin, on the clock of `Trial.elapsed`.
        end: Where to stop.
    """
    figure = _new_figure()
    trial = as_trial(trial)
    first, last = checked_span(trial, start, end)
    rows = (trial.elapsed >= first) & (trial.elapsed <= (math.inf if end is None else last))
    if not rows.any():
        raise TrialError(f"{trial.path.name} has no step from {first:g} to {last:g} s to plot.")
    panels = list(_panels(trial, rows, robot, signals))
    if not panels:
        raise TrialError(f"{trial.path.name} has no robot and no signal to plot.")

    columns = min(_COLUMNS, len(panels))
    lines = math.ceil(len(panels) / columns)
    figure.set_size_inches(_PANEL_INCHES[0] * columns, _PANEL_INCHES[1] * lines + 0.4)
    figure.suptitle(_literal(trial.path.name + ("" if trial.complete else " (incomplete)")))
    time_axes = None
    grid = figure.add_gridspec(lines, columns)
    for index, panel in enumerate(panels):
        if isinstance(panel, _Curves):
            time_axes = figure.add_subplot(grid[index], sharex=time_axes)
            _draw_curves(time_axes, trial.elapsed[rows], panel)
            _mark_events(time_axes, trial, first, last)
        else:
            panel(figure, grid[index])
    if path is not None:
        _save(figure, trial, path)
    return figure


def _new_figure() -> "Figure":
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise TrialError("Plotting needs matplotlib: pip install matplotlib") from None
    return Figure(layout="constrained", dpi=_DPI)


def _save(figure: "Figure", trial: Trial, path: FilePath) -> None:
    path = output_path(trial, path)
    kinds = [f".{kind}" for kind in figure.canvas.get_supported_filetypes()]
    if path.suffix.lower() not in kinds:
        raise TrialError(f"Cannot save a plot as {path.name}. End the name in {listed(kinds)}.")
    figure.savefig(path)


def _panels(
    trial: Trial, rows: Any, robot: str | None, signals: Sequence[str] | None
) -> Iterator[_Curves | Callable[..., None]]:
    if robot is not None and robot not in trial.robots:
        raise unknown_name("robot", robot, trial.robots, TrialError)
    robots = [name for name in trial.robots if f"{name}/tcp_pose" in trial]
    if signals is None and not robots:
        signals = trial.names
    if signals is not None:
        for name in [signals] if isinstance(signals, str) else signals:
            values = trial[name][rows]
            yield _Curves(name, "", values, column_names("", values.shape[1:]))
        return
    for name in robots:
        if robot in (None, name):
            own = {s.split("/", 1)[1]: trial[s][rows] for s in trial if s.startswith(f"{name}/")}
            prefix = f"{name}: " if len(robots) > 1 else ""
            yield from _joint_panels(prefix, trial.robots[name], own)
            yield from _tcp_panels(prefix, own)
            yield from _tool_panels(prefix, trial.robots[name], own)


def _joint_panels(prefix: str, robot: dict[str, Any], own: dict[str, Any]) -> Iterator[_Curves]:
    names, units = robot["joint_names"], robot["joint_units"]
    if len(set(units)) > 1:
        names = [f"{name} ({unit})" for name, unit in zip(names, units, strict=True)]

    def unit(hinge: str, slide: str) -> str:
        return " or ".join(dict.fromkeys(hinge if each == "rad" else slide for each in units))

    def command(mode: str, port: str) -> Array:
        return np.where((own["ctrl_mode"] == mode)[:, None], own[port], np.nan)

    position, velocity, torque = (own[f"jnt_{kind}_msr"] for kind in ("pos", "vel", "trq"))
    wanted = command("position", "jnt_pos_cmd")
    if "jnt_pos_target" in own:
        wanted = np.where(np.isnan(own["jnt_pos_target"]), wanted, own["jnt_pos_target"])
    yield _Curves(f"{prefix}Joint positions", unit("rad", "m"), position, names, wanted)
    speeds = command("velocity", "jnt_vel_cmd")
    yield _Curves(f"{prefix}Joint velocities", unit("rad/s", "m/s"), velocity, names, speeds)
    yield _Curves(f"{prefix}Joint torques", unit("N m", "N"), torque, names)
    limits = own["joint_force_limits"]
    limited = np.isfinite(limits) & (limits > 0)
    if limited.any():
        share = 100 * torque / np.where(limited, limits, np.nan)
        yield _Curves(
            f"{prefix}Torques against their limits", "% of limit", share, names, limit=100
        )
    if np.isfinite(wanted).any():
        error = 1000 * (wanted - position)
        yield _Curves(f"{prefix}Joint tracking error", unit("mrad", "mm"), error, names)


def _tcp_panels(prefix: str, own: dict[str, Any]) -> Iterator[_Curves | Callable[..., None]]:
    position = own["tcp_pose"][:, :3]
    wanted = own["tcp_pose_target"][:, :3] if "tcp_pose_target" in own else None
    yield _Curves(f"{prefix}TCP position in the world", "m", position, _XYZ, wanted)
    yield lambda figure, place: _draw_path(figure, place, f"{prefix}TCP path", position, wanted)
    if wanted is not None and np.isfinite(wanted).any():
        yield _Curves(f"{prefix}TCP tracking error", "mm", 1000 * (wanted - position), _XYZ)


def _tool_panels(prefix: str, robot: dict[str, Any], own: dict[str, Any]) -> Iterator[_Curves]:
    if "gripper/width" in own:
        width, wanted = 1000 * own["gripper/width"], 1000 * own["gripper/command"]
        yield _Curves(f"{prefix}Gripper width", "mm", width, [""], wanted)
    for sensor in robot["ft_sensors"]:
        wrench, title = own[f"{sensor}/external"], f"{prefix}External {{}} ({sensor}), world axes"
        yield _Curves(title.replace("{}", "force", 1), "N", wrench[:, :3], _XYZ)
        yield _Curves(title.replace("{}", "torque about the TCP", 1), "N m", wrench[:, 3:], _XYZ)


def _draw_curves(axes: Any, time: Array, curves: _Curves) -> None:
    values = curves.values.reshape(len(time), -1)
    has_reference = curves.reference is not None and np.isfinite(curves.reference).any()
    lines = []
    for index, column in enumerate(values.T):
        colour = _XYZ_COLOURS[index] if curves.labels is _XYZ else f"C{index}"
        lines.append(_draw_line(axes, time, column, colour))
        if curves.reference is not None and has_reference:
            reference = curves.reference.reshape(values.shape)[:, index]
            axes.plot(time, reference, color=colour, **_REFERENCE)
    if curves.limit:
        for level in (-curves.limit, curves.limit):
            axes.axhline(level, color="black", linestyle=":", linewidth=1)
    axes.set_title(_literal(curves.title) + ("; dashed: target" if has_reference else ""), size=10)
    axes.set(xlabel="time (s)", ylabel=curves.unit, xmargin=0)
    axes.grid(alpha=0.25)
    if 1 < len(lines) <= _MOST_LEGEND_ENTRIES:
        labels = [_literal(label) for label in curves.labels]
        axes.legend(lines, labels, loc="upper left", bbox_to_anchor=(1, 1), fontsize=7)


def _draw_line(axes: Any, time: Array, values: Any, colour: str) -> Any:
    if values.dtype.kind == "U":
        said = values != ""
        labels = [_literal(text) for text in values[said].tolist()]
        return axes.step(time[said], labels, ".-", where="post", color=colour, markersize=2)[0]
    values = values.astype(float)
    known = np.pad(np.isfinite(values), 1)
    alone = known[1:-1] & ~known[:-2] & ~known[2:]  # a line would leave these out
    marks = {"marker": ".", "markersize": 3, "markevery": alone} if alone.any() else {}
    return axes.plot(time, values, color=colour, **_LINE, **marks)[0]


def _mark_events(axes: Any, trial: Trial, first: float, last: float) -> None:
    moments = [event.elapsed for event in trial.events if first < event.elapsed < last]
    if moments:
        transform = axes.get_xaxis_transform()
        axes.vlines(moments, 0, 1, transform=transform, color="grey", linewidth=0.7)


def _draw_path(figure: Any, place: Any, title: str, path: Array, wanted: Array | None) -> None:
    known = path[np.isfinite(path[:, 0])]
    for part, (view, up) in zip(place.subgridspec(1, 2), [("above", 1), ("-y", 2)], strict=True):
        axes = figure.add_subplot(part)
        axes.plot(path[:, 0], path[:, up], color="C0", **_LINE)
        if wanted is not None:
            axes.plot(wanted[:, 0], wanted[:, up], color="black", **_REFERENCE)
        axes.plot(known[:1, 0], known[:1, up], "o", color="C0", markersize=4)
        axes.set_title(f"{title}, from {view}", size=10)
        axes.set(xlabel="x (m)", ylabel=f"{_XYZ[up]} (m)")
        axes.set_aspect("equal", adjustable="datalim")
        axes.locator_params(nbins=4)
        axes.grid(alpha=0.25)


def _literal(text: str) -> str:
    """Keeps matplotlib from reading a user's name as mathematics."""
    return text.replace("$", r"\$")
