"""A chain's joint limits as inverse kinematics sees them: with hinges that come round again."""

import math
from collections.abc import Iterator
from operator import le

import numpy as np

from mjkin.spatial import Array

_NEARBY_SPREADS = (0.3, 0.6, 1.2)  # as shares of 1 rad, for a hinge that turns all the way
_UNLIMITED_SLIDE = 1.0  # m either side of the seed, in which to restart


class Limits:
    """Bounds on a joint vector."""

    def __init__(self, lower: Array, upper: Array, hinges: Array) -> None:
        self.lower, self.upper, self._hinges = lower, upper, hinges
        self._lowest, self._highest = lower.tolist(), upper.tolist()

    def contain(self, q: Array) -> bool:
        """Whether `q` is inside. Plain floats are faster than arrays at this size."""
        values = q.tolist()
        return all(map(le, self._lowest, values)) and all(map(le, values, self._highest))

    def clip(self, q: Array) -> Array:
        """The nearest point inside."""
        return np.minimum(np.maximum(q, self.lower), self.upper)

    def opened(self) -> "Limits":
        """Without the bounds of hinges that reach every angle, which whole turns can mend."""
        full = self._hinges & (self.upper - self.lower >= math.tau)
        lower, upper = np.where(full, -np.inf, self.lower), np.where(full, np.inf, self.upper)
        return Limits(lower, upper, self._hinges)

    def turned_near(self, q: Array, reference: Array) -> Array:
        """`q` with each hinge at its turn nearest `reference`, of those inside the limits."""
        fewest = np.ceil((self.lower - q) / math.tau)
        most = np.floor((self.upper - q) / math.tau)
        turns = np.minimum(np.maximum(np.rint((reference - q) / math.tau), fewest), most)
        return self.clip(q + math.tau * turns * (self._hinges & (fewest <= most)))

    def difference(self, q: Array, reference: Array) -> Array:
        """`q - reference`, whole turns aside."""
        difference = q - reference
        return difference - math.tau * np.rint(difference / math.tau) * self._hinges

    def restarts(self, seed: Array, draws: Array) -> Iterator[Array]:
        """A start for each row of `draws` in [0, 1): a few around the seed, then from all over."""
        reach = np.where(self._hinges, math.pi, _UNLIMITED_SLIDE)
        lower = np.where(np.isfinite(self.lower), self.lower, seed - reach)
        upper = np.where(np.isfinite(self.upper), self.upper, seed + reach)
        span = upper - lower
        radian = np.where(self._hinges, np.minimum(span, math.tau), span) / math.tau
        for spread, draw in zip(_NEARBY_SPREADS, draws, strict=False):
            yield self.clip(seed + spread * radian * (2 * draw - 1))
        for draw in draws[len(_NEARBY_SPREADS) :]:
            yield lower + span * draw
