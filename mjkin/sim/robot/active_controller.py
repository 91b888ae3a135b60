"""A robot's active controller, through resets and snapshots."""

import copy
import operator
import weakref
from collections.abc import Callable
from typing import Any

from mjkin.sim.component import Component


class ActiveController(Component):
    """Holds the callable that `env.run()` calls last in every tick.

    Any callable will do. One with `reset()` is re-seeded by a reset. One with `get_state()`,
    `set_state(state)` and the classmethod `from_state(arm, state)` is in snapshots. One that
    changes its target in place counts such changes in `revision`.

    Attributes:
        robot: The `Robot` that it drives.
    """

    def __init__(self, key: str) -> None:
        self._key = f"{key}/controller"
        self.robot: Any = None
        self.controller: Callable[[], object] | None = None
        self._when_seeded: tuple[int, list[object]] = (0, [])

    def reseed(self) -> None:
        """Have the controller start afresh from where the robot is."""
        if reset := getattr(self.controller, "reset", None):
            reset()
        self._when_seeded = self._settings()

    def reseed_unless_changed(self) -> None:
        """Like `reseed`, unless the user has given it a target or a setting since the last one."""
        (revision, values), (old_revision, old_values) = self._settings(), self._when_seeded
        same_values = len(values) == len(old_values) and all(map(operator.is_, values, old_values))
        if revision == old_revision and same_values:
            self.reseed()

    def _settings(self) -> tuple[int, list[object]]:
        """Its count of changes, then itself and its attributes, which a user's class assigns."""
        controller = self.controller
        attributes = vars(controller) if hasattr(controller, "__dict__") else {}
        return getattr(controller, "revision", 0), [controller, *attributes.values()]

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
