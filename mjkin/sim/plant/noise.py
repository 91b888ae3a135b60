"""Noise and bias on a reading."""

import zlib

import numpy as np

from mjkin.errors import SceneError
from mjkin.scene.drives.modes import per_joint
from mjkin.scene.specs import NoiseSpec
from mjkin.sim.physics import Physics
from mjkin.spatial import Array, vector


class Noise:
    """Depends on the seed and the step count alone, so reading it changes nothing."""

    def __init__(self, spec: NoiseSpec, size: int, what: str) -> None:
        self._std = np.array(per_joint(spec.std, size, f"std in {what}"))
        bias = np.full(size, spec.bias) if np.ndim(spec.bias) == 0 else spec.bias
        self._bias = vector(bias, size, f"bias in {what}", SceneError)
        self._stream = zlib.crc32(what.encode())
        self._drawn_for: tuple[int, int, int] | None = None
        self._error = self._bias

    def at(self, physics: Physics) -> Array:
        """The error on the present reading."""
        moment = (physics.seed, self._stream, physics.steps)
        if moment != self._drawn_for:
            self._drawn_for = moment
            self._error = np.random.default_rng(moment).normal(self._bias, self._std)
        return self._error


def noise_from(spec: NoiseSpec | None, size: int, what: str) -> Noise | None:
    """The noise that a spec asks for, if any. `what` names it and picks its random stream."""
    return None if spec is None else Noise(spec, size, what)


def checked_seed(seed: object) -> int:
    """A seed that NumPy takes."""
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise SceneError(f"A seed must be a whole number, zero or more, but is {seed!r}.")
    return int(seed)
