"""A compiled MuJoCo model as a Pinocchio chain: kinematics, dynamics and inverse kinematics."""

from mjkin.chain.chain import Chain
from mjkin.chain.ik.solver import IKResult
from mjkin.chain.joint_parameters import velocity_limits
from mjkin.chain.link import ChainLink
from mjkin.chain.topology import chain_joints

__all__ = ["Chain", "ChainLink", "IKResult", "chain_joints", "velocity_limits"]
