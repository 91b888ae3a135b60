"""A two-finger gripper, in metres and newtons."""

from collections.abc import Callable

from mjkin.errors import ControlError
from mjkin.mjmodel.linkages import branch_of
from mjkin.mjmodel.names import subtree
from mjkin.scene.engine import log
from mjkin.scene.grippers.stroke import Stroke
from mjkin.sim.component import Component
from mjkin.sim.devices.device import Device, Mount
from mjkin.sim.devices.finger_drive import FingerDrive
from mjkin.sim.loop.motions import Motion, motion
from mjkin.sim.physics.contacts import StepContacts, flex_body
from mjkin.spatial import positive

_WIDTH_SLACK = 1e-3  # m; a nominal stroke may be a little more than the model's
_LEAST_GRIP = 0.5  # N
_EXTRA_TIME = 3.0  # s, beyond the time that the travel takes
_STILL_FOR = 0.03  # s


class Gripper(Device):
    """A robot's gripper; `arm.gripper` gives it.

    The fingers go to `command` at `speed`. What stops them on the way is squeezed with `force`.
    """

    __slots__ = ("__weakref__", "_check_in_charge", "_drive")

    def __init__(self, drive: FingerDrive, check_in_charge: Callable[[], None]) -> None:
        self._drive, self._check_in_charge = drive, check_in_charge

    @property
    def _stroke(self) -> Stroke:
        return self._drive.stroke

    @property
    def width(self) -> float:
        """The gap between the pads, in m."""
        self._drive.physics.sync()
        return max(0.0, self._drive.gauge())

    @property
    def max_width(self) -> float:
        """The gap when it is fully open, in m."""
        return float(self._drive.stroke.width[-1])

    @property
    def command(self) -> float:
        """The width to go to, in m."""
        return self._drive.grip.command

    @command.setter
    def command(self, width: float) -> None:
        self._drive.physics.sync()
        self._check_in_charge()
        width = positive(width, "The gripper's width, in metres,", or_zero=True)
        if width > self.max_width + _WIDTH_SLACK:
            raise ControlError(
                f"The gripper cannot open to {width:g} m. Ask for {self.max_width:.4g} m at most."
            )
        self._drive.aim(min(width, self.max_width))

    @property
    def force(self) -> float:
        """The force to squeeze with, in N per pad. It starts at 60 N, if the drive has that."""
        return self._drive.grip.force

    @force.setter
    def force(self, force: float) -> None:
        force = positive(force, "The grip force, in N,")
        if force > self.max_force * 1.001:
            raise ControlError(
                f"The gripper cannot squeeze with {force:g} N. Ask for {self.max_force:.4g} N at "
                "most, or raise the force limit of its drive."
            )
        self._drive.grip.force = force
        self.command = self.command

    @property
    def max_force(self) -> float:
        """The most that the drive's force limit allows, in N per pad, at its best width."""
        return self._drive.max_force

    @property
    def measured_force(self) -> float:
        """The squeeze in N per pad, told from the drive's effort; zero while the fingers move."""
        self._drive.physics.sync()
        return self._drive.pad_force()

    @property
    def speed(self) -> float:
        """How fast the gap opens and closes, in m/s."""
        return self._drive.grip.speed

    @speed.setter
    def speed(self, speed: float) -> None:
        self._drive.grip.speed = positive(speed, "The gripper's speed, in m/s,")

    @property
    def is_holding(self) -> bool:
        """Whether the drive is closing and both fingers touch the same object."""
        return bool(self.held_bodies)

    @property
    def held_bodies(self) -> list[str]:
        """The names of the bodies that both fingers touch while the drive is closing."""
        drive = self._drive
        drive.physics.sync()
        if drive.effort() < _LEAST_GRIP:
            return []
        model = drive.physics.model
        contacts = StepContacts(model, drive.physics.data)
        bodies = model.body_weldid[contacts.bodies]
        for flex in range(model.nflex):  # the fingers touch different vertices of one object
            bodies[contacts.flexes == flex] = flex_body(model, flex)
        pairs = bodies.tolist()
        joints = [model.joint(name).id for name in drive.stroke.joints]
        touched = []
        for pad in drive.pads:
            finger = subtree(model, branch_of(model, pad, joints) or pad)
            touched.append(
                {a if b in finger else b for a, b in pairs if a in finger or b in finger}
            )
        hand = subtree(model, model.body_weldid[drive.palm])
        held = (touched[0] & touched[1]).difference(hand)
        return [model.body(body).name for body in sorted(held)]

    @motion
    def move_to(self, width: float) -> Motion[None]:
        """A motion to a width in m. It also ends if something stops the fingers."""
        self.command = width
        physics = self._drive.physics
        timeout = _EXTRA_TIME + abs(self.width - self.command) / self.speed
        waited = still = 0.0
        while still < _STILL_FOR:
            before = physics.data.time
            yield
            physics = self._drive.physics
            elapsed = max(physics.data.time - before, 0.0)
            waited += elapsed
            still = still + elapsed if self._drive.is_settled() else 0.0
            if waited > timeout:
                raise ControlError(
                    f"The gripper has not come to rest after {waited:.1f} s: it is at "
                    f"{self.width:.4f} m on its way to {self.command:.4f} m. Give it more force, "
                    "or use a smaller timestep."
                )

    @motion
    def grasp(self, force: float | None = None) -> Motion[None]:
        """A motion that closes on an object with `force` N per pad; `ControlError` if on none."""
        if force is not None:
            self.force = force
        yield from self.move_to(0.0)
        if not self.is_holding:
            raise ControlError(
                f"The gripper closed to {self.width:.4f} m with nothing between its fingers. "
                "Bring the TCP to the object first."
            )
        if self._drive.effort() < 0.95 * self.force:
            log.warning(
                "At this width the gripper's drive gives %.1f N per pad, not the %.1f N asked for.",
                self._drive.effort(),
                self.force,
            )

    @motion
    def release(self) -> Motion[None]:
        """A motion that opens fully."""
        yield from self.move_to(self.max_width)


def find_gripper(mount: Mount) -> list[Component]:
    """The robot's gripper and its drive, if it has one."""
    if mount.frames.layout.stroke is None:
        return []
    drive = FingerDrive(mount.key, mount.frames.layout.stroke)
    return [drive, Gripper(drive, mount.check_in_charge)]
