"""A robot's active controller, through resets and snapshots."""

import copy
import weakref
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pinocchio as pin

from mjkin.sim.component import Component

_Settings: TypeAlias = list[tuple[object, bytes]]


def _numbers_in(value: object) -> bytes:
    if isinstance(value, pin.SE3):
        value = value.homogeneous
    return value.tobytes() if isinstance(value, np.ndarray) else b""


class ActiveController(Component):
    """Holds the callable that `env.run()` calls last in every tick.

    Any callable will do. One with `reset()` is re-seeded by a reset. One with `get_state()`,
    `set_state(state)` and the classmethod `from_state(arm, state)` is in snapshots.

    Attributes:
        robot: The `Robot` that it drives.
    """

    def __init__(self, key: str) -> None:
        self._key = f"{key}/controller"
        self.robot: Any = None
        self.controller: Callable[[], object] | None = None
        self._when_seeded: _Settings = []
        self._when_held: _Settings = []

    def take(self, controller: Callable[[], object] | None) -> None:
        """Make a controller the active one."""
        self.controller = controller
        self.note_settings()

    def reseed(self) -> None:
        """Have the controller start afresh from where the robot is."""
        if reset := getattr(self.controller, "reset", None):
            reset()
        self._when_seeded = self._when_held = self._settings()

    def reseed_unless_changed(self) -> None:
        """Like `reseed`, unless the user has given it a target or a setting since the last one."""
        if self._still_has(self._when_seeded):
            self.reseed()

    def note_settings(self) -> None:
        """Remember its target and settings, when a real robot is held."""
        self._when_held = self._settings()

    def resume(self, *, displaced: bool) -> None:
        """Go on after a hold. If the robot was moved meanwhile, a target from before is dropped."""
        unchanged = self._still_has(self._when_held)
        if displaced and unchanged:
            self.reseed()
        elif resume := getattr(self.controller, "_resume", None):
            resume()
            if unchanged:
                self.note_settings()

    def _still_has(self, settings: _Settings) -> bool:
        now = self._settings()
        return len(now) == len(settings) and all(
            value is earlier and numbers == earlier_numbers
            for (value, numbers), (earlier, earlier_numbers) in zip(now, settings, strict=True)
        )

    def _settings(self) -> _Settings:
        """The controller and the objects in its attributes, each with its numbers.

        An assignment replaces an object, and a write into an array or a pose changes its numbers.
        """
        values = [self.controller, *getattr(self.controller, "__dict__", {}).values()]
        return [(value, _numbers_in(value)) for value in values]

    def _reset(self) -> None:
        self.reseed()

    def _get_state(self) -> Any:
        return _SavedController(self.robot, self.controller)

    def _set_state(self, state: Any) -> None:
        self.controller = state.restored_for(self.robot)


class _SavedController:
    """Holds the controller itself within one `Env`, and only its class and state when pickled."""

    def __init__(self, robot: object, controller: Any) -> None:
        self._robot: Callable[[], object] | None = weakref.ref(robot)
        self._controller = controller
        stateful = hasattr(controller, "get_state")
        self._kind = type(controller) if stateful else None
        self._state = copy.deepcopy(controller.get_state()) if stateful else None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_robot": None, "_controller": None}

    def restored_for(self, robot: Any) -> Any:
        """The controller for `robot`, in the saved state."""
        same_robot = self._robot is not None and self._robot() is robot
        if self._kind is None:
            return self._controller if same_robot else None
        controller = self._controller if same_robot else robot.controller
        if type(controller) is not self._kind:
            return self._kind.from_state(robot, copy.deepcopy(self._state))
        controller.set_state(copy.deepcopy(self._state))
        return controller
