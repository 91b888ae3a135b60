"""What a MuJoCo actuator does, read from its gain and bias, and how to make a plain one."""

import math
from dataclasses import dataclass

import mujoco
import numpy as np

from mjkin.mjmodel.actuators import ctrl_of, gear_of
from mjkin.mjmodel.linkages import actuated_joint
from mjkin.mjmodel.names import GENERATED
from mjkin.scene.specs import CtrlMode
from mjkin.spatial import Array

_NO_FORCE = 1e-9  # a force range cannot be empty
_NO_STATE = int(mujoco.mjtDyn.mjDYN_NONE)
_LOW_PASS = (int(mujoco.mjtDyn.mjDYN_FILTER), int(mujoco.mjtDyn.mjDYN_FILTEREXACT))
# Only a DC motor's current lags a servo's feedback as well as its control. So a drive with a
# bandwidth is a `dcmotor`. Its motor constant is one, so that its activation is its force, and its
# resistance is so high that back-EMF has no effect.
_RESISTANCE = 1e15
_DC_MOTOR = int(mujoco.mjtDyn.mjDYN_DCMOTOR)
_DC_MOTOR_INPUTS = {CtrlMode.POSITION: 1, CtrlMode.VELOCITY: 2, CtrlMode.TORQUE: 4}
_DC_MOTOR_KP, _DC_MOTOR_KV, _DC_MOTOR_MAX_VOLTAGE = 4, 6, 7  # places in `gainprm`


@dataclass(frozen=True)
class ForceLaw:
    """The force law of a motor or servo, before its gear.

    force = gain * ctrl[input] + offset - kp * length - kv * velocity

    Attributes:
        lag: The time constant with which the force follows that demand, in seconds.
    """

    mode: CtrlMode
    input: int
    gain: float
    offset: float
    kp: float
    kv: float
    lag: float = 0.0

    def ctrl_to_hold(self, length: float) -> float:
        """The control at which it exerts no force at rest."""
        return (self.kp * length - self.offset) / self.gain


def law_of(model: mujoco.MjModel, actuator: int) -> ForceLaw | None:
    """The law of a motor or a servo; None for muscles, integrators, plugins and the like."""
    gaintype, biastype = (
        int(model.actuator_gaintype[actuator]),
        int(model.actuator_biastype[actuator]),
    )
    dyntype = int(model.actuator_dyntype[actuator])
    if dyntype == _DC_MOTOR:
        return _lagging_law(model, actuator)
    if model.actuator_plugin[actuator] >= 0 or dyntype not in (_NO_STATE, *_LOW_PASS):
        return None
    offset = kp = kv = 0.0
    if biastype == int(mujoco.mjtBias.mjBIAS_AFFINE):
        offset, kp, kv = model.actuator_biasprm[actuator, :3] * (1, -1, -1)
    elif biastype != int(mujoco.mjtBias.mjBIAS_NONE):
        return None
    mode = CtrlMode.POSITION if kp else CtrlMode.VELOCITY if kv else CtrlMode.TORQUE
    inputs = ctrl_of(model, actuator)
    if gaintype == int(mujoco.mjtGain.mjGAIN_PID):
        name, gain = ("pos", kp) if kp else ("vel", kv) if kv else ("ff", 1.0)
        count = inputs.stop - inputs.start
        names = [mujoco.mj_actuatorInputName(model, actuator, k) for k in range(count)]
        low, high = model.actuator_ctrlrange[inputs].T
        never_zero = model.actuator_ctrllimited[inputs] & ((low > 0) | (high < 0))
        if name not in names or np.delete(never_zero, names.index(name)).any():
            return None  # a mode writes one input, and needs the others to be zero
        return ForceLaw(mode, inputs.start + names.index(name), gain, offset, kp, kv)
    gain = float(model.actuator_gainprm[actuator, 0])
    if gaintype != int(mujoco.mjtGain.mjGAIN_FIXED) or not gain or kp < 0 or kv < 0:
        return None
    return ForceLaw(mode, inputs.start, gain, offset, kp, kv)


def _lagging_law(model: mujoco.MjModel, actuator: int) -> ForceLaw | None:
    """The law of a DC motor that `add_lag` made; None for any other."""
    parameters = model.actuator_gainprm[actuator]
    modes = {bit: mode for mode, bit in _DC_MOTOR_INPUTS.items()}
    mode = modes.get(int(model.actuator_ctrlspec[actuator]))
    if mode is None or tuple(parameters[:2]) != (_RESISTANCE, 1.0):
        return None
    kp, kv = float(parameters[_DC_MOTOR_KP]), float(parameters[_DC_MOTOR_KV])
    lag = float(model.actuator_dynprm[actuator, 0])
    return ForceLaw(mode, ctrl_of(model, actuator).start, kp or kv or 1.0, 0.0, kp, kv, lag)


def has_lag(model: mujoco.MjModel, actuator: int) -> bool:
    """Whether an actuator delays or filters its control."""
    return model.actuator_delay[actuator] > 0 or int(model.actuator_dyntype[actuator]) in _LOW_PASS


def is_silent(model: mujoco.MjModel, actuator: int) -> bool:
    """Whether an actuator exerts no force at any control."""
    most = np.abs(model.actuator_forcerange[actuator]).max()
    if model.actuator_forcelimited[actuator] and most <= _NO_FORCE:
        return True
    plain = model.actuator_plugin[actuator] < 0 and not model.actuator_biastype[actuator]
    return plain and not model.actuator_gainprm[actuator].any()


def input_range(model: mujoco.MjModel, actuator: int, law: ForceLaw) -> tuple[float, float]:
    """The controls that take full effect: those within `ctrlrange`, and a filter's `actrange`."""
    ranges = [(-math.inf, math.inf)]
    if model.actuator_ctrllimited[law.input]:
        ranges.append(model.actuator_ctrlrange[law.input])
    if model.actuator_actlimited[actuator]:
        ranges.append(model.actuator_actrange[actuator])
    return max(low for low, _ in ranges), min(high for _, high in ranges)


def force_range(model: mujoco.MjModel, actuator: int) -> tuple[float, float]:
    """The lowest and highest force that an actuator can exert, after its gear."""
    low, high = -math.inf, math.inf
    law = law_of(model, actuator)
    if law and law.mode is CtrlMode.TORQUE:
        low, high = sorted(law.gain * np.array(input_range(model, actuator, law)) + law.offset)
    if model.actuator_forcelimited[actuator]:
        least, most = model.actuator_forcerange[actuator]
        low, high = max(low, least), min(high, most)
    gear = gear_of(model, actuator) or 1.0
    low, high = sorted((float(gear * low), float(gear * high)))
    return low, high


def delivered_range(model: mujoco.MjModel, actuator: int) -> tuple[float, float]:
    """Like `force_range`, but also within its joint's `actuatorfrcrange`."""
    low, high = force_range(model, actuator)
    joint = actuated_joint(model, actuator)
    least, most = (low, high) if joint is None else joint_force_range(model, joint)
    return max(low, least), min(high, most)


def joint_force_range(model: mujoco.MjModel, joint: int) -> tuple[float, float]:
    """The clamp that a joint puts on all its actuators together."""
    if not model.jnt_actfrclimited[joint]:
        return -math.inf, math.inf
    low, high = model.jnt_actfrcrange[joint]
    return float(low), float(high)


def add_actuator(spec: mujoco.MjSpec, name: str, joint: str) -> mujoco.MjsActuator:
    """A new actuator on a joint, with nothing inherited from the file's default class."""
    while spec.actuator(name) is not None:  # as in a file that `save_model` wrote
        name += GENERATED
    actuator = spec.add_actuator(name=name, target=joint, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    actuator.gear = (1, 0, 0, 0, 0, 0)
    actuator.armature = 0.0
    actuator.damping[:] = 0.0
    actuator.delay, actuator.nsample = 0.0, 0
    actuator.forcelimited = mujoco.mjtLimited.mjLIMITED_FALSE
    actuator.forcerange = (0, 0)
    set_law(actuator, gain=0.0)
    return actuator


def set_law(actuator: mujoco.MjsActuator, gain: float, kp: float = 0.0, kv: float = 0.0) -> None:
    """Make any actuator but a plugin a stateless one with one unlimited input."""
    actuator.set_to_motor()
    actuator.ctrlspec, actuator.actdim, actuator.inheritrange = 0, -1, 0.0
    actuator.actlimited = actuator.ctrllimited = mujoco.mjtLimited.mjLIMITED_FALSE
    actuator.actrange = actuator.ctrlrange = (0, 0)
    actuator.gainprm = np.zeros_like(actuator.gainprm)
    actuator.biasprm = np.zeros_like(actuator.biasprm)
    actuator.gainprm[0] = gain
    if kp or kv:
        actuator.biastype = mujoco.mjtBias.mjBIAS_AFFINE
        actuator.biasprm[1:3] = (-kp, -kv)


def add_lag(element: mujoco.MjsActuator, model: mujoco.MjModel, actuator: int, lag: float) -> None:
    """Make the force of a motor or servo follow its demand, within its limits, with a lag.

    Its control is from then on in the units of its length, velocity or force.
    """
    law = law_of(model, actuator)
    assert law is not None
    inputs = law.gain * np.array(input_range(model, actuator, law)) + law.offset
    low, high = sorted(np.array(delivered_range(model, actuator)) / gear_of(model, actuator))
    set_law(element, gain=0.0)
    element.set_to_dcmotor(
        motorconst=(1.0, 1.0),
        resistance=_RESISTANCE,
        inductance=(0.0, lag),
        ctrlspec=_DC_MOTOR_INPUTS[law.mode],
    )
    set_lagging_gains(element, law.kp, law.kv)
    if math.isfinite(most := max(-low, high)):
        element.gainprm[_DC_MOTOR_MAX_VOLTAGE] = most * _RESISTANCE
    limit_ctrl(element, *sorted(inputs / (law.kp or law.kv or 1.0)))
    limit_force(element, low, high)


def set_lagging_gains(actuator: mujoco.MjsActuator, kp: float, kv: float) -> None:
    """Set the gains of an actuator that `add_lag` made."""
    actuator.gainprm[[_DC_MOTOR_KP, _DC_MOTOR_KV]] = kp, kv


def set_lagging_force(model: mujoco.MjModel, act: Array, actuator: int, force: float) -> None:
    """Put an actuator that `add_lag` made at a force, or as near as its limits allow."""
    if model.actuator_forcelimited[actuator]:
        force = np.clip(force, *model.actuator_forcerange[actuator])
    act[model.actuator_actadr[actuator]] = force


def switch_off(actuator: mujoco.MjsActuator) -> None:
    """Make an actuator exert no force. It stays, for its armature and for sensors that name it."""
    if actuator.plugin.active:  # MuJoCo refuses an unused plugin instance, and cannot delete one
        limit_force(actuator, -_NO_FORCE, _NO_FORCE)
    else:
        set_law(actuator, gain=0.0)


def limit_ctrl(actuator: mujoco.MjsActuator, low: float, high: float) -> None:
    """Clamp an actuator's input, if the range is finite."""
    if math.isfinite(low) and math.isfinite(high):
        actuator.ctrllimited = mujoco.mjtLimited.mjLIMITED_TRUE
        actuator.ctrlrange = (low, high)


def limit_force(actuator: mujoco.MjsActuator, low: float, high: float) -> None:
    """Clamp an actuator's force, if the range is finite."""
    if math.isfinite(low) and math.isfinite(high):
        actuator.forcelimited = mujoco.mjtLimited.mjLIMITED_TRUE
        actuator.forcerange = (low, high)


def fill_delay_line(model: mujoco.MjModel, data: mujoco.MjData, actuator: int) -> None:
    """Fill an actuator's delay buffer and filter state with its present control."""
    ctrl = data.ctrl[ctrl_of(model, actuator)]
    if samples := int(model.actuator_history[actuator, 0]):
        mujoco.mj_initCtrlHistory(model, data, actuator, None, np.tile(ctrl, (samples, 1)))
    if int(model.actuator_dyntype[actuator]) in _LOW_PASS:
        data.act[model.actuator_actadr[actuator]] = ctrl[0]
    elif int(model.actuator_dyntype[actuator]) == _DC_MOTOR and (law := law_of(model, actuator)):
        joint = model.joint(model.actuator_trnid[actuator, 0])
        feedback = law.kp * data.qpos[joint.qposadr[0]] + law.kv * data.qvel[joint.dofadr[0]]
        demand = law.gain * np.clip(ctrl[0], *input_range(model, actuator, law))
        set_lagging_force(model, data.act, actuator, demand - gear_of(model, actuator) * feedback)
