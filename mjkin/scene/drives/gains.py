"""Servo gains for a joint that has none, from its inertia and the timestep."""

from collections.abc import Sequence

import mujoco
import numpy as np

from mjkin.mjmodel.sampling import default_qpos, sample_poses
from mjkin.spatial import Array

_SAMPLES = 20
_BANDWIDTH = 50.0  # rad/s, about that of an industrial position loop
_BANDWIDTH_PER_STEP = 0.2  # the largest bandwidth times timestep that is simulated well
# A wrist without a tool has so little inertia that gains from it would be too soft. So each joint
# counts as having at least this share of the largest joint inertia.
_MIN_INERTIA_SHARE = 0.05
_FRICTION_ERROR = 1e-3  # the position error at which a servo overcomes dry friction
_EXPLICIT = (int(mujoco.mjtIntegrator.mjINT_EULER), int(mujoco.mjtIntegrator.mjINT_RK4))


def damps_explicitly(model: mujoco.MjModel) -> bool:
    """Whether the integrator is one under which too much servo damping is unstable."""
    return int(model.opt.integrator) in _EXPLICIT


def sampled_mass_matrices(model: mujoco.MjModel, joints: Sequence[int]) -> Array:
    """The mass matrix at the default pose and at random positions of `joints`."""
    mass_matrices = np.empty((_SAMPLES, model.nv, model.nv))
    poses = sample_poses(model, joints, _SAMPLES, default_qpos(model, joints))
    for matrix, data in zip(mass_matrices, poses, strict=True):
        mujoco.mj_makeM(model, data)
        mujoco.mj_fullM(model, data, matrix)
    return mass_matrices


def servo_gains(model: mujoco.MjModel, joints: Sequence[int]) -> dict[int, tuple[float, float]]:
    """Critically damped (kp, kv) by joint."""
    if not joints:
        return {}
    dofs = model.jnt_dofadr[joints]
    mass_matrices = sampled_mass_matrices(model, joints)
    typical = mass_matrices[:, dofs, dofs].mean(axis=0)
    timestep = model.opt.timestep
    bandwidth = min(_BANDWIDTH, _BANDWIDTH_PER_STEP / timestep)
    kinds = model.jnt_type[joints]
    heaviest = np.array([typical[kinds == kind].max() for kind in kinds])
    for_friction = model.dof_frictionloss[dofs] / _FRICTION_ERROR / bandwidth**2
    inertia = np.maximum.reduce([typical, _MIN_INERTIA_SHARE * heaviest, for_friction])
    kv = 2 * bandwidth * inertia
    if damps_explicitly(model):
        # Explicit damping is stable while timestep * kv is below the joint's least inertia.
        lightest = 1 / np.linalg.inv(mass_matrices)[:, dofs, dofs].max(axis=0)
        kv = np.minimum(kv, 0.5 * lightest / timestep)
    kp = kv * np.minimum(bandwidth / 2, kv / (2 * typical))
    return {joint: (float(p), float(v)) for joint, p, v in zip(joints, kp, kv, strict=True)}
