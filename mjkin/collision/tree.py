"""A bounding-volume tree over the shapes that stand still."""

import numpy as np

from mjkin.collision.vectors import Vector
from mjkin.kernel import in_place_kernel
from mjkin.spatial import Array

_BITS = 10
# Each number's bits, moved to every third place.
_SPREAD_BITS = sum((np.arange(2**_BITS) >> bit & 1) << 3 * bit for bit in range(_BITS))


def spatial_order(centres: Array) -> np.ndarray:
    """An order along Morton's curve, in which neighbours in the list are near in space."""
    ranks = centres.argsort(axis=0).argsort(axis=0) * 2**_BITS // max(len(centres), 1)
    return np.argsort(np.take(_SPREAD_BITS, ranks) @ (1, 2, 4), kind="stable")


def build_tree(shapes: np.ndarray) -> Array:
    """Axis-aligned boxes, as lowest and highest corner. Box k holds boxes 2k and 2k + 1.

    The root is box 1, and the second half of the boxes are those of the shapes.
    """
    leaves = 1 << max(len(shapes) - 1, 0).bit_length()
    boxes = np.tile([[np.inf], [-np.inf]], (2 * leaves, 1, 3))
    half = (
        np.einsum("si,sij->sj", shapes["half"], np.abs(shapes["axes"])) + shapes["radius"][:, None]
    )
    boxes[leaves : leaves + len(shapes), 0] = shapes["centre"] - half
    boxes[leaves : leaves + len(shapes), 1] = shapes["centre"] + half
    while leaves > 1:
        children = boxes[leaves : 2 * leaves]
        boxes[leaves // 2 : leaves, 0] = np.minimum(children[::2, 0], children[1::2, 0])
        boxes[leaves // 2 : leaves, 1] = np.maximum(children[::2, 1], children[1::2, 1])
        leaves //= 2
    return boxes


@in_place_kernel
def next_leaf(boxes: Array, centre: Vector, radius: float, previous: int) -> int:
    """The next shape whose box meets a ball. -1 begins the search, and is returned at its end."""
    leaves = len(boxes) // 2
    node = 1 if previous < 0 else _after(leaves + previous)
    while node:
        squared = 0.0
        for k in range(3):
            squared += max(boxes[node, 0, k] - centre[k], centre[k] - boxes[node, 1, k], 0.0) ** 2
        if squared > radius * radius:
            node = _after(node)
        elif node < leaves:
            node *= 2
        else:
            return node - leaves
    return -1


@in_place_kernel
def _after(node: int) -> int:
    """The first node beyond this one's subtree, or 0."""
    while node & 1:
        node >>= 1
    return node + 1 if node else 0
