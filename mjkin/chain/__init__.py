"""A compiled MuJoCo model as a Pinocchio chain: kinematics, dynamics and inverse kinematics."""

from mjkin.chain.builder import ChainBuilder, gravity_in_base
from mjkin.chain.chain import Chain
from mjkin.chain.ik.solver import IKResult
from mjkin.chain.joint_parameters import velocity_limits
from mjkin.chain.topology import chain_joints

__all__ = [
    "Chain",
    "ChainBuilder",
    "IKResult",
    "chain_joints",
    "gravity_in_base",
    "velocity_limits",
]
