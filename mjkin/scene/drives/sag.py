"""Where elastic joints rest under the weight of their links."""

from collections.abc import Sequence

import mujoco
import numpy as np

from mjkin.mjmodel.names import DEFLECTION, exists, is_deflection

_MOST_ITERATIONS = 30
_NO_LOAD = 1e-9  # N m or N
_SETTLED = 1e-12  # rad or m


def deflections_of(model: mujoco.MjModel, joints: Sequence[int]) -> list[int]:
    """The deflections that those of `joints` which are elastic have."""
    names = (model.joint(joint).name + DEFLECTION for joint in joints)
    return [model.joint(name).id for name in names if exists(model, "joint", name)]


def all_deflections(model: mujoco.MjModel) -> list[int]:
    """Every deflection in a model."""
    if DEFLECTION.encode() not in model.names:  # every reset asks
        return []
    return [joint for joint in range(model.njnt) if is_deflection(model, joint)]


def sag(model: mujoco.MjModel, data: mujoco.MjData, deflections: Sequence[int]) -> None:
    """Put these deflections at rest where they carry the links' weight."""
    if not deflections:
        return
    at, dofs = model.jnt_qposadr[deflections], model.jnt_dofadr[deflections]
    compliance, play = np.array([_compliance_and_play(model, joint) for joint in deflections]).T
    data.qpos[at] = data.qvel[dofs] = 0.0
    for _ in range(_MOST_ITERATIONS):  # the load changes as the links sag
        mujoco.mj_fwdPosition(model, data)
        mujoco.mj_fwdVelocity(model, data)
        load = (data.qfrc_gravcomp - data.qfrc_bias)[dofs]
        before = data.qpos[at]
        data.qpos[at] = compliance * load + play * np.sign(load) * (np.abs(load) > _NO_LOAD)
        if np.abs(data.qpos[at] - before).max() < _SETTLED:
            return


def _compliance_and_play(model: mujoco.MjModel, deflection: int) -> tuple[float, float]:
    """The inverse of the stiffness, and half of the backlash."""
    if model.jnt_limited[deflection]:
        softness = (1 - model.jnt_solimp[deflection, 0]) * model.jnt_solref[deflection].prod() ** 2
        inverse_inertia = model.dof_invweight0[model.jnt_dofadr[deflection]]
        return softness * inverse_inertia, model.jnt_range[deflection, 1]
    spring = model.tendon(model.joint(deflection).name).id
    stiffness = model.tendon_stiffness[spring]
    return 1 / stiffness if stiffness else 0.0, model.tendon_lengthspring[spring, 1]
