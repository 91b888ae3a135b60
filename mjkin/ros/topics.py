"""What both sides agree on: the topics, and how a gripper appears on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mjkin.errors import SceneError
from mjkin.scene.specs import CtrlMode
from mjkin.spatial import vector


@dataclass(frozen=True, kw_only=True)
class Topics:
    """Topic names. One without a leading slash is relative to the `namespace`.

    Attributes:
        joint_states: `JointState`, from the robot.
        position: `Float64MultiArray`, to the robot, as are `velocity` and `effort`.
        trajectory: `JointTrajectory`, to a bridge.
        wrench: `WrenchStamped`: the load on the F/T sensor, in the sensor's frame.
        tcp_pose: `PoseStamped`, from a bridge: the TCP in the base body's frame.
        gripper: `Float64MultiArray`, to the gripper: a width and, optionally, a force and a speed.
            For a `GripperJoint` it is that joint's position.
        gripper_state: `JointState` with one entry: the width as position, the force as effort.
        step: `Empty`, which advances a bridge in lockstep without a new command.
    """

    joint_states: str = "joint_states"
    position: str = "forward_position_controller/commands"
    velocity: str = "forward_velocity_controller/commands"
    effort: str = "forward_effort_controller/commands"
    trajectory: str = "joint_trajectory_controller/joint_trajectory"
    wrench: str = "force_torque_sensor_broadcaster/wrench"
    tcp_pose: str = "tcp_pose_broadcaster/pose"
    gripper: str = "gripper_controller/commands"
    gripper_state: str = "gripper_controller/state"
    step: str = "mjkin/step"

    def command(self, mode: CtrlMode) -> str:
        """The topic of a control mode's commands."""
        return getattr(self, "effort" if mode is CtrlMode.TORQUE else mode.name.lower())


@dataclass(frozen=True)
class GripperJoint:
    """A gripper that is one joint of the robot, on a forward position controller of its own.

    Attributes:
        name: The joint's name in the joint states.
        positions: Two or more of its positions, which span its stroke.
        widths: The gap between the pads at each, in m. It is linear between them.
    """

    name: str
    positions: Sequence[float]
    widths: Sequence[float]

    def __post_init__(self) -> None:
        for field in "positions", "widths":
            what, values = f"GripperJoint.{field}", getattr(self, field)
            steps = np.diff(vector(values, max(np.size(self.positions), 2), what, SceneError))
            if not ((steps > 0).all() or (steps < 0).all()):
                raise SceneError(f"{what} must only rise or only fall, but is {values!r}.")

    def width_at(self, position: float) -> float:
        """The gap at a position of the joint."""
        return _interpolate(position, self.positions, self.widths)

    def position_at(self, width: float) -> float:
        """The position of the joint that gives a gap."""
        return _interpolate(width, self.widths, self.positions)


def _interpolate(x: float, xs: Sequence[float], ys: Sequence[float]) -> float:
    rising = slice(None, None, 1 if xs[0] < xs[-1] else -1)
    return float(np.interp(x, xs[rising], ys[rising]))
