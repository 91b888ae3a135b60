"""The curves of a trial, as a figure or a file."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from mjkin.errors import TrialError, listed
from mjkin.paths import atomic_write
from mjkin.scene.specs import FilePath
from mjkin.trials.figure.drawing import draw_figure
from mjkin.trials.log.trial import Trial, as_trial, checked_span, output_path

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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

    It needs no display. A long trial is thinned to a few thousand
    points for each curve, with every peak kept; `start` and `end` show the detail.

    Args:
        trial: A trial, or its file.
        path: Where to save the figure: `.png`, `.pdf`, `.svg`...
        robot: The one robot to draw, such as "robot1"; by default all.
        signals: The signals to draw, your own included, in place of the standard panels.
        start: Where to begin, on the clock of `Trial.elapsed`.
        end: Where to stop.
    """
    trial = as_trial(trial)
    first, last = checked_span(trial, start, end)
    figure = draw_figure(trial, first, None if end is None else last, robot, signals)
    if path is not None:
        _save(figure, trial, path)
    return figure


def _save(figure: "Figure", trial: Trial, path: FilePath) -> None:
    path = output_path(trial, path)
    kinds = [f".{kind}" for kind in figure.canvas.get_supported_filetypes()]
    if path.suffix.lower() not in kinds:
        raise TrialError(f"Cannot save a plot as {path.name}. End the name in {listed(kinds)}.")
    with atomic_write(path, TrialError) as staged:
        figure.savefig(staged)
