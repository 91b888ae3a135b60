"""Timing for a straight line that slows down only where the joints need it to."""

import math

import numpy as np
import pinocchio as pin

from mjkin import Robot
from mjkin.controllers.parts import capability
from mjkin.controllers.parts.task_axes import TaskAxes, TaskMap
from mjkin.controllers.parts.tcp_model import TcpModel
from mjkin.controllers.trajectories.pose import ANGULAR_LIMITS, LINEAR_LIMITS, Line
from mjkin.spatial import Array

_LONGEST_STEP, _LONGEST_JOINT_STEP, _MOST_STEPS = 1 / 12, 0.08, 150  # of the line; rad
_WEAK = 0.02  # a singular value
_SHORTEST_RAMP = 0.3  # s


class PacedLine(Line):
    """A `Line` at the pace that this arm's joints can keep, found by a kinematic rehearsal.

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
        super().__init__(*ends, start_twist=start_twist)
        way = np.concatenate((self._shift, self._turn))
        steps, slowness, heaviness = np.transpose(_rehearse(arm, tcp, axes, way, by_inertia))
        for part, (speed, acceleration) in (way[:3], LINEAR_LIMITS), (way[3:], ANGULAR_LIMITS):
            slowness = np.maximum(slowness, max(math.hypot(*part) / speed, 1e-3))
            heaviness = np.maximum(heaviness, math.hypot(*part) / acceleration)
        # A ramp peaks at 1.5 times its mean acceleration; on a short way the two ramps overlap.
        self._ramp = max(
            min(1.5 * heaviness.max() / slowness.min(), math.sqrt(6 * heaviness.max())),
            _SHORTEST_RAMP,
        )
        # A ramp mixes neighbouring rates, so slow down half a ramp ahead of a slow stretch.
        times = np.cumsum(steps * slowness)
        near = np.abs(times[:, None] - times) <= self._ramp / 2
        eased = np.where(near, slowness, 0.0).max(axis=1)
        self._knots = np.concatenate(([0.0], np.cumsum(steps * eased)))
        self._changes = np.diff(1 / eased, prepend=0.0, append=0.0)
        self._arrival = float(self._knots[-1] + self._ramp)
        self.duration = max(self._arrival, self._stopping)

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


def _rehearse(
    arm: Robot, tcp: TcpModel, axes: TaskAxes, way: Array, by_inertia: bool
) -> list[tuple[float, float, float]]:
    """Stretches of the way: their share of it, and 1 / the rate and acceleration they allow."""
    speeds, (low, high) = capability.planning_speeds(arm), arm.joint_limits.T
    q, still = arm.jnt_pos_msr, np.zeros(arm.n_joints)
    stretches: list[tuple[float, float, float]] = []
    left = 1.0
    while left > 1e-9 and len(stretches) < _MOST_STEPS:
        tcp.evaluate(q, still)
        task = TaskMap(axes.rotation(tcp.pose.rotation), axes.tracked, tcp.weights)
        tracked = task.rows(tcp.jacobian)
        rows, demand = tracked.weighted(), tracked.weights * task.select(task.turned(way))
        slope = _slope(tcp, rows, demand, np.empty((0, len(q))), by_inertia)
        blocked = np.where(slope > 0, q >= high, q <= low)
        if blocked.any():
            slope = _slope(tcp, rows, demand, np.eye(len(q))[blocked], by_inertia)
        if np.linalg.norm(rows.dot(slope) - demand) >= 0.7 * np.linalg.norm(demand):
            slope = still  # out of reach, or nothing to do: the joints set no pace
        step = min(left, _LONGEST_STEP, _LONGEST_JOINT_STEP / max(np.abs(slope).max(), 1e-9))
        effort = np.abs(tcp.mass.dot(slope)) / capability.spare_torque(arm, q)
        stretches.append((step, (np.abs(slope) / speeds).max(), effort.max()))
        q, left = q + step * slope, left - step
    return [*stretches, (left, *stretches[-1][1:])]


def _slope(tcp: TcpModel, rows: Array, demand: Array, locked: Array, by_inertia: bool) -> Array:
    """The joint motion for `demand`, giving way along singular directions."""
    u, sigma, v_t = np.linalg.svd(np.vstack((rows, locked)), full_matrices=False)
    along = sigma / np.maximum(sigma, _WEAK) ** 2 * demand.dot(u[: len(rows)])
    return tcp.constrain(np.zeros_like(tcp.q), v_t, along) if by_inertia else along.dot(v_t)
