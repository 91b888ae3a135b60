"""Log trials, read, plot, render and export them afterwards, and run many at once.

The Gymnasium adapter needs an optional dependency, so it is apart, in `mjkin.trials.gym`.
"""

from mjkin.trials.export.lerobot import export_lerobot
from mjkin.trials.identification.identify import (
    DynamicsUncertainty,
    IdentifiedDynamics,
    identify_dynamics,
)
from mjkin.trials.log.trial import Trial, TrialEvent, load_trial
from mjkin.trials.log.trial_log import TrialLog
from mjkin.trials.plot import plot_trial
from mjkin.trials.sweeps.journal import load_sweep
from mjkin.trials.sweeps.sweep import sweep
from mjkin.trials.video import render_trial

__all__ = [
    "DynamicsUncertainty",
    "IdentifiedDynamics",
    "Trial",
    "TrialEvent",
    "TrialLog",
    "export_lerobot",
    "identify_dynamics",
    "load_sweep",
    "load_trial",
    "plot_trial",
    "render_trial",
    "sweep",
]
