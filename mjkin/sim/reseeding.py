"""When `on_reset` moves a robot, it holds the new pose, but keeps what the hook has primed."""

import pickle

import numpy as np

from mjkin.sim.robot import Robot


class Reseeder:
    """Remembers a robot's seeded commands, to tell which of them the hook has changed."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        actuation = robot._actuation
        actuation.assigned.clear()
        self._seeded = {mode: port.copy() for mode, port in actuation.ports.items()}
        self._controller = self._controller_state()

    def _controller_state(self) -> tuple[object, bytes]:
        controller = self._robot.controller
        get_state = getattr(controller, "get_state", None)
        return controller, pickle.dumps(get_state()) if get_state else b""

    def reseed_ports(self) -> None:
        """Seed again every command that the hook has left alone."""
        actuation = self._robot._actuation
        for mode, seed in actuation.seeds().items():
            port = actuation.ports[mode]
            if id(port) not in actuation.assigned:
                np.copyto(port, seed, where=port == self._seeded[mode])
            self._seeded[mode] = seed
        actuation.prime()

    def reseed_controller(self, *, even_if_changed: bool) -> None:
        """A direct write to the state is noticed late, perhaps after the hook has set a target."""
        if even_if_changed or self._controller_state() == self._controller:
            self._robot._active._reset()
            self._controller = self._controller_state()
