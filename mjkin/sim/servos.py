"""The actuators of one control mode, as arrays that turn commands into MuJoCo's controls."""

from collections.abc import Sequence

import mujoco
import numpy as np

from mjkin.chain import velocity_limits
from mjkin.errors import SceneError
from mjkin.mjmodel.actuators import gear_of
from mjkin.scene.drives.actuators import Law, delivered_range, law_of
from mjkin.scene.drives.modes import Drive
from mjkin.scene.specs import CtrlMode
from mjkin.spatial import Array

_JUST_INSIDE = 1 - 1e-9


class Servos:
    """ctrl = scale * clip(command) + offset + feed * load, for the joints that have the mode.

    Attributes:
        low, high: The range of each joint's command.
        least, most: The range of each joint's torque.
        kp, kv: The gains at the joints.
        may_chatter: Whether `within_force_limits` is needed.
    """

    def __init__(
        self,
        model: mujoco.MjModel,
        mode: CtrlMode,
        joints: Sequence[int],
        drives: Sequence[Drive | None],
    ) -> None:
        count = len(joints)
        self.low, self.high = np.full(count, -np.inf), np.full(count, np.inf)
        self.least, self.most = np.zeros(count), np.zeros(count)
        self.kp, self.kv = np.zeros(count), np.zeros(count)
        self.actuators: list[int] = []
        rows = []
        for k, (joint, drive) in enumerate(zip(joints, drives, strict=True)):
            if drive is None or mode not in drive.actuators:
                continue
            actuator = model.actuator(drive.actuators[mode]).id
            law = _checked_law(model, actuator, mode)
            gear = gear_of(model, actuator)
            self.kp[k], self.kv[k] = law.kp * gear**2, law.kv * gear**2
            self.least[k], self.most[k] = delivered_range(model, actuator)
            per_torque, offset = 1 / (law.gain * gear), -law.offset / law.gain
            scale = per_torque * (self.kp[k] or self.kv[k] or 1.0)
            if mode is CtrlMode.TORQUE:
                self.low[k], self.high[k] = self.least[k], self.most[k]
            elif model.actuator_ctrllimited[law.input]:
                span = (model.actuator_ctrlrange[law.input] - offset) / scale
                self.low[k], self.high[k] = sorted(span)
            elif mode is CtrlMode.VELOCITY:
                self.low[k], self.high[k] = velocity_limits(model, [joint]) * (-1, 1)
            elif model.jnt_limited[joint]:
                self.low[k], self.high[k] = model.jnt_range[joint]
            feeds = mode is not CtrlMode.TORQUE and mode not in drive.uncompensated
            places = (k, law.input, model.jnt_dofadr[joint], model.jnt_qposadr[joint])
            rows.append((*places, scale, offset, per_torque, feeds * per_torque))
            self.actuators.append(actuator)
        table = np.array(rows).reshape(-1, 8).T
        self._driven, self.inputs, self.dofs, self._qpos_at = table[:4].astype(np.intp)
        self._scale, self._offset, self._per_torque, self.feed = table[4:].copy()
        self.feeds = bool(self.feed.any())
        self.force_limits = np.minimum(-self.least, self.most) + 0.0

        self._friction = model.dof_frictionloss[self.dofs] * (mode is CtrlMode.VELOCITY)
        self._drag = _friction_slopes(model, self.dofs)
        changes = (self._scale != 1).any() or self._offset.any() or self._friction.any()
        self._is_plain = len(rows) == count and not changes
        self._finite_ranges = np.nan_to_num([self.low, self.high]).T.tolist()
        self._kp, self._kv = self.kp[self._driven], self.kv[self._driven]
        torques = np.array([self.least, self.most])[:, self._driven]
        self._ctrl_span = np.sort(torques * _JUST_INSIDE * self._per_torque, axis=0)
        stiff = model.opt.timestep * self._kv * model.dof_invweight0[self.dofs] > 0.5
        self.may_chatter = bool((stiff & np.isfinite(torques[1])).any())

    def takes_as_is(self, command: Array) -> bool:
        """Whether a command is its own control. Plain floats tell that faster than NumPy clips."""
        if not self._is_plain:
            return False
        for value, (low, high) in zip(command.tolist(), self._finite_ranges, strict=False):
            if not low <= value <= high:
                return False
        return True

    def control_for(self, command: Array) -> Array:
        """The controls for a command, without the load."""
        command = np.minimum(np.maximum(command, self.low), self.high)[self._driven]
        friction = np.minimum(np.maximum(self._drag * command, -self._friction), self._friction)
        return command * self._scale + self._offset + friction * self.feed

    def within_force_limits(self, control: Array, data: mujoco.MjData) -> Array:
        """The nearest controls at which MuJoCo need not clamp the force.

        A clamped servo loses its implicit damping, and a light joint then flips from limit to
        limit for ever.
        """
        pull = self._kp * data.qpos[self._qpos_at] + self._kv * data.qvel[self.dofs]
        low, high = pull * self._per_torque + self._offset + self._ctrl_span
        return np.minimum(np.maximum(control, low), high)


def _friction_slopes(model: mujoco.MjModel, dofs: np.ndarray) -> Array:
    """MuJoCo's dry friction is soft: it grows with speed, at these rates, up to `frictionloss`."""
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
