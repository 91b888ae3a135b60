"""RRT-Connect (Kuffner and LaValle, 2000), from one start to any of several goals.

The smaller tree grows, so that the effort goes to the end that is shut in. A node from which steps
fail takes shorter ones, and only towards samples nearby, as in the dynamic-domain RRT.
"""

import math
from typing import NamedTuple

import numpy as np

from mjkin.kernel import kernel
from mjkin.planning.space import Space, assign, distance, interpolate, line_is_valid, turn_upright
from mjkin.spatial import Array

_STEP = 1.0  # rad or m
_SHORTEST_STEP = 0.02
_SHRINK, _GROW = 0.8, 1.5
_BOUT = 128  # samples between two chances for Ctrl-C
_UNLIMITED_SLIDE = 2.0  # m beyond the start and the goals, in which to search
_MOST_NODES = 20_000  # in each tree


class Trees(NamedTuple):
    """The start's tree and the goals', along the first axis of each array.

    Attributes:
        nodes: Joint vectors as columns, so that the search for the nearest is vectorised.
        parents: -1 for a root.
        steps: How far to go from each node.
    """

    nodes: Array
    parents: np.ndarray
    steps: Array
    counts: np.ndarray


def search(
    space: Space, start: Array, goals: list[Array], effort: int, rng: np.random.Generator
) -> tuple[Array, int] | None:
    """Waypoints to a goal and that goal's index, or None if `effort` samples do not find any."""
    ends = np.array([start, *goals])
    room = np.where(space.periods > 0, math.pi, _UNLIMITED_SLIDE)
    lower = np.where(np.isfinite(space.lower), space.lower, ends.min(axis=0) - room)
    upper = np.where(np.isfinite(space.upper), space.upper, ends.max(axis=0) + room)
    step = min(_STEP, 2 * math.sqrt(space.tilt.limit))  # the tilt of a chord grows as its square

    shape = 2, _MOST_NODES + len(goals)
    trees = Trees(
        np.empty((2, len(start), shape[1])),
        np.empty(shape, np.int64),
        np.empty(shape),
        np.array([1, len(goals)]),
    )
    for side, roots in enumerate((ends[:1], ends[1:])):
        trees.nodes[side, :, : len(roots)] = roots.T
        trees.parents[side, : len(roots)], trees.steps[side, : len(roots)] = -1, step

    for _ in range(effort // _BOUT):
        samples = rng.uniform(lower, upper, (_BOUT, len(start)))
        meeting = _grow(space, trees, samples, step)
        if min(meeting) >= 0:
            forth, back = (_branch(trees, side, node) for side, node in enumerate(meeting))
            waypoints = np.vstack([trees.nodes[0].T[forth[::-1]], trees.nodes[1].T[back]])
            turning = space.periods > 0
            waypoints[:, turning] = np.unwrap(waypoints[:, turning], axis=0)
            return waypoints, back[-1]
    return None


def _branch(trees: Trees, side: int, node: int) -> list[int]:
    """The nodes from this one to its root."""
    branch = [node]
    while trees.parents[side, branch[-1]] >= 0:
        branch.append(int(trees.parents[side, branch[-1]]))
    return branch


@kernel
def _grow(space: Space, trees: Trees, samples: Array, step: float) -> tuple[int, int]:
    """Grow towards each sample. Returns a node of each tree with a valid line between, or -1s."""
    target = np.empty(samples.shape[1])
    for index in range(len(samples)):
        side = int(trees.counts[1] < trees.counts[0])
        near = _nearest(space, trees, side, samples[index])
        new = _extend(space, trees, side, near, samples[index], trees.steps[side, near])[0]
        if new < 0:
            trees.steps[side, near] = max(_SHRINK * trees.steps[side, near], _SHORTEST_STEP)
            continue
        trees.steps[side, new] = min(_GROW * trees.steps[side, near], step)

        assign(target, trees.nodes[side, :, new])
        other = _nearest(space, trees, 1 - side, target)
        while other >= 0:
            other, arrived = _extend(space, trees, 1 - side, other, target, step)
            if arrived:
                return (other, new) if side else (new, other)
    return -1, -1


@kernel
def _nearest(space: Space, trees: Trees, side: int, q: Array) -> int:
    squares = np.zeros(trees.counts[side])
    for j in range(len(q)):
        values, own, period = trees.nodes[side, j], q[j], space.periods[j]
        turns_per_unit = 1 / period if period else 0.0
        for node in range(len(squares)):
            gap = values[node] - own
            squares[node] += (gap - period * np.rint(gap * turns_per_unit)) ** 2
    nearest, least = 0, math.inf
    for node in range(len(squares)):
        if squares[node] < least:
            nearest, least = node, squares[node]
    return nearest


@kernel
def _extend(
    space: Space, trees: Trees, side: int, parent: int, towards: Array, step: float
) -> tuple[int, bool]:
    """Add a node one step from `parent`. Returns it, or -1, and whether it is at `towards`."""
    n, node = len(towards), trees.counts[side]
    old, target, new = np.empty(n), np.empty(n), np.empty(n)
    for j in range(n):
        old[j], period = trees.nodes[side, j, parent], space.periods[j]
        target[j] = towards[j] - (period * np.rint((towards[j] - old[j]) / period) if period else 0)
    gap = distance(old, target)
    interpolate(new, old, target, min(step / gap, 1.0) if gap else 1.0)
    if gap > step:
        turn_upright(space, new)
        if distance(new, target) > gap - step / 10 or distance(old, new) > 2 * step:
            return -1, False
    if node == trees.parents.shape[1] or not line_is_valid(space, old, new):
        return -1, False
    assign(trees.nodes[side, :, node], new)
    trees.parents[side, node], trees.steps[side, node] = parent, step
    trees.counts[side] += 1
    return node, gap <= step
