"""What every device is, and what it is told of its robot."""

from collections.abc import Callable
from dataclasses import dataclass

from mjkin.sim.belief import Belief
from mjkin.sim.component import Component
from mjkin.sim.frames import Frames
from mjkin.sim.plant import Plant


class Device(Component):
    """A sensor or a tool that users reach through `arm.devices`."""

    __slots__ = ()


@dataclass(frozen=True)
class Mount:
    """The robot on which devices are looked for.

    Attributes:
        key: The start of a device's `_key`.
        frames: The robot's layout, its ids and the physics. They stay current through rebuilds.
        belief: Its chain and declared payload.
        plant: Its joint measurements, and their delay.
        check_in_charge: Raises once a newer robot has taken over. Call it before a command.
    """

    key: str
    frames: Frames
    belief: Belief
    plant: Plant
    check_in_charge: Callable[[], None]
