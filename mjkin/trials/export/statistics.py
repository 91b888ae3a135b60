"""Statistics of a stream of vectors, in bounded memory."""

from typing import Any

import numpy as np

_QUANTILES = (0.01, 0.10, 0.50, 0.90, 0.99)
_SAMPLE_SIZE = 20_000


class Statistics:
    """The extremes, mean and standard deviation are exact. Quantiles come from a random sample.

    Each vector draws a random key, and those with the lowest keys are the sample. So the samples
    of two streams merge into a fair sample of both.
    """

    def __init__(self, size: int, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._count = 0
        self._mean, self._variance = np.zeros(size), np.zeros(size)
        self._min, self._max = np.full(size, np.inf), np.full(size, -np.inf)
        self._keys, self._sample = np.empty(0), np.empty((0, size))

    def add(self, vectors: Any) -> None:
        """Take in the rows of an array."""
        vectors = np.asarray(vectors, float).reshape(len(vectors), -1)
        self._add_moments(len(vectors), vectors.mean(axis=0), vectors.var(axis=0))
        self._add_extremes(vectors.min(axis=0), vectors.max(axis=0))
        self._add_sample(self._random.random(len(vectors)), vectors)

    def merge(self, other: "Statistics") -> None:
        """Take in all that `other` has. It must have another seed."""
        self._add_moments(other._count, other._mean, other._variance)
        self._add_extremes(other._min, other._max)
        self._add_sample(other._keys, other._sample)

    def summary(self) -> dict[str, Any]:
        """Each statistic, under LeRobot's name for it."""
        quantiles = np.quantile(self._sample, _QUANTILES, axis=0)
        return {
            "min": self._min,
            "max": self._max,
            "mean": self._mean,
            "std": np.sqrt(self._variance),
            **{f"q{100 * q:02.0f}": each for q, each in zip(_QUANTILES, quantiles, strict=True)},
        }

    def _add_moments(self, count: int, mean: Any, variance: Any) -> None:
        self._count += count
        share, shift = count / self._count, mean - self._mean
        self._mean = self._mean + share * shift
        self._variance = (1 - share) * (self._variance + share * shift**2) + share * variance

    def _add_extremes(self, lowest: Any, highest: Any) -> None:
        self._min, self._max = np.minimum(self._min, lowest), np.maximum(self._max, highest)

    def _add_sample(self, keys: Any, vectors: Any) -> None:
        self._keys = np.concatenate([self._keys, keys])
        self._sample = np.concatenate([self._sample, vectors])
        if len(self._keys) > _SAMPLE_SIZE:
            kept = np.argpartition(self._keys, _SAMPLE_SIZE)[:_SAMPLE_SIZE]
            self._keys, self._sample = self._keys[kept], self._sample[kept]
