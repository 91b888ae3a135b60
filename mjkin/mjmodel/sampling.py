"""A robot's default pose, and random ones, for measuring it while it is built."""

from collections.abc import Iterable, Iterator, Sequence

import mujoco
import numpy as np

from mjkin.mjmodel.linkages import mimics
from mjkin.spatial import Array

_LIMIT_MARGIN = 0.05  # share of the range; a default nearer than this to a limit is replaced


def default_qpos(model: mujoco.MjModel, joints: Sequence[int]) -> Array:
    """`qpos0`, with those of `joints` that are near or beyond a limit moved to mid-range."""
    qpos = model.qpos0.copy()
    for joint in joints:
        low, high = model.jnt_range[joint]
        margin = _LIMIT_MARGIN * (high - low)
        at = model.jnt_qposadr[joint]
        if model.jnt_limited[joint] and not low + margin <= qpos[at] <= high - margin:
            qpos[at] = (low + high) / 2
    follow_leaders(model, qpos, model.jnt_qposadr[list(joints)])
    return qpos


def follow_leaders(model: mujoco.MjModel, qpos: Array, moved: Iterable[int]) -> None:
    """Update in `qpos` the joints that mimic the joints at the `qpos` indices `moved`."""
    couplings, moved = mimics(model), set(moved)
    for equality, follower, leader in couplings * len(couplings):  # a leader may follow too
        at, leader_at = model.jnt_qposadr[follower], model.jnt_qposadr[leader]
        if leader >= 0 and leader_at in moved:
            travel = qpos[leader_at] - model.qpos0[leader_at]
            qpos[at] = model.qpos0[at] + np.polyval(model.eq_data[equality, 4::-1], travel)
            moved.add(at)


def sample_poses(
    model: mujoco.MjModel, joints: Sequence[int], count: int, first: Array
) -> Iterator[mujoco.MjData]:
    """Yield one reused `MjData` with its kinematics at `first`, then at seeded random poses."""
    data = mujoco.MjData(model)
    data.qpos = first
    rng = np.random.default_rng(0)
    for _ in range(count):
        mujoco.mj_fwdKinematics(model, data)
        yield data
        for joint in joints:
            low, high = model.jnt_range[joint] if model.jnt_limited[joint] else (-np.pi, np.pi)
            data.qpos[model.jnt_qposadr[joint]] = rng.uniform(low, high)
        follow_leaders(model, data.qpos, model.jnt_qposadr[list(joints)])
