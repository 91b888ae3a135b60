"""A reading that arrives late."""

from typing import NamedTuple, Self

import numpy as np

from mjkin.spatial import Array

_ROUNDING = 1e-9  # s


class DelayLine(NamedTuple):
    """The latest samples of a signal, oldest first. It never changes, so snapshots can share it."""

    times: Array
    samples: Array

    @classmethod
    def of_zeros(cls, length: int, width: int, until: float, period: float) -> Self:
        """A line whose last sample is one period before `until`."""
        return cls(until - period * np.arange(length, 0, -1), np.zeros((length, width)))

    def with_sample(self, time: float, sample: Array) -> "DelayLine":
        """The line with one more sample, and without its oldest."""
        return DelayLine(np.append(self.times[1:], time), np.vstack([self.samples[1:], sample]))

    def at(self, time: float, *, interpolate: bool = False) -> Array:
        """The signal at a past time: the sample before it, or a blend of those around it."""
        if interpolate:
            return np.array([np.interp(time, self.times, column) for column in self.samples.T])
        return self.samples[max(int(self.times.searchsorted(time + _ROUNDING)) - 1, 0)]


class History(NamedTuple):
    """One sample for each of the latest steps, newest first. It never changes either.

    Attributes:
        step: The step count at the newest sample.
    """

    step: int
    samples: Array

    def with_sample(self, sample: Array, longest_delay: int) -> "History":
        """The history one step later, reaching at most `longest_delay` steps back."""
        return History(self.step + 1, np.concatenate([sample[None], self.samples[:longest_delay]]))
