"""Contacts between a robot's own links that are artefacts of how it was modelled."""

import copy
from collections import Counter
from collections.abc import Sequence

import mujoco

from mjkin.mjmodel.sampling import sample_poses
from mjkin.spatial import Array

_SAMPLES = 60
_OVERLAP_SHARE = 0.3  # links that touch in this share of random poses are not meant to collide


def overlapping_links(
    model: mujoco.MjModel, joints: Sequence[int], rest: Array
) -> list[tuple[int, int]]:
    """Pairs of bodies that overlap by construction, at `rest` or over the range of `joints`."""
    model = copy.copy(model)
    model.opt.disableflags = 0
    seen: Counter[tuple[int, int]] = Counter()
    at_default: set[tuple[int, int]] = set()
    for index, data in enumerate(sample_poses(model, joints, _SAMPLES, rest)):
        mujoco.mj_collision(model, data)
        geoms = data.contact.geom[(data.contact.dist < 0) & (data.contact.geom >= 0).all(axis=1)]
        pairs = {(int(min(pair)), int(max(pair))) for pair in model.geom_bodyid[geoms]}
        seen.update(pairs)
        if index == 0:
            at_default = pairs

    def is_artefact(first: int, second: int) -> bool:
        links = int(model.body_weldid[first]), int(model.body_weldid[second])
        if first == 0 or model.body_rootid[first] != model.body_rootid[second]:
            return False  # the file's own floor, or its own loose objects
        # MuJoCo skips a link and its parent, except when the parent is fixed to the world.
        neighbours = model.body_weldid[model.body_parentid[links[1]]] == links[0]
        often = seen[first, second] >= _OVERLAP_SHARE * _SAMPLES
        return bool(neighbours or often or (first, second) in at_default)

    return sorted(pair for pair in seen if is_artefact(*pair))
