"""`python -m benchmarks.robustness FOLDER [WORKERS]` runs the matrix and prints its table.

It needs MJKIN_TEST_MODELS, and MENAGERIE_ROOT or a network. Run again, it goes on where it stopped.
"""

import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import mjkin
from benchmarks.robustness import trials
from benchmarks.robustness.arms import ARMS

WITH_FRICTION = ("ViperX", "SO-ARM100", "heavy_arm")
CRANKED = {"Gen3": "Gen3", "Panda URDF": "Panda"}  # with a gripper, that is Menagerie's Panda


class Row(NamedTuple):
    """A line of the table: the worst `figure` over each arm's trials, and the most it may be."""

    title: str
    figure: str
    bound: float
    trial: str
    options: dict[str, Any]

    def params(self, arm: str) -> list[dict[str, Any]]:
        """The arm's trials. Where damping and friction matter, they are wrong either way."""
        param = {"trial": self.trial, "name": arm, **self.options}
        if self.trial == "crank":
            return [param | {"name": CRANKED[arm]}] if arm in CRANKED else []
        if self.trial == "settle" and arm in WITH_FRICTION:
            return [param | {"losses": losses} for losses in (0.7, 1.3)]
        return [param]


def rows() -> Iterator[Row]:
    """The table's lines, from the top."""
    rough, late = {"conditions": "rough"}, {"conditions": "late"}
    yield Row("Force control: time to touch, s", "touch_s", 1, "slide", rough)
    yield Row("Sliding: steps out of contact, %", "lost", 0, "slide", rough)
    yield Row("Sliding: error of the mean, %", "mean", 3, "slide", rough)
    yield Row("Sliding: ripple, %", "ripple", 10, "slide", rough)
    yield Row("Pressing at rest: motion, mm", "motion_mm", 0.1, "slide", rough)
    yield Row("Pressing at rest: force peak to peak, %", "force_span", 10, "slide", rough)
    yield Row("Sliding, exact but 5 ms late: ripple, %", "ripple", 5, "slide", late)
    for surface, title in [("dome", "sphere"), ("slope", "slope")]:
        options = rough | {"surface": surface}
        yield Row(f"Unknown {title}: error of the mean, %", "mean", 5, "slide", options)
        yield Row(f"Unknown {title}: RMS error, %", "rms", 5, "slide", options)
    yield Row("`ContactObserver`, exact: a push, %", "push", 5, "observe", {})
    yield Row("`ContactObserver`, exact: sliding, RMS %", "slide", 5, "observe", {})
    for law in ("ComputedTorque, rejecting", "OperationalSpace, rejecting"):
        yield Row(f"{law}: payload at rest, mm", "rest_mm", 0.2, "carry", {"law": law})
        yield Row(f"{law}: payload on a circle, mm", "circle_mm", 1, "carry", {"law": law})
    for law in ("Admittance, position", "Admittance, torque"):
        for conditions in ("exact", "rough"):
            title, options = f"{law}, {conditions}: crank", {"conditions": conditions, "law": law}
            yield Row(f"{title} still, mm", "motion_mm", 0.1, "crank", options)
            yield Row(f"{title} still, N", "still_n", 1, "crank", options)
            yield Row(f"{title} turning, N", "turning_n", 1, "crank", options)
    yield Row("GravityCompensation: top speed after a nudge", "speed_ratio", 2, "coast", {})
    for law in ("ComputedTorque", "OperationalSpace", "CartesianImpedance"):
        yield Row(f"{law}, elastic: motor speed, mrad/s", "speed", 10, "ring", {"law": law})
    for law in trials.LAWS:
        yield Row(f"{law}: motion at rest, mm", "motion_mm", 0.1, "settle", {"law": law})


def run_trial(trial: str, **options: Any) -> trials.Figures:
    """One function of `trials`, by name."""
    return getattr(trials, trial)(**options)


def matrix() -> list[dict[str, Any]]:
    """The parameters of all trials, each once."""
    params = [param for row in rows() for arm in ARMS for param in row.params(arm)]
    return [param for index, param in enumerate(params) if param not in params[:index]]


def table(results: list[dict[str, Any]]) -> str:
    """In Markdown. A figure over its bound is bold."""

    def cell(row: Row, arm: str) -> str:
        wanted = row.params(arm)
        found = [each for each in results if any(p.items() <= each.items() for p in wanted)]
        found = [each for each in found if each.get("surface") == row.options.get("surface")]
        if not wanted or len(found) < len(wanted):
            return "not run" if wanted else ""
        if any(each["trial_status"] != "ok" for each in found):
            return "**error**"
        worst = max(each[row.figure] for each in found)
        text = f"{worst:.0f}" if worst >= 10 else f"{round(worst, 3):.2g}"
        return f"**{text}**" if worst > row.bound else text

    lines = [["Trial", "Bound", *ARMS], ["---"] * (2 + len(ARMS))]
    lines += [[row.title, f"{row.bound:g}", *(cell(row, arm) for arm in ARMS)] for row in rows()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    workers = int(sys.argv[2]) if len(sys.argv) > 2 else None
    print(table(mjkin.sweep(run_trial, matrix(), sys.argv[1], workers=workers)))
