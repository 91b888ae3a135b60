"""A held object's inertia, checked."""

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from mjkin.errors import ControlError
from mjkin.spatial import positive, vector


def payload_inertia(mass: float, com: ArrayLike, inertia: ArrayLike | None) -> pin.Inertia:
    """`inertia` is about the centre of mass: a 3x3 matrix, its diagonal, or None for a point."""
    mass = positive(mass, "The payload's mass, in kg,", or_zero=True)
    what = "The payload's inertia (a 3x3 matrix or its diagonal)"
    if inertia is None:
        matrix = np.zeros((3, 3))
    elif np.ndim(inertia) == 2:
        matrix = vector(np.ravel(inertia), 9, what).reshape(3, 3)
    else:
        matrix = np.diag(vector(inertia, 3, what))
    if not np.allclose(matrix, matrix.T, atol=1e-12) or np.linalg.eigvalsh(matrix)[0] < -1e-12:
        raise ControlError(f"{what} must be symmetric, with no negative moment, but is\n{matrix}")
    if not mass and matrix.any():
        raise ControlError("A payload with no mass cannot have inertia. Leave the inertia out.")
    return pin.Inertia(mass, vector(com, 3, "The payload's com"), (matrix + matrix.T) / 2)
