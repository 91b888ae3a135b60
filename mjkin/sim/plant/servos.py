"""The actuators of one control mode: commands to MuJoCo's controls, and the torque they gave."""

import mujoco
import numpy as np
from numpy.typing import NDArray

from mjkin.chain import velocity_limits
from mjkin.errors import SceneError
from mjkin.mjmodel.actuators import gear_of
from mjkin.scene.drives.actuators import Law, delivered_range, law_of
from mjkin.scene.specs import CtrlMode
from mjkin.sim.frames import Frames
from mjkin.sim.physics import Physics
from mjkin.spatial import Array

# Shares of a force limit.
_SATURATED = 1 - 1e-6  # reported as saturated from here on
_KEPT_BELOW = 1 - 1e-9  # where `within_force_limits` holds a servo
_CLAMPED = 1 - 1e-12  # MuJoCo itself has clamped the force

_EULER = int(mujoco.mjtIntegrator.mjINT_EULER)
_RK4 = int(mujoco.mjtIntegrator.mjINT_RK4)
_DISCRETE = int(mujoco.mjtIntegrator.mjINT_DISCRETE)
_PGS = int(mujoco.mjtSolver.mjSOL_PGS)


class Servos:
    """ctrl = scale * clamp(command) + offset + feedforward_scale * feed-forward torque.

    Arrays have an entry for every joint of the chain, also for one that lacks the mode.

    Attributes:
        driven: The chain's indices of the joints that have the mode.
        actuators, inputs: For those joints, the actuator's id and its place in `ctrl`.
        kp, kv: The gains at the joints.
        converted: The bytes of the command that `clamped` and `control` stand for.
        friction_slopes: How fast MuJoCo's soft dry friction grows with speed, up to its limit.
        may_chatter: Whether `within_force_limits` is needed.
    """

    def __init__(self, frames: Frames, mode: CtrlMode) -> None:
        model, count = frames.physics.model, len(frames.joints)
        self.is_torque, self.is_velocity = mode is CtrlMode.TORQUE, mode is CtrlMode.VELOCITY
        self._qpos_at, self._dofs = frames.qpos_at, frames.dofs
        self.kp, self.kv, self._offset, self.feedforward_scale = np.zeros((4, count))
        self._scale, ctrl_per_torque = np.ones((2, count))
        command_range = np.tile([[-np.inf], [np.inf]], count)
        torque_range = np.zeros((2, count))
        self.actuators: list[int] = []
        driven, inputs = [], []
        for k, (joint, drive) in enumerate(zip(frames.joints, frames.layout.drives, strict=True)):
            if drive is None or mode not in drive.actuators:
                continue
            actuator = model.actuator(drive.actuators[mode]).id
            law, gear = _checked_law(model, actuator, mode), gear_of(model, actuator)
            self.kp[k], self.kv[k] = law.kp * gear**2, law.kv * gear**2
            ctrl_per_torque[k], self._offset[k] = 1 / (law.gain * gear), -law.offset / law.gain
            self._scale[k] = ctrl_per_torque[k] * (self.kp[k] or self.kv[k] or 1.0)
            torque_range[:, k] = delivered_range(model, actuator)
            if mode is CtrlMode.TORQUE:
                command_range[:, k] = torque_range[:, k]
            elif model.actuator_ctrllimited[law.input]:
                ctrl_range = model.actuator_ctrlrange[law.input]
                command_range[:, k] = sorted((ctrl_range - self._offset[k]) / self._scale[k])
            elif mode is CtrlMode.VELOCITY:
                command_range[:, k] = velocity_limits(model, [joint]) * (-1, 1)
            elif model.jnt_limited[joint]:
                command_range[:, k] = model.jnt_range[joint]
            if mode is not CtrlMode.TORQUE and mode not in drive.uncompensated:
                self.feedforward_scale[k] = ctrl_per_torque[k]
            self.actuators.append(actuator)
            driven.append(k)
            inputs.append(law.input)

        self.driven, self.inputs = np.array([driven, inputs], np.intp)
        self.drives_all = len(driven) == count
        self.force_limits = np.minimum(-torque_range[0], torque_range[1]) + 0.0  # not -0.0
        self.friction_slopes = _friction_slopes(model, frames.dofs)
        self.converted = b""
        self._low, self._high = command_range
        self._is_unscaled = not ((self._scale != 1).any() or self._offset.any())
        has_drive, unlimited = torque_range[1] > torque_range[0], [[-np.inf], [np.inf]]
        self._saturated_at = tuple(np.where(has_drive, _SATURATED * torque_range, unlimited))
        self._clamped_at = tuple(_CLAMPED * torque_range)

        stiff = model.opt.timestep * self.kv * model.dof_invweight0[frames.dofs] > 0.5
        self.may_chatter = bool((stiff & np.isfinite(torque_range[1])).any())
        self._ctrl_per_q, self._ctrl_per_v = self.kp * ctrl_per_torque, self.kv * ctrl_per_torque
        ctrl_range = np.sort(_KEPT_BELOW * torque_range * ctrl_per_torque, axis=0) + self._offset
        self._ctrl_range_at_rest = tuple(ctrl_range)

    def convert(self, command: Array) -> None:
        """Set `clamped` and `control`, which has no feed-forward yet, for a new command."""
        self.clamped = clamped = np.minimum(np.maximum(command, self._low), self._high)
        self.control = clamped if self._is_unscaled else clamped * self._scale + self._offset
        self.converted = command.tobytes()

    def within_force_limits(self, control: Array, q: Array, v: Array) -> Array:
        """The nearest controls at which MuJoCo need not clamp the force.

        A clamped servo loses its implicit damping, and a light joint then flips from limit to
        limit for ever.
        """
        no_force = self._ctrl_per_q * q + self._ctrl_per_v * v
        low, high = self._ctrl_range_at_rest
        return np.minimum(np.maximum(control, no_force + low), no_force + high)

    def saturated(self, command: bytes, torque: Array) -> NDArray[np.bool_]:
        """Where a command is out of range, or a servo's torque is at its limit."""
        if command != self.converted:
            self.convert(np.frombuffer(command))
        clamped = self.clamped != np.frombuffer(command)
        if self.is_torque:
            return clamped
        least, most = self._saturated_at
        return clamped | (torque <= least) | (torque >= most)

    def torque_over_step(self, physics: Physics) -> Array:
        """The torque that acted in the last step.

        MuJoCo reports a servo's torque at the start of the step, but most integrators evaluate its
        feedback later: at the end of the step, or for RK4 throughout it.
        """
        assert physics.transition is not None
        (qpos, qvel), (next_qpos, next_qvel), actuation = physics.transition
        at_start, option = np.frombuffer(actuation)[self._dofs], physics.option
        integrator = option.integrator
        is_explicit = integrator == _EULER or (integrator == _DISCRETE and option.solver == _PGS)
        if self.is_torque or is_explicit:
            return at_start
        v = np.frombuffer(qvel)[self._dofs]
        dv = np.frombuffer(next_qvel)[self._dofs] - v
        if integrator in (_DISCRETE, _RK4):
            dq = (np.frombuffer(next_qpos) - np.frombuffer(qpos))[self._qpos_at]
            if integrator == _RK4:  # the means over the step, less the values at its start
                dq, dv = dq / 2 - option.timestep * dv / 12, dq / option.timestep - v
            change = self.kp * dq + self.kv * dv
        else:
            change = self.kv * dv
        least, most = self._clamped_at
        change[(at_start <= least) | (at_start >= most)] = 0.0  # a clamped servo has no feedback
        return at_start - change


def _friction_slopes(model: mujoco.MjModel, dofs: NDArray[np.intp]) -> Array:
    (time, damping), (near, far) = model.dof_solref[dofs].T, model.dof_solimp[dofs, :2].T
    rate = np.where(time > 0, 2 / np.maximum(time, 2 * model.opt.timestep), -damping) / far
    return rate * near / (1 - near) / model.dof_invweight0[dofs]


def _checked_law(model: mujoco.MjModel, actuator: int, mode: CtrlMode) -> Law:
    law = law_of(model, actuator)
    if law is None or law.mode is not mode:
        raise SceneError(
            f"Actuator {model.actuator(actuator).name!r} no longer has the gains of a "
            f"{mode.value} actuator. Put them back, then call env.refresh()."
        )
    return law
