"""Apply a `DriveSpec` and a command delay to a robot's model."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import mujoco
import numpy as np

from mjkin.errors import SceneError, listed, unknown_name
from mjkin.mjmodel.drives import RECORD, DriveRecord, whole_steps
from mjkin.scene.drives import actuators
from mjkin.scene.drives.elasticity import add_elasticity
from mjkin.scene.drives.modes import Drive, per_joint
from mjkin.scene.engine import compile_spec, note, warn
from mjkin.scene.specs import DriveSpec
from mjkin.spatial import positive

# With MuJoCo's default impedance, dry friction lets a light joint creep at tenths of a rad/s.
_STICKING = (0.9999, 0.9999)
_NEVER_ZERO = ("bandwidth_hz", "stiffness")


def delay_commands(
    spec: mujoco.MjSpec, drives: dict[str, Drive], delay: float, timestep: float, notes: list[str]
) -> None:
    """Delay the controls of every mode's actuators."""
    delay = positive(delay, "RobotSpec.command_delay", SceneError, or_zero=True)
    steps = whole_steps(delay, timestep)
    for drive in drives.values() if steps else ():
        for name in drive.actuators.values():
            actuator = spec.actuator(name)
            if actuator.delay:
                note(notes, f"RobotSpec.command_delay replaces the delay of actuator {name!r}.")
            # Half a step short, so that rounding in the clock never picks the sample before.
            actuator.delay, actuator.nsample, actuator.interp = (steps - 0.5) * timestep, steps, 0


def apply_drive_spec(
    spec: mujoco.MjSpec,
    drive: DriveSpec,
    drives: dict[str, Drive],
    joints_for: Callable[[Any], Sequence[str]],
    notes: list[str],
) -> None:
    """Add all that `drive` describes to a robot whose modes have their actuators.

    `joints_for` gives the joints that a vector of values is for.
    """
    if not drives:
        raise SceneError("RobotSpec.drive needs joints with a control mode, but there are none.")
    values = {
        field: _by_joint(field, value, drives, joints_for) for field, value in vars(drive).items()
    }
    model = compile_spec(spec, "the robot")
    for joint, bandwidth in values["bandwidth_hz"].items():
        for name in drives[joint].actuators.values():
            _add_lag(spec, model, name, 1 / (2 * np.pi * bandwidth), notes)
    if values["bandwidth_hz"] and int(model.opt.integrator) == int(mujoco.mjtIntegrator.mjINT_RK4):
        warn(
            notes,
            "Under RK4, DriveSpec.bandwidth_hz and the measured torque are off by about half a "
            "step. Use another integrator.",
        )
    for name, friction in values["friction"].items():
        spec.joint(name).frictionloss += friction
        spec.joint(name).solimp_friction[:2] = _STICKING
    for name, viscous_friction in values["viscous_friction"].items():
        spec.joint(name).damping[0] += viscous_friction
    transmission = values["stiffness"], values["damping"], values["backlash"]
    values["armature"] = add_elasticity(spec, model, *transmission, notes)
    for joint in drives:
        _record(spec, joint, {field: values[field].get(joint, 0) for field in DriveRecord._fields})


def _by_joint(
    field: str, value: Any, drives: dict[str, Drive], joints_for: Callable[[Any], Sequence[str]]
) -> dict[str, float]:
    """A field's checked values, for the joints on which it has an effect."""
    what = f"DriveSpec.{field}"
    if value is None:
        return {}
    if isinstance(value, Mapping):
        joints, value = list(value), list(value.values())
        for joint in joints:
            if joint not in drives:
                raise unknown_name(f"driven joint for {what}", joint, drives)
    elif isinstance(value, list | tuple) or np.ndim(value):
        value = list(value)
        joints = list(joints_for(range(len(value))))
    else:
        joints, value = list(drives), [value] * len(drives)
    is_switch = field == "velocity_from_encoder"
    if any(isinstance(each, bool | np.bool_) != is_switch for each in value):
        raise SceneError(
            f"{what} takes {'True or False' if is_switch else 'numbers'}, but has {value!r}."
        )
    numbers = per_joint(value, len(joints), f"{what} (for {listed(joints)})")
    if field in _NEVER_ZERO and 0 in numbers:
        raise SceneError(
            f"{what} must be positive, but has a zero. To leave joints out, give a dictionary "
            "with the names of the others."
        )
    pairs = zip(joints, numbers, strict=True)
    return {
        joint: number
        for joint, number in pairs
        if joint in drives and (number or field == "damping")
    }


def _add_lag(
    spec: mujoco.MjSpec, model: mujoco.MjModel, name: str, lag: float, notes: list[str]
) -> None:
    actuator = model.actuator(name).id
    if model.actuator_actnum[actuator]:
        note(notes, f"DriveSpec.bandwidth_hz replaces the filter of actuator {name!r}.")
    actuators.add_lag(spec.actuator(name), model, actuator, lag)


def _record(spec: mujoco.MjSpec, joint: str, values: dict[str, float]) -> None:
    """Write a joint's `DriveRecord`. A file that `save_model` wrote has one to add to."""
    row = np.array(list(values.values()), float)
    if not row.any():
        return
    if (earlier := spec.numeric(joint + RECORD)) is not None:
        adds_up = np.isin(list(values), ("friction", "viscous_friction", "armature"))
        row += np.array(earlier.data) * (adds_up | (row == 0))
        spec.delete(earlier)
    spec.add_numeric(name=joint + RECORD, data=row.tolist(), size=len(row))
