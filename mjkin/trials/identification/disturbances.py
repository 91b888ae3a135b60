"""What a trial's scene says about forces on the robot that its motors did not apply."""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from mjkin.chain import gravity_in_base
from mjkin.errors import TrialError
from mjkin.mjmodel.names import id_of, is_free, joints_of, subtree
from mjkin.spatial import Array
from mjkin.trials.log.trial import Trial

_INTERVAL = 0.04  # s between looks at the scene
_BASE_AT_REST = 1e-5  # m, or rad, from one look to the next
_SAME_GRAVITY = 0.01  # m/s²


def disturbed(trial: Trial, robot: str, elapsed: Array, gravity: Array) -> NDArray[np.bool_]:
    """At which of some moments, between two events, the robot touched, was pushed or was carried.

    Raises:
        TrialError: The base stood still, and `gravity` is not the one that it felt.
    """
    description = trial.robots[robot]
    looks = np.linspace(elapsed[0], elapsed[-1], 2 + int(np.ptp(elapsed) / _INTERVAL))
    forced, base_poses = [], []
    for moment in looks:
        model, data = trial.state_at(moment)
        base = id_of(model, "body", description["base_body"])
        forced.append(_is_forced(model, data, description))
        base_poses.append(np.concatenate((data.xpos[base], data.xmat[base])))
    carried = np.abs(np.diff(base_poses, axis=0)).max(axis=1) > _BASE_AT_REST
    felt = gravity_in_base(model, data, base)
    if not carried.any() and np.abs(felt - gravity).max() > _SAME_GRAVITY:
        raise TrialError(
            f"In the trial, gravity in the base's axes was {felt.round(3) + 0}, but the chain has "
            f"{gravity.round(3) + 0}. Pass the chain of the robot as it was mounted: arm.chain."
        )
    between = carried | forced[:-1] | forced[1:]
    return between[np.clip(np.searchsorted(looks, elapsed) - 1, 0, len(between) - 1)]


def _is_forced(model: mujoco.MjModel, data: mujoco.MjData, description: dict[str, Any]) -> bool:
    joints = [id_of(model, "joint", name) for name in description["joint_names"]]
    mujoco.mj_collision(model, data)
    geoms = data.contact.geom[data.contact.exclude == 0]
    pairs = np.where(geoms >= 0, model.geom_bodyid[geoms], 0)  # a flex counts as the world

    # A loose object that touches the hand is a payload, until it touches something else too.
    hand = list(subtree(model, model.jnt_bodyid[joints[-1]]))
    touched = set(model.body_rootid[pairs[np.isin(pairs, hand).any(axis=1)]].ravel().tolist())
    for root in touched - {int(model.body_rootid[hand[0]])}:
        if any(is_free(model, joint) for joint in joints_of(model, root)):
            hand += subtree(model, root)
    moving = [*subtree(model, model.jnt_bodyid[joints[0]]), *hand]
    outer = np.isin(pairs, moving).any(axis=1) & ~np.isin(pairs, hand).all(axis=1)
    pushed = data.xfrc_applied[moving].any() or data.qfrc_applied[model.jnt_dofadr[joints]].any()
    return bool(outer.any() or pushed)
