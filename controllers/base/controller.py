"""The life cycle that every law shares: activation, reset and snapshots."""

import copy
from abc import ABC, abstractmethod
from typing import Any, Self

from mjkin import ControlError, CtrlMode, Robot


class Controller(ABC):
    """A control law that takes over a robot, follows `env.reset()` and travels in snapshots.

    Making one changes nothing. A subclass implements `command()`, and `seed()` if it has a
    memory. Whatever it keeps in attributes goes into snapshots, so it must be plain data.

    Attributes:
        arm: The robot that it drives.
        mode: The control mode that it selects.
    """

    def __init__(self, arm: Robot, mode: CtrlMode = CtrlMode.TORQUE) -> None:
        name = type(self).__name__
        if not isinstance(arm, Robot):
            raise ControlError(f"{name} needs a Robot, but got {arm!r}. Use env.create_robot().")
        if not isinstance(mode, CtrlMode):
            raise ControlError(f"{name}'s mode must be a CtrlMode, but is {mode!r}.")
        if mode not in arm.modes:
            raise ControlError(
                f"{name} needs {mode}, which this robot does not offer. Add it to RobotSpec.modes."
            )
        self._attach(arm)
        self.mode = mode
        self._started = False

    @abstractmethod
    def command(self) -> None:
        """The law itself: read the ports and write the commands of this tick."""

    def seed(self) -> None:  # noqa: B027
        """Start the law's memory afresh from the measurements. The mode is already selected."""

    def __call__(self) -> None:
        """Run one tick, taking over the robot first if need be."""
        if not self.is_active:
            self.activate()
        self.command()

    @property
    def is_active(self) -> bool:
        """Whether this law drives the robot."""
        arm = self.arm
        return arm.controller is self and arm.ctrl_mode is self.mode and self._started

    def activate(self) -> None:
        """Select the mode, hold where the arm is, and become `arm.controller`.

        On the active law it does nothing, so a target that was set stays.
        """
        if not self.is_active:
            self.arm.set_control_mode(self.mode)
            self.seed()
            self._started = True
            self.arm.controller = self

    def reset(self) -> None:
        """Forget the past and hold where the arm is. `env.reset()` calls it on the active law."""
        if self.is_active:
            self.seed()

    def get_state(self) -> dict[str, Any]:
        """A copy of the gains, targets and filters, as data that pickles."""
        return copy.deepcopy(
            {name: value for name, value in vars(self).items() if name not in self._live}
        )

    def set_state(self, state: dict[str, Any]) -> None:
        """Put back what `get_state()` gave."""
        vars(self).update(copy.deepcopy(state))

    @classmethod
    def from_state(cls, arm: Robot, state: dict[str, Any]) -> Self:
        """A law on `arm` that carries on from what `get_state()` gave."""
        controller = cls.__new__(cls)
        controller._attach(arm)
        controller.set_state(state)
        return controller

    def _attach(self, arm: Robot) -> None:
        before = set(vars(self))
        self._bind(arm)
        self._live = (set(vars(self)) - before) | {"_live"}

    def _bind(self, arm: Robot) -> None:
        """Make what refers to the live robot. No attribute set here goes into a snapshot."""
        self.arm = arm
