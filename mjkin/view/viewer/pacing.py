"""Keeping simulated time in step with the clock."""

import math

_FACTORS = (0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, math.inf)
_MOST_CATCH_UP = 0.1
_MEASURING_SECONDS = 0.5


class Pacer:
    """Says how long to wait before each step. Each method recordings the wall time, `now`.

    Attributes:
        factor: The real-time factor that is asked for.
        achieved: The real-time factor that was measured lately.
    """

    def __init__(self, factor: float, now: float) -> None:
        self.factor = factor
        self.achieved = 0.0
        self.restart(now)

    def restart(self, now: float) -> None:
        """Forget the time that was spent standing still."""
        self._due = self._measured_from = now
        self._simulated = 0.0

    def wait(self, now: float) -> float:
        """Seconds until the next step is due."""
        return self._due - now

    def stepped(self, timestep: float, now: float) -> None:
        """Count a step. Short delays are made up for; a long one does not cause a rush."""
        self._due = max(self._due + timestep / self.factor, now - _MOST_CATCH_UP)
        self._simulated += timestep
        if now - self._measured_from >= _MEASURING_SECONDS:
            self.achieved = self._simulated / (now - self._measured_from)
            self._measured_from, self._simulated = now, 0.0

    def slower(self) -> None:
        """Go to the next lower round factor."""
        self.factor = max((each for each in _FACTORS if each < self.factor), default=self.factor)

    def faster(self) -> None:
        """Go to the next higher round factor."""
        self.factor = min((each for each in _FACTORS if each > self.factor), default=self.factor)
