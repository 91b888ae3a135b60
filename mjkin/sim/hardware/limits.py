"""The bounds on what is sent to a real robot."""

from dataclasses import dataclass

from numpy.typing import ArrayLike


@dataclass(frozen=True, kw_only=True)
class SafetyLimits:
    """The bounds on commands to a driver. Each is one number or one per joint, in chain order.

    They only tighten the robot file's own limits. What is left out gets a finite, cautious value.

    Attributes:
        speed: In rad/s or m/s. By default 1 rad/s or 0.25 m/s.
        torque: In N m or N, gravity included.
        torque_rate: In N m/s or N/s.
        following_error: How far a position command may be from the arm, in rad or m.
        command_timeout: The seconds without a command, or without a reading, that stop the arm.
    """

    speed: ArrayLike | None = None
    torque: ArrayLike | None = None
    torque_rate: ArrayLike | None = None
    following_error: ArrayLike | None = None
    command_timeout: float = 0.1
