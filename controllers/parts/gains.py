"""Gains that stay stable, and time that stays right, at the control rate in use."""

import logging
import math

import numpy as np
from numpy.typing import ArrayLike

from mjkin import ControlError
from mjkin.spatial import Array, vector

_log = logging.getLogger("mjkin")

# A sampled spring of frequency ω and damping rate d is stable while (ωT)² + 2dT < 4.
# These leave a margin for an inexact inertia.
FASTEST_FREQUENCY = 0.5  # ωT
FASTEST_DAMPING = 1.0  # dT
_SLOWEST_FREQUENCY = 0.5  # rad/s; below it a mode is out of the arm's reach, not slow


def per_axis(value: ArrayLike, size: int, what: str, *, or_zero: bool = True) -> Array:
    """One checked gain per axis, from one number or from `size` of them."""
    number = isinstance(value, int | float | np.number) and not isinstance(value, bool)
    gains = vector([value] * size if number else value, size, what)  # type: ignore[arg-type]
    if (gains < 0).any() or not (or_zero or gains.all()):
        wanted = "zero or positive" if or_zero else "positive"
        raise ControlError(f"{what} must be {wanted}, but is {value!r}.")
    return gains


def _warn(what: str, period: float) -> None:
    _log.warning(
        "%s would be unstable at a control period of %g s, and is reduced to what is stable. "
        "Lower it, or control at a higher rate.",
        what,
        period,
    )


class Gains:
    """`kp` in 1/s² and `kd` in 1/s, for a unit mass on each axis."""

    def __init__(self, kp: ArrayLike, kd: ArrayLike | None, size: int) -> None:
        self.kp = per_axis(kp, size, "kp")
        self.given_kd = None if kd is None else per_axis(kd, size, "kd")
        self.kd = 2 * np.sqrt(self.kp) if self.given_kd is None else self.given_kd
        self._period = math.nan, False
        self._stable = self.kp, self.kd

    def at(self, period: float, warns: bool) -> tuple[Array, Array]:
        """The gains, reduced where a loop with this period could not bear them."""
        if (period, warns) != self._period:
            kp = np.minimum(self.kp, (FASTEST_FREQUENCY / period) ** 2)
            kd = np.minimum(self.kd, FASTEST_DAMPING / period)
            if warns and ((kp < 0.999 * self.kp).any() or (kd < 0.999 * self.kd).any()):
                _warn(f"kp = {self.kp.max():g} with kd = {self.kd.max():g}", period)
            self._period, self._stable = (period, warns), (kp, kd)
        return self._stable


class TunableGains:
    """Gives a law that has `Gains` its `kp` and `kd`."""

    _gains: Gains

    @property
    def kp(self) -> Array:
        """The position gain of each joint or axis, in 1/s². A default `kd` follows it."""
        return self._gains.kp.copy()

    @kp.setter
    def kp(self, kp: ArrayLike) -> None:
        self._gains = Gains(kp, self._gains.given_kd, len(self._gains.kp))

    @property
    def kd(self) -> Array:
        """The velocity gain of each joint or axis, in 1/s."""
        return self._gains.kd.copy()

    @kd.setter
    def kd(self, kd: ArrayLike | None) -> None:
        self._gains = Gains(self._gains.kp, kd, len(self._gains.kp))


class Spring:
    """A diagonal stiffness K, and the damping that gives all its modes one damping ratio ζ.

    With the mobility A (the inverse inertia) and K^½ A K^½ = U diag(ω²) Uᵀ, the damping is
    D = K^½ U diag(2ζ / ω) Uᵀ K^½.
    """

    def __init__(self, stiffness: Array, damping_ratio: float, *, warns: bool = True) -> None:
        self.stiffness, self.damping_ratio = stiffness, damping_ratio
        self._warns, self._has_warned = warns, False

    def stiffen(self, stiffness: Array) -> None:
        """Take a stiffness that the user chose, who should hear if it cannot be kept."""
        self.stiffness, self._warns = stiffness, True

    def force(
        self, mobility: Array, error: Array, rate_error: Array, period: float, warns: bool
    ) -> Array:
        """K e + D ė. Modes that are too fast for `period` are softened."""
        root = np.sqrt(self.stiffness)
        squares, modes = np.linalg.eigh(root[:, None] * mobility * root)
        squares = np.maximum(squares, _SLOWEST_FREQUENCY**2)
        stable = np.minimum(squares, (FASTEST_FREQUENCY / period) ** 2)
        if stable[-1] < squares[-1] and warns and self._warns and not self._has_warned:
            self._has_warned = True
            _warn("The stiffness on the arm's lightest motion", period)
        rates = np.minimum(2 * self.damping_ratio * np.sqrt(stable), FASTEST_DAMPING / period)
        modal = stable * (root * error).dot(modes) + rates * (root * rate_error).dot(modes)
        return root * modes.dot(modal / squares)
