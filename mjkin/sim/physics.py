"""MuJoCo's model and data, kept so that what is read always describes the present state."""

from collections.abc import Callable

import mujoco
import numpy as np
import pinocchio as pin

from mjkin.errors import SimulationError
from mjkin.mjmodel.names import free_joint_of, qpos_of, qvel_of
from mjkin.sim.last_step import LastStep
from mjkin.spatial import Array, mujoco_quat

SWAP_HALVES = np.array([3, 4, 5, 0, 1, 2])  # MuJoCo puts the angular half of a 6-vector first
UNTURNED = np.eye(3).ravel()
_RK4 = int(mujoco.mjtIntegrator.mjINT_RK4)
_INSTABILITY = "Use a smaller timestep or lower gains, or look for bodies that start in each other"
_FULL = "MuJoCo ran out of memory for contacts. Simplify the collision geometry"
_WARNING = mujoco.mjtWarning
_FAULTS = {
    _WARNING.mjWARN_BADCTRL: "a control in env.data.ctrl is NaN or huge. Correct what writes it",
    _WARNING.mjWARN_BADQACC: "the acceleration of {joint} is NaN or huge. " + _INSTABILITY,
    _WARNING.mjWARN_BADQVEL: "the velocity of {joint} is NaN or huge. " + _INSTABILITY,
    _WARNING.mjWARN_BADQPOS: "a position is NaN or huge. " + _INSTABILITY,
    _WARNING.mjWARN_CONTACTFULL: _FULL,
    _WARNING.mjWARN_CNSTRFULL: _FULL,
}


class Physics:
    """Between calls the step is half done: positions and velocities are processed, forces not.

    So the next control still acts in the next step, and poses cost nothing more.

    Attributes:
        steps: Steps taken since the last reset.
        roots: The bodies at which an object or a robot begins.
        on_write: Called when a direct write to the state has been picked up.
        written_at: `last_step.at`, as long as its forces come from such a write and not a step.
        seed: What the noise on readings is drawn from.
    """

    def __init__(
        self, model: mujoco.MjModel, data: mujoco.MjData, seed: int, roots: frozenset[str]
    ) -> None:
        self.roots = roots
        self.model, self.data = model, data
        self.steps = 0
        self.seed = seed
        self._qpos, self._qvel, self._ctrl = data.qpos, data.qvel, data.ctrl
        self._xpos, self._xmat = data.xpos, data.xmat.reshape(-1, 3, 3)
        self.option = model.opt
        self._faults = data.warning.number[1:]  # all but the warning of a singular inertia
        self._no_faults = np.zeros_like(self._faults).tobytes()
        self._seen: tuple[bytes, ...] = ()
        self.last_step = LastStep(model, data)
        self._closed = False
        self.written_at: object = None
        self.on_write: Callable[[], None] = lambda: None

    def forward(self) -> None:
        """Compute everything afresh for the present state and controls."""
        if not (np.isfinite(self._qpos).all() and np.isfinite(self._qvel).all()):
            raise SimulationError(
                "env.data.qpos or qvel holds NaN or inf. Write finite values, or call env.reset()."
            )
        mujoco.mj_forward(self.model, self.data)
        self._processed()

    def prepare(self) -> None:
        """Like `forward`, but without forces: cheaper, for when the controls are not yet set."""
        mujoco.mj_step1(self.model, self.data)
        self._processed()

    def _processed(self) -> None:
        self._seen = (self._qpos.tobytes(), self._qvel.tobytes())
        self.last_step.at = (*self._seen, self._ctrl.tobytes())

    def sync(self) -> None:
        """Pick up a direct write to qpos or qvel."""
        if (self._qpos.tobytes(), self._qvel.tobytes()) != self._seen:
            if self._closed:
                raise closed_error()
            self.forward()
            self.written_at = self.last_step.at
            self.on_write()

    def advance(self) -> None:
        """Take one timestep from a synchronised state."""
        model, data = self.model, self.data
        try:
            if self.option.integrator == _RK4:  # split in halves, it would silently be Euler
                mujoco.mj_step(model, data)
                self._raise_on_fault()
                self.forward()
            else:
                self.last_step.at = (*self._seen, self._ctrl.tobytes())
                mujoco.mj_step2(model, data)
                mujoco.mj_step1(model, data)
                self._seen = (self._qpos.tobytes(), self._qvel.tobytes())
        except mujoco.FatalError as error:
            self._raise_on_fault()
            raise SimulationError(f"MuJoCo failed at t = {data.time:.6g} s: {error}") from error
        self.steps += 1
        if self._faults.tobytes() != self._no_faults:
            self._raise_on_fault()

    def _raise_on_fault(self) -> None:
        for warning, cause in _FAULTS.items():
            fault = self.data.warning[warning]
            if fault.number:
                if "{joint}" in cause:
                    joint = self.model.joint(self.model.dof_jntid[fault.lastinfo])
                    cause = cause.format(joint=f"joint {joint.name!r}")
                raise SimulationError(
                    f"The simulation diverged by t = {self.data.time:.6g} s: {cause}. "
                    "env.reset() or env.restore() lets it run again."
                )

    def clear_faults(self) -> None:
        """Forget a divergence, for the state has been replaced."""
        self._faults[:] = 0

    def body_pose(self, body: int) -> pin.SE3:
        """Where a body is now, in the world."""
        self.sync()
        return pin.SE3(self._xmat[body], self._xpos[body])

    def site_pose(self, site: int) -> pin.SE3:
        """Where a site is now, in the world."""
        self.sync()
        return pin.SE3(self.data.site_xmat[site].reshape(3, 3), self.data.site_xpos[site])

    def place(self, body: int, pose: pin.SE3) -> None:
        """Put a free or a mocap body somewhere, at rest."""
        model, data = self.model, self.data
        if (mocap := model.body_mocapid[body]) >= 0:
            data.mocap_pos[mocap], data.mocap_quat[mocap] = pose.translation, mujoco_quat(pose)
        else:
            joint = free_joint_of(model, body)
            data.qpos[qpos_of(model, joint)] = np.concatenate([pose.translation, mujoco_quat(pose)])
            data.qvel[qvel_of(model, joint)] = 0.0
        self._seen = ()
        self.sync()

    def twist(self, body: int, point: Array) -> Array:
        """The velocity of a world point that moves with a body, in world axes."""
        self.sync()
        twist, com = np.empty(6), self.data.subtree_com[self.model.body_rootid[body]]
        mujoco.mju_transformSpatial(twist, self.data.cvel[body], 0, point, com, UNTURNED)
        return twist[SWAP_HALVES]

    def close(self) -> None:
        """Make every later `sync` raise."""
        self._closed = True
        self._seen = ()


def closed_error() -> SimulationError:
    """The error for use after `close()`."""
    return SimulationError("The Env is closed. Use it inside its 'with' block, or make a new one.")
