"""The stretches of a trial in which a robot moved freely and was measured without a gap."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mjkin.spatial import Array
from mjkin.trials.identification.disturbances import disturbed
from mjkin.trials.identification.old_torques import lacking_feedback
from mjkin.trials.log.trial import Trial

_SHORTEST, _LONGEST = 0.2, 5.0  # s; a longer stretch is cut, to bound the regressor's memory
_FEWEST_ROWS = 10
_LONGEST_GAP = 3.5  # usual periods
_JUMP = 1e-3, 10  # rad or m beyond the measured velocity's step, plus so many typical misses


class Stretch(NamedTuple):
    """Evenly spaced positions, and the torque that acted from each one to the next."""

    period: float
    position: Array
    torque: Array


def runs(chosen: NDArray[np.bool_]) -> list[slice]:
    """Each run of consecutive True values."""
    edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


def free_stretches(trial: Trial, robot: str, rows: slice, gravity: Array) -> Iterator[Stretch]:
    """Cut `rows` at events, teleports, missing samples and disturbances."""
    elapsed = trial.read("elapsed", rows)
    if len(elapsed) < _FEWEST_ROWS:
        return
    q, v, torque = (trial.read(f"{robot}/jnt_{port}_msr", rows) for port in ("pos", "vel", "trq"))
    whole = _whole_steps(elapsed, q, v, torque)
    before_events = np.array([event.row - 1 - rows.start for event in trial.events], int)
    whole[before_events[(before_events >= 0) & (before_events < len(whole))]] = False
    torque = torque[1:]  # a row holds the torque of the step before it
    if "joint_torque" not in trial.metadata:
        torque = torque + lacking_feedback(trial, robot, rows, q, v)
    for run in _long_enough(runs(whole), elapsed):
        whole[run] = ~disturbed(trial, robot, elapsed[run], gravity)
    for run in _long_enough(runs(whole), elapsed):
        pieces = int(np.ceil(np.ptp(elapsed[run]) / _LONGEST))
        for piece in np.array_split(np.arange(run.start, run.stop), pieces):
            yield _evenly_spaced(elapsed[piece], q[piece], torque[piece])


def _whole_steps(elapsed: Array, q: Array, v: Array, torque: Array) -> NDArray[np.bool_]:
    """For each row but the last, whether the next one follows from it by motion alone."""
    periods = np.diff(elapsed)
    known = np.isfinite(np.hstack([q, v, torque]).sum(axis=1))
    whole = known[:-1] & known[1:] & (periods > 0) & (periods < _LONGEST_GAP * np.median(periods))
    if whole.any():
        miss = np.abs(q[1:][whole] - q[:-1][whole] - v[1:][whole] * periods[whole, None])
        whole[whole] = (miss < _JUMP[0] + _JUMP[1] * miss.mean(axis=0)).all(axis=1)
    return whole


def _long_enough(candidates: list[slice], elapsed: Array) -> list[slice]:
    return [
        run
        for run in candidates
        if run.stop - run.start >= _FEWEST_ROWS and np.ptp(elapsed[run]) >= _SHORTEST
    ]


def _evenly_spaced(elapsed: Array, q: Array, torque: Array) -> Stretch:
    even, period = np.linspace(elapsed[0], elapsed[-1], len(elapsed), retstep=True)
    q, torque = (
        np.column_stack([np.interp(even, elapsed, column) for column in signal.T])
        for signal in (q, torque)
    )
    return Stretch(float(period), q, torque)
