"""Which geoms may collide, by MuJoCo's rules. Flexes count as geoms, numbered after the others."""

from collections.abc import Sequence

import mujoco
import numpy as np

_NO_PARENT_FILTER = int(mujoco.mjtDisableBit.mjDSBL_FILTERPARENT)


def bodies_of_geoms(model: mujoco.MjModel) -> np.ndarray:
    """Each geom's body. A flex goes with the body of its first vertex."""
    flex_bodies = np.maximum(model.flex_vertbodyid[model.flex_vertadr], 0)
    return np.concatenate([model.geom_bodyid, flex_bodies])


def solid_geoms(model: mujoco.MjModel) -> np.ndarray:
    """The geoms that are not for display only."""
    solid = np.bitwise_or(*_masks(model)) != 0
    solid[model.pair_geom1] = solid[model.pair_geom2] = True
    return np.flatnonzero(solid)


def may_collide(model: mujoco.MjModel, rows: np.ndarray, loose: Sequence[int] = ()) -> np.ndarray:
    """For each geom in `rows` and each geom of the model, whether MuJoCo tests the two.

    The `loose` bodies count as one free body, whatever they are attached to.
    """
    (contype, conaffinity), bodies = _masks(model), bodies_of_geoms(model)
    tested = (contype[rows, None] & conaffinity | conaffinity[rows, None] & contype) != 0

    welds = model.body_weldid[bodies]
    parents = model.body_weldid[model.body_parentid[welds]]
    for body in loose:
        welds[bodies == body], parents[bodies == body] = model.nbody, 0
    tested &= welds[rows, None] != welds
    if not model.opt.disableflags & _NO_PARENT_FILTER:
        adjacent = (parents[rows, None] == welds) | (welds[rows, None] == parents)
        tested &= ~adjacent | (welds == 0) | (welds[rows, None] == 0)
    excluded = model.exclude_signature
    tested &= ~among_pairs(bodies[rows], bodies, excluded >> 16, excluded & 0xFFFF)
    return tested | among_pairs(rows, np.arange(len(bodies)), model.pair_geom1, model.pair_geom2)


def among_pairs(
    rows: np.ndarray, columns: np.ndarray, firsts: np.ndarray, seconds: np.ndarray
) -> np.ndarray:
    """For each id in `rows` and each in `columns`, whether they are a pair, in either order."""
    ones, others = np.concatenate([firsts, seconds]), np.concatenate([seconds, firsts])
    found = np.zeros((len(rows), len(columns)), bool)
    for row, pair in zip(*np.nonzero(rows[:, None] == ones), strict=True):
        found[row] |= columns == others[pair]
    return found


def _masks(model: mujoco.MjModel) -> tuple[np.ndarray, np.ndarray]:
    return (
        np.concatenate([model.geom_contype, model.flex_contype]),
        np.concatenate([model.geom_conaffinity, model.flex_conaffinity]),
    )
