"""The last stage of every torque law."""

import numpy as np

from mjkin import Robot
from mjkin.spatial import Array

_LEAST_SHARE = 0.02  # a joint that cannot even hold its load must not switch the others off


def send_torque(arm: Robot, limits: Array, bias: Array, effort: Array) -> None:
    """Command `bias + effort`. Where that exceeds a limit, all of `effort` is scaled down.

    `bias` holds the arm up and `effort` moves it. Clipping joint by joint would bend the motion,
    and fling a light wrist whose torque counted on the heavy joints keeping up.
    """
    torque = bias + effort
    if max((abs(torque) - limits).tolist()) > 0:
        room = limits - np.sign(effort) * bias
        able = (np.abs(bias) < limits) & (effort != 0)
        share = (room[able] / np.abs(effort[able])).min(initial=1.0)
        # A hair over, so that the drive clips and jnt_saturated tells.
        torque = bias + min(max(1.001 * share, _LEAST_SHARE), 1.0) * effort
    arm.jnt_trq_cmd = torque
