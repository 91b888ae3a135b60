"""Log trials, read, plot and render them afterwards, and run many at once."""

from mjkin.trials.journal import load_sweep
from mjkin.trials.sweeps import sweep

__all__ = ["load_sweep", "sweep"]
