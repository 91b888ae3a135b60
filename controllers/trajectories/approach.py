"""A straight way to a target that has jumped far."""

from dataclasses import dataclass

import pinocchio as pin

from mjkin import pose_error
from mjkin.controllers.trajectories.pose import displaced
from mjkin.controllers.trajectories.trajectory import Reference, Trajectory


@dataclass(frozen=True)
class Approach:
    """A line to `goal` that began at time `start`. Later small changes of the target add to it."""

    line: Trajectory
    goal: pin.SE3
    start: float

    def setpoint(self, reference: Reference[pin.SE3], now: float) -> Reference[pin.SE3]:
        """What to track at time `now`, in place of `reference`."""
        if now - self.start >= self.line.duration:
            return reference
        pose, twist, acceleration = self.line(now - self.start)
        pose = displaced(pose, pose_error(reference.target, self.goal))
        return Reference(pose, twist, acceleration, speed_limited=True)
