"""A robot's active controller, through resets and snapshots."""

import copy
import weakref
from collections.abc import Callable
from typing import Any

from mjkin.sim.component import Component


class ActiveController(Component):
    """Any callable may be active. One with `reset()` is re-seeded by a reset, and one with
    `get_state()`, `set_state(state)` and the classmethod `from_state(arm, state)` is in snapshots.
    """

    def __init__(self, key: str, robot: object) -> None:
        self._key = f"{key}/controller"
        self._robot = robot
        self.controller: Callable[[], object] | None = None

    def _reset(self) -> None:
        if reset := getattr(self.controller, "reset", None):
            reset()

    def _get_state(self) -> Any:
        return _Saved(self._robot, self.controller)

    def _set_state(self, state: Any) -> None:
        self.controller = state.revive(self._robot)


class _Saved:
    """Holds the controller itself within one `Env`, and only its class and state when pickled."""

    def __init__(self, robot: object, controller: Any) -> None:
        self._robot: Callable[[], object] | None = weakref.ref(robot)
        self._controller = controller
        stateful = hasattr(controller, "get_state")
        self._kind = type(controller) if stateful else None
        self.state = copy.deepcopy(controller.get_state()) if stateful else None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_robot": None, "_controller": None}

    def revive(self, robot: Any) -> Any:
        """The controller for `robot`, in the saved state."""
        same_robot = self._robot is not None and self._robot() is robot
        if self._kind is None:
            return self._controller if same_robot else None
        controller = self._controller if same_robot else robot.controller
        if type(controller) is not self._kind:
            return self._kind.from_state(robot, copy.deepcopy(self.state))
        controller.set_state(copy.deepcopy(self.state))
        return controller
