"""The torques that act on a chain's joints without any motor: dampers, springs, `gravcomp`."""

import mujoco
import numpy as np
import pinocchio as pin

from mjkin.chain.joint_parameters import damping_polynomial, disabled, stiffness_polynomial
from mjkin.spatial import Array


class PassiveTorque:
    """MuJoCo's `qfrc_passive` on a chain. A term that the scene lacks costs nothing.

    Linear damping is read from `belief`. `lifted` is the same chain with only the mass that the
    file's `gravcomp` holds up, so that its gravity torque is that compensation.
    """

    def __init__(self, belief: pin.Model, lifted: pin.Model) -> None:
        self._belief = belief
        self._lifted = lifted
        self._lifted_data = lifted.createData()
        self._lifted_joints: Array | None = None
        self._drag: tuple[Array, ...] | None = None
        self._springs: tuple[Array, ...] | None = None

    def read(self, model: mujoco.MjModel, joints: list[int], *, with_drag: bool) -> None:
        """Take the coefficients from the scene. Drag is damping beyond the linear term."""
        drag = damping_polynomial(model, joints)[1:]
        self._drag = tuple(drag) if with_drag and drag.any() else None
        stiffness = stiffness_polynomial(model, joints)
        rest = model.qpos_spring[model.jnt_qposadr[joints]]
        self._springs = (rest, *stiffness) if stiffness.any() else None
        bits = mujoco.mjtDisableBit
        all_off = disabled(model, bits.mjDSBL_SPRING) and disabled(model, bits.mjDSBL_DAMPER)
        lifts = model.flg_gravcomp and any(inertia.mass for inertia in self._lifted.inertias)
        # With `actuatorgravcomp`, the compensation is a part of the motor's torque instead.
        passive = 1.0 - model.jnt_actgravcomp[joints]
        self._lifted_joints = passive if lifts and not all_off else None

    def exists(self) -> bool:
        """Whether any term is there. Damping is looked at afresh, as users may edit it."""
        others = self._drag or self._springs or self._lifted_joints is not None
        return bool(others) or any(self._belief.damping.tolist())

    def __call__(self, q: Array, v: Array) -> Array:
        torque = -self._belief.damping * v
        if self._drag is not None:
            b, c = self._drag
            speed = np.abs(v)
            torque -= (b + c * speed) * speed * v
        if self._springs is not None:
            rest, a, b, c = self._springs
            x = q - rest
            torque -= (a + (b + c * x) * x) * x
        if self._lifted_joints is not None:
            lift = pin.computeGeneralizedGravity(self._lifted, self._lifted_data, q)
            torque += self._lifted_joints * lift
        return torque
