"""Quadratic programs with bounds, by the solver of MuJoCo's that inverse kinematics also uses."""

from ctypes import CDLL, c_int, c_void_p
from pathlib import Path

import mujoco
import numpy as np

from mjkin.kernel import CFunction, kernel
from mjkin.spatial import Array

_PACKAGE = Path(mujoco.__file__).parent
MUJOCO = CDLL(str(next(_PACKAGE.glob("*mujoco.[sd0-9]*"))))  # .so.4.2.0, .4.2.0.dylib or .dll

_mju_boxQP = CFunction(MUJOCO, "mju_boxQP", c_int, *[c_void_p] * 5, c_int, c_void_p, c_void_p)


@kernel
def box_qp(hessian: Array, gradient: Array, lower: Array, upper: Array) -> Array:
    """The x within bounds that minimises xᵀ H x / 2 + gᵀ x. H is positive definite."""
    n = len(gradient)
    x, factor, free, upper = np.zeros(n), np.zeros(n * (n + 7)), np.zeros(n), upper.copy()
    for i in range(n):
        if upper[i] <= lower[i]:  # MuJoCo would end the process
            upper[i] = lower[i] + 1e-12 * (1 + abs(lower[i]))
    H, g = hessian.copy(), gradient.copy()  # contiguous
    _mju_boxQP(
        x.ctypes,
        factor.ctypes,
        free.ctypes,
        H.ctypes,
        g.ctypes,
        n,
        lower.copy().ctypes,
        upper.ctypes,
    )
    return x
