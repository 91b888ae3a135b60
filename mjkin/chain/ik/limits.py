"""A chain's joint limits for inverse kinematics, where a hinge repeats after a whole turn."""

import math
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from mjkin.errors import ControlError
from mjkin.spatial import Array

_NEARBY_SPREADS = (0.5, 1.2)  # rad, for a hinge that turns all the way; in proportion for others
_UNLIMITED_SLIDE = 1.0  # m either side of the seed, in which to restart


class Limits:
    """Bounds on a joint vector.

    Attributes:
        qp_upper: The upper bound, at least `lower + 1e-12`: the QP solver refuses an empty range.
    """

    def __init__(self, lower: Array, upper: Array, hinges: NDArray[np.bool_]) -> None:
        if lower.shape != hinges.shape or upper.shape != hinges.shape or not all(lower <= upper):
            raise ControlError(
                f"The chain's lower limits, {lower}, must not exceed its upper ones, {upper}."
            )
        self.lower, self.upper, self._hinges = lower.copy(), upper.copy(), hinges
        self.qp_upper = np.maximum(upper, lower + 1e-12)
        # Plain floats: these are read in every iteration, where NumPy's overhead would dominate.
        bounds = [(k, float(lower[k]), float(upper[k])) for k in range(len(lower))]
        self._bounds = list(compress(bounds, np.isfinite(lower) | np.isfinite(upper)))
        self._hinge_bounds = list(compress(bounds, hinges))

    def contain(self, q: Array) -> bool:
        """Whether `q` is inside."""
        values = q.tolist()
        for index, lower, upper in self._bounds:  # noqa: SIM110 (all() takes twice as long)
            if not lower <= values[index] <= upper:
                return False
        return True

    def clip(self, q: Array) -> Array:
        """The nearest point inside."""
        return np.minimum(np.maximum(q, self.lower), self.upper)

    @cached_property
    def relaxed(self) -> "Limits":
        """Without the limits of hinges that span a whole turn; `wrap_near` restores those."""
        full = self._hinges & (self.upper - self.lower >= math.tau)
        lower, upper = np.where(full, -np.inf, self.lower), np.where(full, np.inf, self.upper)
        return Limits(lower, upper, self._hinges)

    def wrap_near(self, q: Array, reference: Array) -> Array:
        """`q` with each hinge at its turn nearest `reference`, of those inside the limits.

        A joint that no turn brings inside is clipped.
        """
        values, references = q.tolist(), reference.tolist()
        for index, lower, upper in self._hinge_bounds:
            nearest = min(max(references[index], lower), upper)
            angle = values[index] + math.tau * round((nearest - values[index]) / math.tau)
            angle += math.tau * ((angle < lower) - (angle > upper))
            if lower <= angle <= upper:
                values[index] = angle
        turned = np.array(values)
        return turned if self.contain(turned) else self.clip(turned)

    def difference(self, q: Array, reference: Array) -> Array:
        """`q - reference`, with each hinge's difference wrapped to half a turn at most."""
        difference = q - reference
        return difference - math.tau * np.rint(difference / math.tau) * self._hinges

    def restarts(self, seed: Array, count: int) -> Iterator[Array]:
        """`count` starts, the same each time: a few around the seed, then anywhere in range."""
        span, middle, follows_seed = self._restart_region
        draws = _random_offsets(count, len(seed))
        for spread, draw in zip(_NEARBY_SPREADS, draws, strict=False):
            yield self.clip(seed + spread / math.pi * span * draw)
        middle = middle + follows_seed * seed
        for draw in draws[len(_NEARBY_SPREADS) :]:
            yield self.clip(middle + span * draw)

    @cached_property
    def _restart_region(self) -> tuple[Array, Array, Array]:
        """The size and middle of the space to restart in. An unlimited joint's follows the seed."""
        span = self.upper - self.lower
        unlimited = np.isinf(span)
        middle = np.where(unlimited, 0.0, self.lower) + np.where(unlimited, 0.0, span) / 2
        slide_span = np.where(unlimited, 2 * _UNLIMITED_SLIDE, span)
        return np.where(self._hinges, np.minimum(span, math.tau), slide_span), middle, unlimited


@lru_cache(maxsize=8)
def _random_offsets(count: int, n: int) -> Array:
    return np.random.default_rng(0).random((count, n)) - 0.5
