"""After `on_reset` has moved a robot, make it hold the new pose, but keep what the hook primed."""

import pickle

import numpy as np

from mjkin.sim.robot import Robot


class Primed:
    """Notes a robot's commands before the hook runs, to tell afterwards which it changed."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        actuation = robot._actuation
        actuation.assigned.clear()
        self._ports = {mode: port.copy() for mode, port in actuation.ports.items()}
        self._controller = self._controller_state()

    def _controller_state(self) -> tuple[object, bytes]:
        controller = self._robot.controller
        get_state = getattr(controller, "get_state", None)
        return controller, pickle.dumps(get_state()) if get_state else b""

    def reseed(self) -> None:
        """Seed again whatever the hook left alone."""
        robot, actuation = self._robot, self._robot._actuation
        untouched = self._controller_state() == self._controller
        robot._upkeep.follow()
        for mode, seed in actuation.seeds().items():
            port = actuation.ports[mode]
            if id(port) not in actuation.assigned:
                np.copyto(port, seed, where=port == self._ports[mode])
        if untouched:
            robot._active._reset()
        actuation.prime()
