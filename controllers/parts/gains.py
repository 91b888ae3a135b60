"""Gains that stay stable at the control rate in use."""

import logging
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mjkin.kernel import kernel
from mjkin.spatial import Array

_log = logging.getLogger("mjkin")

# A sampled spring of frequency ω and damping rate d is stable while (ωT)² + 2dT < 4.
# These leave a margin for an inexact inertia.
FASTEST_FREQUENCY = 0.5  # ωT
FASTEST_DAMPING = 1.0  # dT
_SLOWEST_FREQUENCY = 0.5  # rad/s; below it a mode is out of the arm's reach, not slow


class PdGains:
    """`kp` in 1/s² and `kd` in 1/s, for a unit mass on each axis. By default kd is 2 √kp."""

    def __init__(self, kp: Array, kd: Array | None = None) -> None:
        self.kp, self.given_kd = kp, kd
        self.kd = 2 * np.sqrt(kp) if kd is None else kd
        self._period, self._stable = math.nan, (self.kp, self.kd)
        self._owes_warning = self._has_warned = False

    def stable_at(self, period: float, warns: bool) -> tuple[Array, Array]:
        """(kp, kd), reduced where a loop with this period could not bear them."""
        if period != self._period:
            kp = np.minimum(self.kp, (FASTEST_FREQUENCY / period) ** 2)
            kd = np.minimum(self.kd, FASTEST_DAMPING / period)
            is_reduced = (kp < 0.999 * self.kp).any() or (kd < 0.999 * self.kd).any()
            self._period, self._stable = period, (kp, kd)
            self._owes_warning = bool(is_reduced) and not self._has_warned
        if self._owes_warning and warns:
            self._owes_warning, self._has_warned = False, True
            _warn_unstable(f"kp = {self.kp.max():g} with kd = {self.kd.max():g}", period)
        return self._stable


@kernel
def closing_velocity(gains: tuple[Array, Array], e: Array) -> Array:
    """kp e / kd, the velocity at which a PD law closes an error; at most half of √kp e."""
    kp, kd = gains
    return kp * e / np.maximum(kd, 2 * np.sqrt(kp) + 1e-12)


class Spring(NamedTuple):
    """A diagonal stiffness K, and the damping ratio ζ that all its modes are to have."""

    stiffness: Array
    damping_ratio: float


@kernel
def spring_force(
    spring: Spring, mobility: Array, e: Array, e_dot: Array, period: float
) -> tuple[Array, bool]:
    """K e + D ė, and whether a mode was too fast for `period` and had to be softened.

    With the mobility A (the inverse inertia) and K^½ A K^½ = U diag(ω²) Uᵀ, the damping is
    D = K^½ U diag(2ζ / ω) Uᵀ K^½.
    """
    root = np.sqrt(spring.stiffness)
    squares, U = np.linalg.eigh((root * (mobility * root).T).copy())
    modes = U.T.copy()
    modal, modal_rate = modes @ (root * e), modes @ (root * e_dot)
    is_softened = False
    for i in range(len(modal)):
        square = max(squares[i], _SLOWEST_FREQUENCY**2)
        stable = min(square, (FASTEST_FREQUENCY / period) ** 2)
        damping = min(2 * spring.damping_ratio * math.sqrt(stable), FASTEST_DAMPING / period)
        modal[i] = (stable * modal[i] + damping * modal_rate[i]) / square
        is_softened = is_softened or stable < square
    return root * (modal @ modes), is_softened


@dataclass
class SofteningNotice:
    """Warns once that a stiffness is not kept. It is wanted only for one that the user chose."""

    is_wanted: bool = False
    was_given: bool = False

    def give(self, period: float) -> None:
        """Warn, unless there is no need."""
        if self.is_wanted and not self.was_given:
            self.was_given = True
            _warn_unstable("The stiffness on the arm's lightest motion", period)


def _warn_unstable(what: str, period: float) -> None:
    _log.warning(
        "%s would be unstable at a control period of %g s, latency included, and is reduced to "
        "what is stable. Lower it, or control at a higher rate.",
        what,
        period,
    )
