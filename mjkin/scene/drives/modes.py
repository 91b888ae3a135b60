"""One actuator per joint and control mode. A mode is selected by enabling its actuator group."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjkin.errors import SceneError, listed, unknown_name
from mjkin.mjmodel.actuators import gear_of
from mjkin.mjmodel.linkages import (
    actuated_joint,
    moved_joints,
)
from mjkin.mjmodel.names import exists
from mjkin.scene.drives import actuators
from mjkin.scene.drives.actuators import law_of
from mjkin.scene.drives.gains import damps_explicitly, servo_gains
from mjkin.scene.engine import log, note
from mjkin.scene.specs import CtrlMode, CtrlModeSpec
from mjkin.spatial import vector

ALWAYS_ON = 0
# A bank is three actuator groups, one per mode, shared by joints that switch modes together.
# MuJoCo cannot disable a group above 30, so groups 1 to 30 make ten banks.
BANKS = 10
_MODES = tuple(CtrlMode)


@dataclass
class Drive:
    """The actuators of one joint, by mode. It starts in the first.

    Attributes:
        uncompensated: The modes without gravity compensation.
        unrequested: The modes that it has only because the file has such an actuator.
    """

    actuators: dict[CtrlMode, str] = field(default_factory=dict)
    uncompensated: set[CtrlMode] = field(default_factory=set)
    unrequested: set[CtrlMode] = field(default_factory=set)

    def prefixed(self, prefix: str) -> "Drive":
        """A copy with `prefix` before every name."""
        named = {mode: prefix + name for mode, name in self.actuators.items()}
        return Drive(named, self.uncompensated, self.unrequested)


@dataclass
class ModeRequest:
    """One mode that is asked of one joint."""

    spec: CtrlModeSpec
    kp: float | None
    kv: float | None


def mode_requests(
    modes: Sequence[CtrlMode | CtrlModeSpec], joints: Sequence[str], prefix: str, what: str
) -> dict[str, dict[CtrlMode, ModeRequest]]:
    """A spec's `modes`, checked and grouped by joint. Names may leave out `prefix`."""
    requests: dict[str, dict[CtrlMode, ModeRequest]] = {joint: {} for joint in joints}
    for entry in modes:
        spec = CtrlModeSpec(mode=entry) if isinstance(entry, CtrlMode) else entry
        chosen = list(joints)
        if spec.joints is not None:
            chosen = [prefix + j if prefix + j in requests else j for j in spec.joints]
        label = f"the {spec.mode.value} mode of {what}"
        kps = _gains(spec.kp, len(chosen), f"kp in {label}")
        kvs = _gains(spec.kv, len(chosen), f"kv in {label}")
        if (spec.kp is not None and spec.mode is not CtrlMode.POSITION) or (
            spec.kv is not None and spec.mode is CtrlMode.TORQUE
        ):
            raise SceneError(f"There is no such gain in {label}. Leave it out of the CtrlModeSpec.")
        if spec.mode is CtrlMode.POSITION and 0.0 in kps:
            raise SceneError(f"kp in {label} must be positive, but is {spec.kp!r}.")
        if spec.mode is CtrlMode.VELOCITY and 0.0 in kvs:
            raise SceneError(f"kv in {label} must be positive, but is {spec.kv!r}.")
        for joint, kp, kv in zip(chosen, kps, kvs, strict=True):
            if joint not in requests:
                raise unknown_name(f"driven joint of {what}", joint, joints)
            requests[joint][spec.mode] = ModeRequest(spec, kp, kv)
    return requests


def per_joint(value: ArrayLike, count: int, what: str) -> list[float]:
    """One number or `count` of them, none negative, as `count` floats."""
    values = vector([value] * count if np.ndim(value) == 0 else value, count, what, SceneError)  # type: ignore[arg-type]
    if (values < 0).any():
        raise SceneError(f"{what} must not be negative, but is {value!r}.")
    return [float(each) for each in values]


def _gains(value: ArrayLike | None, count: int, what: str) -> Sequence[float | None]:
    return [None] * count if value is None else per_joint(value, count, what)


def add_drives(
    spec: mujoco.MjSpec,
    model: mujoco.MjModel,
    requests: dict[str, dict[CtrlMode, ModeRequest]],
    notes: list[str],
) -> dict[str, Drive]:
    """Add to `spec` the actuators that its compiled `model` lacks for the requested modes."""
    gains = servo_gains(model, [model.joint(name).id for name in requests])
    for actuator in map(model.actuator, range(model.nactuator)) if any(requests.values()) else ():
        if actuator.biastype[0] and not moved_joints(model, actuator.id):
            log.warning("Servo %r drives no joint, so it stays on in every mode.", actuator.name)
    drives = {}
    for name, wanted in requests.items():
        joint = model.joint(name).id
        drive = _JointDrive(spec, model, joint, notes).build(wanted, *gains[joint])
        if drive.actuators:
            drives[name] = drive
    _note_lags(model, drives, notes)
    return drives


def _note_lags(model: mujoco.MjModel, drives: dict[str, Drive], notes: list[str]) -> None:
    """Note the delays and filters that generated modes lack.

    They are not copied, because a filter on a position setpoint is no lag of the torque.
    """
    lagging = [
        model.actuator(actuator).name
        for actuator in range(model.nactuator)
        if actuators.has_lag(model, actuator)
        and (joint := actuated_joint(model, actuator)) is not None
        and (drive := drives.get(model.joint(joint).name))
        and not all(exists(model, "actuator", name) for name in drive.actuators.values())
    ]
    if lagging:
        note(
            notes,
            f"The actuators {listed(lagging)} have a delay or a filter, but the modes generated "
            "for their joints have none. RobotSpec.command_delay delays every mode.",
        )


class _JointDrive:
    """Sorts one joint's own actuators into modes and generates the rest."""

    def __init__(
        self, spec: mujoco.MjSpec, model: mujoco.MjModel, joint: int, notes: list[str]
    ) -> None:
        self.spec, self.model, self.joint, self.notes = spec, model, joint, notes
        self.name = model.joint(joint).name
        self.actuators = [
            each
            for each in range(model.nactuator)
            if actuated_joint(model, each) == joint and not actuators.is_silent(model, each)
        ]
        self.own: dict[CtrlMode, int] = {}
        for actuator in self.actuators:
            if law := law_of(model, actuator):
                self.own.setdefault(law.mode, actuator)

    def build(self, wanted: dict[CtrlMode, ModeRequest], kp: float, kv: float) -> Drive:
        if wanted:
            self._switch_off_unused()
        drive = Drive(unrequested=set(self.own) - set(wanted))
        for mode in dict.fromkeys([*wanted, *self.own]):
            request = wanted.get(mode) or ModeRequest(CtrlModeSpec(mode=mode), None, None)
            if mode in self.own:
                drive.actuators[mode] = self._retune(mode, request)
            else:
                drive.actuators[mode] = self._generate(mode, request, kp, kv)
            if not request.spec.gravity_compensation:
                drive.uncompensated.add(mode)
        joint = self.spec.joint(self.name)
        if joint.actgravcomp:
            joint.actgravcomp = False
            note(self.notes, f"The gravcomp of joint {self.name!r} acts as a passive force.")
        return drive

    def _switch_off_unused(self) -> None:
        for actuator in sorted(set(self.actuators) - set(self.own.values())):
            name = self.model.actuator(actuator).name
            actuators.switch_off(self.spec.actuator(name))
            note(
                self.notes,
                f"Actuator {name!r} serves no control mode and is off; modes=() keeps it.",
            )

    def _force_range(self) -> tuple[float, float]:
        ranges = [actuators.delivered_range(self.model, each) for each in self.actuators]
        lows, highs = zip(
            *ranges or [actuators.joint_force_range(self.model, self.joint)], strict=True
        )
        return min(lows), max(highs)

    def _own_damping(self, mode: CtrlMode) -> float:
        law = law_of(self.model, self.own[mode]) if mode in self.own else None
        return law.kv * gear_of(self.model, self.own[mode]) ** 2 if law else 0.0

    def _retune(self, mode: CtrlMode, request: ModeRequest) -> str:
        name = self.model.actuator(self.own[mode]).name
        law = law_of(self.model, self.own[mode])
        assert law is not None
        if self.model.actuator_actlimited[self.own[mode]]:  # so that the ports know this limit
            limits = actuators.input_range(self.model, self.own[mode], law)
            actuators.limit_ctrl(self.spec.actuator(name), *limits)
        gear_squared = gear_of(self.model, self.own[mode]) ** 2
        kp = law.kp if request.kp is None else request.kp / gear_squared
        kv = law.kv if request.kv is None else request.kv / gear_squared
        if mode is CtrlMode.POSITION and request.kv is None:
            # Many files damp a position servo with a velocity servo, which is off in this mode.
            kv = kv or self._own_damping(CtrlMode.VELOCITY) / gear_squared
            kv *= math.sqrt(kp / law.kp)
        if law.lag:
            actuators.set_lagging_gains(self.spec.actuator(name), kp, kv)
        elif mode is not CtrlMode.TORQUE and (kp, kv) != (law.kp, law.kv):
            scale = kp / law.kp if mode is CtrlMode.POSITION else kv / law.kv
            actuator = self.spec.actuator(name)
            actuator.gainprm[0] *= scale
            actuator.biasprm[:3] = (law.offset * scale, -kp if law.kp else 0.0, -kv)
        return name

    def _generate(self, mode: CtrlMode, request: ModeRequest, kp: float, kv: float) -> str:
        actuator = actuators.add_actuator(self.spec, f"{self.name}:{mode.value}", self.name)
        if mode is CtrlMode.POSITION:
            if request.kp is not None:
                kp, kv = request.kp, kv * math.sqrt(request.kp / kp)
            actuators.set_law(actuator, kp, kp, kv if request.kv is None else request.kv)
        elif mode is CtrlMode.VELOCITY:
            if not damps_explicitly(self.model):
                kv = max(2 * kv, self._own_damping(CtrlMode.POSITION))
            kv = request.kv or kv
            actuators.set_law(actuator, kv, 0.0, kv)
        else:
            actuators.set_law(actuator, 1.0)
            actuators.limit_ctrl(actuator, *self._force_range())
        actuators.limit_force(actuator, *self._force_range())
        return actuator.name


def group_of(bank: int, mode: CtrlMode) -> int:
    """The MuJoCo actuator group of a mode."""
    return 1 + len(_MODES) * bank + _MODES.index(mode)


def bank_of(group: int) -> int | None:
    """The bank that a group belongs to."""
    return (group - 1) // len(_MODES) if 0 < group <= BANKS * len(_MODES) else None


def switched(disabled: int, bank: int, mode: CtrlMode) -> int:
    """MuJoCo's `disableactuator` mask with only `mode` on in `bank`."""
    for each in _MODES:
        disabled |= 1 << group_of(bank, each)
    return disabled & ~(1 << group_of(bank, mode))


def out_of_groups(what: str) -> SceneError:
    """The error for a robot that needs a bank when none is left."""
    return SceneError(
        f"There are no actuator groups left for {what}: MuJoCo's 31 groups allow {BANKS} robots "
        "with switchable modes. Give the others one mode only, as in modes=[CtrlMode.TORQUE]."
    )


def banks_needed(drives: dict[str, Drive]) -> int:
    """How many banks a robot takes."""
    return len({tuple(drive.actuators) for drive in drives.values() if len(drive.actuators) > 1})


def assign_groups(spec: mujoco.MjSpec, robots: Iterable[tuple[str, dict[str, Drive]]]) -> None:
    """Give a bank to each set of a robot's joints that offers the same modes."""
    for actuator in spec.actuators:
        actuator.group = ALWAYS_ON
    banks: dict[tuple[int, tuple[CtrlMode, ...]], int] = {}
    for robot, (what, drives) in enumerate(robots):
        for drive in drives.values():
            modes = tuple(drive.actuators)
            if len(modes) == 1:
                continue
            bank = banks.setdefault((robot, modes), len(banks))
            if bank >= BANKS:
                raise out_of_groups(what)
            for mode, name in drive.actuators.items():
                spec.actuator(name).group = group_of(bank, mode)
            spec.option.disableactuator = switched(spec.option.disableactuator, bank, modes[0])
