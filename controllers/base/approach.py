"""A straight way to a target that has jumped far."""

from typing import NamedTuple

import pinocchio as pin

from mjkin import pose_error
from mjkin.controllers.base.spaces import PoseSpace
from mjkin.controllers.trajectories.pose import displaced
from mjkin.controllers.trajectories.trajectory import Reference, Trajectory


class Approach(NamedTuple):
    """A `line` to `goal` that began at time `start`, or none.

    Later changes of the target that are smaller than `max_jump` add to the line.
    """

    max_jump: tuple[float, float] = (0.1, 0.2)
    line: Trajectory | None = None
    goal: pin.SE3 | None = None
    start: float = 0.0

    def is_far(self, space: PoseSpace, goal: pin.SE3, pose: pin.SE3) -> bool:
        """Whether the way from `pose` to `goal` is more than a jump."""
        shift, turn = space.axes.lengths(goal, pose)
        return shift > self.max_jump[0] or turn > self.max_jump[1]

    def begun(self, space: PoseSpace, start: Reference[pin.SE3], goal: pin.SE3) -> "Approach":
        """With a line that begins now, unless the arm cannot follow one there, or need not."""
        arm = space.arm
        if (
            arm.n_joints < space.axes.tracked.sum()
            or not self.is_far(space, goal, space.measured()[0])
            or not arm.ik(goal, position_only=True, attempts=2)
        ):
            return self.ended()
        return Approach(self.max_jump, space.plan(start, goal, None), goal, arm.env.time)

    def ended(self) -> "Approach":
        """With no line."""
        return Approach(self.max_jump)

    def setpoint(self, reference: Reference[pin.SE3], now: float) -> Reference[pin.SE3]:
        """What to track at time `now`, in place of `reference`."""
        if self.line is None or now - self.start >= self.line.duration:
            return reference
        pose, twist, acceleration = self.line(now - self.start)
        pose = displaced(pose, pose_error(reference.target, self.goal))
        return Reference(pose, twist, acceleration, speed_limited=True)
