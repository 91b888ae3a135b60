"""A chain's torque as a linear function of its parameters.

Each joint has 13: Pinocchio's ten of the link that it carries, in the joint's frame (m, m·c, and
Ixx, Ixy, Iyy, Ixz, Iyz, Izz about the origin), then armature, viscous friction and dry friction.
"""

import numpy as np
import pinocchio as pin

from mjkin.spatial import Array

INERTIA, ARMATURE, DAMPING, FRICTION, PER_JOINT = slice(0, 10), 10, 11, 12, 13


def torque_regressor(model: pin.Model, data: pin.Data, q: Array, v: Array, a: Array) -> Array:
    """For states of shape (k, n): the torque of each joint by each joint's parameters."""
    count, n = q.shape
    regressor = np.zeros((count, n, n, PER_JOINT))
    for rows, *state in zip(regressor, q, v, a, strict=True):
        rows[..., INERTIA] = pin.computeJointTorqueRegressor(model, data, *state).reshape(n, n, 10)
    own = np.arange(n)
    regressor[:, own, own, ARMATURE:] = np.stack([a, v, np.sign(v)], axis=-1)
    return regressor


def parameters_of(model: pin.Model) -> Array:
    """A model's parameters, shape (n, 13)."""
    inertias = [inertia.toDynamicParameters() for inertia in model.inertias][1:]
    return np.column_stack([inertias, model.armature, model.damping, model.upperDryFrictionLimit])


def with_parameters(model: pin.Model, parameters: Array) -> pin.Model:
    """A copy of a model with other parameters."""
    changed = model.copy()
    for joint, own in enumerate(parameters, start=1):
        changed.inertias[joint] = pin.Inertia.FromDynamicParameters(own[INERTIA].copy())
    changed.armature, changed.damping, friction = parameters.T[ARMATURE:].copy()
    changed.lowerDryFrictionLimit, changed.upperDryFrictionLimit = -friction, friction
    return changed
