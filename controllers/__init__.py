"""Control laws that work untuned on any arm, and trajectories for them to follow."""

from mjkin.controllers.admittance import Admittance
from mjkin.controllers.cartesian_impedance import CartesianImpedance
from mjkin.controllers.computed_torque import ComputedTorque
from mjkin.controllers.controller import Controller
from mjkin.controllers.differential_ik import DifferentialIK
from mjkin.controllers.gravity_compensation import GravityCompensation
from mjkin.controllers.hybrid_force_motion import HybridForceMotion
from mjkin.controllers.joint_impedance import JointImpedance
from mjkin.controllers.joint_servo import JointServo
from mjkin.controllers.joint_space import JointSpaceController
from mjkin.controllers.joint_trajectories import JointMove, JointSpline
from mjkin.controllers.operational_space import OperationalSpace
from mjkin.controllers.payload import Payload, identify_payload
from mjkin.controllers.task_space import TaskSpaceController
from mjkin.controllers.task_trajectories import Arc, Line
from mjkin.controllers.trajectory import FunctionTrajectory, Trajectory

__all__ = [
    "Admittance",
    "Arc",
    "CartesianImpedance",
    "ComputedTorque",
    "Controller",
    "DifferentialIK",
    "FunctionTrajectory",
    "GravityCompensation",
    "HybridForceMotion",
    "JointImpedance",
    "JointMove",
    "JointServo",
    "JointSpaceController",
    "JointSpline",
    "Line",
    "OperationalSpace",
    "Payload",
    "TaskSpaceController",
    "Trajectory",
    "identify_payload",
]
