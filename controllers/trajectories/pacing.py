"""Timing for a straight line that slows down only where the joints need it to."""

import math
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from mjkin import Robot
from mjkin.controllers.parts.task_axes import TaskAxes
from mjkin.controllers.parts.tcp_model import TcpModel
from mjkin.controllers.trajectories.pose import ANGULAR_LIMITS, LINEAR_LIMITS, Line
from mjkin.planning import capability
from mjkin.spatial import Array

_LONGEST_STEP, _LONGEST_JOINT_STEP, _MOST_STEPS = 1 / 12, 0.08, 150  # of the line; rad
_WEAK = 0.02  # a singular value
_SHORTEST_RAMP = 0.3  # s
_RATED_SHARE = 0.8  # of the acceleration and jerk limits; the rest is for the posture and feedback


class _Stretches(NamedTuple):
    """A line in pieces, over its progress s from 0 to 1.

    Attributes:
        lengths: The share of the line that each piece is.
        slopes: dq/ds on each.
        inverse_rates, inverse_accelerations: 1 / the largest ṡ and s̈ that the joints allow there.
    """

    lengths: Array
    slopes: Array
    inverse_rates: Array
    inverse_accelerations: Array


class PacedLine(Line):
    """A `Line` at the pace that this arm's joints can keep, found by following it kinematically.

    Progress runs at the allowed rate of each stretch, and every change of rate is a smooth ramp.

    Args:
        by_inertia: Whether the law shares motion among redundant joints by inertia, or evenly.
    """

    def __init__(
        self,
        arm: Robot,
        tcp: TcpModel,
        axes: TaskAxes,
        ends: tuple[pin.SE3, pin.SE3],
        start_twist: Array,
        *,
        by_inertia: bool,
    ) -> None:
        # Braking and moving off overlap, so each gets half of the joints' acceleration and jerk.
        tcp.update()
        v = joint_motion(tcp, axes, start_twist, by_inertia=by_inertia)
        accelerations = _RATED_SHARE * arm.joint_acceleration_limits
        self._least_stopping = capability.stopping_time(arm, 2 * v, accelerations)
        super().__init__(*ends, start_twist=start_twist)

        way = np.concatenate((self._shift, self._turn))
        stretches = _survey(arm, tcp, axes, way, by_inertia)
        self._pace(stretches, way)
        self._keep_rated_limits(arm, stretches, _RATED_SHARE / (2 if v.any() else 1))
        self.duration = max(self._arrival, self._stopping)

    def _stopping_time(self, twist: Array) -> float:
        return max(super()._stopping_time(twist), self._least_stopping)

    def _pace(self, stretches: _Stretches, way: Array) -> None:
        lengths, _, inverse_rates, inverse_accelerations = stretches
        inverse_acceleration = inverse_accelerations.max()
        for part, (speed, acceleration) in (way[:3], LINEAR_LIMITS), (way[3:], ANGULAR_LIMITS):
            inverse_rates = np.maximum(inverse_rates, max(math.hypot(*part) / speed, 1e-3))
            inverse_acceleration = max(inverse_acceleration, math.hypot(*part) / acceleration)
        # A ramp peaks at 1.5 times its mean acceleration; on a short way the two ramps overlap.
        to_top_rate = 1.5 * inverse_acceleration / inverse_rates.min()
        self._ramp = max(min(to_top_rate, math.sqrt(6 * inverse_acceleration)), _SHORTEST_RAMP)
        # A ramp mixes neighbouring rates, so slow down half a ramp ahead of a slow stretch.
        times = np.cumsum(lengths * inverse_rates)
        near = np.abs(times[:, None] - times) <= self._ramp / 2
        eased = np.where(near, inverse_rates, 0.0).max(axis=1)
        self._knots = np.concatenate(([0.0], np.cumsum(lengths * eased)))
        self._changes = np.diff(1 / eased, prepend=0.0, append=0.0)

    def _keep_rated_limits(self, arm: Robot, stretches: _Stretches, share: float) -> None:
        """Slow down as a whole, until the joints keep their acceleration and jerk limits."""
        limits = arm.joint_acceleration_limits, arm.joint_jerk_limits
        if not np.isfinite(limits).any():
            return
        t = np.linspace(0, self._arrival, 400)
        s, rate, _ = np.transpose([self._progress(each) for each in t])
        starts = np.cumsum(stretches.lengths) - stretches.lengths
        v = np.transpose([np.interp(s, starts, slope) * rate for slope in stretches.slopes.T])
        a = np.gradient(v, t, axis=0)
        peaks = (np.abs(each).max(axis=0) for each in (a, np.gradient(a, t, axis=0)))
        acceleration, jerk = (
            (p / (share * most)).max() for p, most in zip(peaks, limits, strict=True)
        )
        scale = max(1.0, math.sqrt(acceleration), math.cbrt(jerk))
        self._ramp, self._knots = scale * self._ramp, scale * self._knots
        self._changes = self._changes / scale

    @property
    def _arrival(self) -> float:
        return float(self._knots[-1] + self._ramp)

    def _progress(self, t: float) -> tuple[float, float, float]:
        if t >= self._arrival:
            return 1.0, 0.0, 0.0
        since = np.maximum((t - self._knots) / self._ramp, 0.0)
        u = np.minimum(since, 1.0)
        squared = u * u
        return (
            self._ramp * self._changes.dot(since - u + squared * (u - squared / 2)),
            self._changes.dot(squared * (3 - 2 * u)),
            6 / self._ramp * self._changes.dot(u - squared),
        )


def joint_motion(
    tcp: TcpModel,
    axes: TaskAxes,
    motion: Array,
    *,
    by_inertia: bool,
    locked: np.ndarray | None = None,
) -> Array:
    """The joint motion for a twist, or for each column of twists, where `tcp` was last evaluated.

    It gives way along singular directions, and keeps the `locked` joints still.
    """
    select = _weighted_selection(tcp, axes)
    rows = select @ tcp.jacobian
    if locked is not None:
        rows = np.vstack((rows, np.eye(len(locked))[locked]))
    u, sigma, v_t = np.linalg.svd(rows, full_matrices=False)
    along = (u[: len(select)] * sigma / np.maximum(sigma, _WEAK) ** 2).T @ select @ motion
    response = np.linalg.solve(tcp.mass, v_t.T) if by_inertia else v_t.T
    return response @ np.linalg.solve(v_t @ response, along)


def _weighted_selection(tcp: TcpModel, axes: TaskAxes) -> Array:
    """The matrix that takes a twist in world axes to its tracked part, free of units."""
    weights = np.repeat([1 / tcp.reach, 1.0], 3)
    return (weights[:, None] * axes.from_world(tcp.pose))[axes.tracked]


def _survey(arm: Robot, tcp: TcpModel, axes: TaskAxes, way: Array, by_inertia: bool) -> _Stretches:
    """Follow the line in small steps from where the arm is, and note what it asks of the joints."""
    speeds, (low, high) = capability.planning_speeds(arm), arm.joint_limits.T
    q, still = arm.jnt_pos_msr, np.zeros(arm.n_joints)
    pieces: list[tuple] = []
    left = 1.0
    while left > 1e-9 and len(pieces) < _MOST_STEPS:
        tcp.evaluate(q)
        slope = joint_motion(tcp, axes, way, by_inertia=by_inertia)
        blocked = np.where(slope > 0, q >= high, q <= low)
        if blocked.any():
            slope = joint_motion(tcp, axes, way, by_inertia=by_inertia, locked=blocked)
        select = _weighted_selection(tcp, axes)
        missed = np.linalg.norm(select @ (tcp.jacobian @ slope - way))
        if missed >= 0.7 * np.linalg.norm(select @ way):
            slope = still  # out of reach, or nothing to do: the joints set no pace
        step = min(left, _LONGEST_STEP, _LONGEST_JOINT_STEP / max(np.abs(slope).max(), 1e-9))
        effort = np.abs(tcp.mass @ slope) / capability.spare_torque(arm, q)
        pieces.append((step, slope, (np.abs(slope) / speeds).max(), effort.max()))
        q, left = q + step * slope, left - step
    pieces.append((left, *pieces[-1][1:]))
    return _Stretches(*map(np.array, zip(*pieces, strict=True)))
