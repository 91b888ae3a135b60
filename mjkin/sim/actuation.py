"""A robot's command ports, and how they reach the actuators of its active mode."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mjkin.errors import ControlError, SceneError, listed
from mjkin.mjmodel.actuators import ctrl_of
from mjkin.scene.drives import modes
from mjkin.scene.drives.actuators import fill_delay_line
from mjkin.scene.drives.modes import Drive
from mjkin.scene.engine import log
from mjkin.scene.specs import CtrlMode
from mjkin.sim.chain_upkeep import ChainUpkeep
from mjkin.sim.component import Component
from mjkin.sim.physics import Physics
from mjkin.sim.servos import Servos
from mjkin.spatial import Array, vector

PORT_NAMES = {
    CtrlMode.POSITION: "jnt_pos_cmd",
    CtrlMode.VELOCITY: "jnt_vel_cmd",
    CtrlMode.TORQUE: "jnt_trq_cmd",
}
_AT_LIMIT = 1 - 1e-6


class Actuation(Component):
    """The three command ports, the active mode, and the bank of actuator groups that serves it.

    Attributes:
        requested: The mode from the next write on.
        assigned: The ids of the ports that were assigned whole since they were last seeded.
    """

    def __init__(
        self, key: str, joints: Sequence[str], drives: Sequence[Drive | None], upkeep: ChainUpkeep
    ) -> None:
        self._key = f"{key}/actuation"
        self._joints, self._drives, self._upkeep = joints, drives, upkeep
        self.modes = _shared_modes(joints, drives)
        self.requested = self._active = self.modes[0] if self.modes else CtrlMode.POSITION
        self.ports = {mode: np.zeros(len(joints)) for mode in CtrlMode}
        self.assigned: set[int] = set()
        self._bank: int | None = None
        self._written = b""
        self._retired = False

    @property
    def servos(self) -> Servos:
        """The actuators of the requested mode."""
        return self._servos if self.requested is self._active else self._by_mode[self.requested]

    def _bind(self, physics: Physics) -> None:
        model, data = physics.model, physics.data
        joints = [model.joint(name).id for name in self._joints]
        self._by_mode = {mode: Servos(model, mode, joints, self._drives) for mode in CtrlMode}
        self._physics = physics
        self.qpos_at = model.jnt_qposadr[joints].astype(np.intp)
        self.dofs = model.jnt_dofadr[joints].astype(np.intp)
        self._ctrl, self._bias, self._passive = data.ctrl, data.qfrc_bias, data.qfrc_passive
        self._servos, self._port = self._by_mode[self._active], self.ports[self._active]
        self._written = b""

    def owns(self, actuator: int) -> bool:
        """Whether an actuator is written from these ports."""
        return any(actuator in servos.actuators for servos in self._by_mode.values())

    def claim_groups(self) -> None:
        """Move these actuators into a bank that holds no others, and start in the first mode."""
        model = self._physics.model
        mine = [each for servos in self._by_mode.values() for each in servos.actuators]
        if len(mine) > len(self._servos.actuators):  # else there is nothing to switch
            taken = {modes.bank_of(group) for group in np.delete(model.actuator_group, mine)}
            own = [modes.bank_of(group) for group in model.actuator_group[mine]]
            free = [b for b in (*own, *range(modes.BANKS)) if b is not None and b not in taken]
            if not free:
                raise modes.out_of_groups(f"the robot with joint {self._joints[0]!r}")
            self._bank = free[0]
            for mode, servos in self._by_mode.items():
                model.actuator_group[servos.actuators] = modes.group_of(self._bank, mode)
        self._activate(self._active)

    def retire(self) -> None:
        """Another robot has taken over the joints."""
        self._retired = True
        for port in self.ports.values():
            port.flags.writeable = False

    def check_in_charge(self) -> None:
        """Raise if commands would go nowhere."""
        if self._retired:
            raise ControlError(
                f"A newer Robot has taken over joint {self._joints[0]!r}. Command that one."
            )

    def assign(self, port: Array, command: ArrayLike, name: str) -> None:
        """Write a whole port, or nothing if the command is bad."""
        if self._retired:
            self.check_in_charge()
        if not (  # what a controller sends every step is checked without a copy
            type(command) is np.ndarray
            and command.dtype is port.dtype
            and command.shape == port.shape
            and math.isfinite(sum(command.tolist()))
        ):
            command = vector(command, len(port), name)
        port[...] = command
        self.assigned.add(id(port))

    def request(self, mode: CtrlMode) -> None:
        """Switch at the next write, with the ports as they are."""
        self.check_in_charge()
        if not isinstance(mode, CtrlMode):
            raise ControlError(f"A control mode must be a mjkin.CtrlMode, but is {mode!r}.")
        if mode not in self.modes:
            lacking = [
                joint
                for joint, drive in zip(self._joints, self._drives, strict=True)
                if drive is None or mode not in drive.actuators
            ]
            raise ControlError(
                f"The robot has no {mode.value} mode: the joints {listed(lacking)} lack it. "
                f"Add CtrlMode.{mode.name} to the modes of its RobotSpec or AttachmentSpec. "
                "(Joints that a tendon or a linkage moves can have none.)"
            )
        self.requested = mode

    def switch(self, mode: CtrlMode) -> None:
        """Switch now, from the robot's present position, velocity or torque."""
        self.request(mode)
        self._physics.sync()
        physics = self._physics
        if mode is CtrlMode.TORQUE and physics.last_step.at is not physics.written_at:
            self.ports[mode][:] = physics.data.qfrc_actuator[self.dofs]
        else:
            self.ports[mode][:] = self.seeds()[mode]
        self.assigned.discard(id(self.ports[mode]))
        self._change_mode()

    def seeds(self) -> dict[CtrlMode, Array]:
        """For each port, the command that keeps the robot as it is."""
        data = self._physics.data
        return {
            CtrlMode.POSITION: data.qpos[self.qpos_at],
            CtrlMode.VELOCITY: data.qvel[self.dofs],
            CtrlMode.TORQUE: self._load(self.dofs),
        }

    def _load(self, dofs: np.ndarray) -> Array:
        """The torque that cancels gravity, Coriolis and passive forces, and the payload."""
        load = self._bias - self._passive
        if self._upkeep.has_payload:
            self._upkeep.add_payload_weight(load)
        return load[dofs]

    def _activate(self, mode: CtrlMode) -> None:
        self._active, self._servos, self._port = mode, self._by_mode[mode], self.ports[mode]
        self._written = b""
        if self._bank is not None:
            option = self._physics.model.opt
            option.disableactuator = modes.switched(option.disableactuator, self._bank, mode)

    def _change_mode(self) -> None:
        self._checked(self.requested)
        self._activate(self.requested)
        self.prime()

    def prime(self) -> None:
        """Write the command as if it had always been there, for delay buffers and filters."""
        model, data = self._physics.model, self._physics.data
        for actuator in self._servos.actuators:
            if model.actuator_ctrlnum[actuator] > 1:
                data.ctrl[ctrl_of(model, actuator)] = 0
        self._write()
        for actuator in self._servos.actuators if model.nhistory or model.na else ():
            fill_delay_line(model, data, actuator)

    def _checked(self, mode: CtrlMode) -> Array:
        port = self.ports[mode]
        return vector(port, len(port), PORT_NAMES[mode])

    def _write(self) -> None:
        if self.requested is not self._active:
            self._change_mode()
        servos, port = self._servos, self._port
        command = port.tobytes()
        if command != self._written:
            if servos.takes_as_is(port):
                self._control = port.copy()
            else:
                self._control = servos.control_for(self._checked(self._active))
            self._written = command
        control = self._control
        if servos.feeds:
            control = control + self._load(servos.dofs) * servos.feed
        if servos.may_chatter:
            control = servos.within_force_limits(control, self._physics.data)
        self._ctrl[servos.inputs] = control

    def saturated(self) -> NDArray[np.bool_]:
        """Where the written command was clamped, or a servo is at its force limit."""
        servos = self._servos
        command = np.frombuffer(self._written) if self._written else self._port
        flags = (command < servos.low) | (command > servos.high)
        if self._active is not CtrlMode.TORQUE:
            torque = self._physics.data.qfrc_actuator[self.dofs]
            at_limit = (torque >= _AT_LIMIT * servos.most) | (torque <= _AT_LIMIT * servos.least)
            flags |= at_limit & (servos.most > servos.least)
        return flags

    def _reset(self) -> None:
        for mode, seed in self.seeds().items():
            self.ports[mode][:] = seed
        self.assigned.clear()
        self._change_mode()

    def _get_state(self) -> Any:
        ports = {mode: port.copy() for mode, port in self.ports.items()}
        return ports, self._active, self.requested, self._written, self._control

    def _set_state(self, state: Any) -> None:
        ports, active, self.requested, written, self._control = state
        for mode, port in ports.items():
            self.ports[mode][:] = port
        self._activate(active)
        self._written = written


def _shared_modes(joints: Sequence[str], drives: Sequence[Drive | None]) -> tuple[CtrlMode, ...]:
    offers = [drive.actuators for drive in drives if drive is not None]
    if passive := [joint for joint, drive in zip(joints, drives, strict=True) if drive is None]:
        log.warning(
            "The joints %s have no actuator of their own; their commands do nothing.",
            listed(passive),
        )
    shared = tuple(mode for mode in (offers[0] if offers else ()) if all(mode in o for o in offers))
    if offers and not shared:
        raise SceneError(
            f"The joints {listed(joints)} have no control mode in common. Give them one in "
            "modes, or choose a base_body and tip_body between which they have."
        )
    return shared
