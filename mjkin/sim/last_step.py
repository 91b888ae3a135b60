"""Forces of the step just taken, recomputed on request.

MuJoCo's own data has by then moved on to the new state, and most loops never ask.
"""

import functools
from typing import TypeAlias

import mujoco
import numpy as np

ForcedAt: TypeAlias = tuple[bytes, ...]  # qpos, qvel and ctrl
_STATE = mujoco.mjtState.mjSTATE_INTEGRATION


class LastStep:
    """Scratch copies of the data at the state where MuJoCo last computed forces."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self._model, self._data = model, data
        self._has_mocap = model.nmocap > 0
        self.at: ForcedAt = (b"", b"", b"")
        self._free_flight_at: ForcedAt | None = None
        self._contacts_at: ForcedAt | None = None

    @functools.cached_property
    def free_flight(self) -> mujoco.MjData:
        """Data whose `cfrc_int` holds only weight and inertia, for it knows of no contact."""
        return mujoco.MjData(self._model)

    @functools.cached_property
    def _replay(self) -> mujoco.MjData:
        return mujoco.MjData(self._model)

    def update_free_flight(self) -> None:
        """Bring `free_flight` up to date."""
        if self._free_flight_at is not self.at:
            self._free_flight_at = qpos, qvel, _ = self.at
            model, data, scratch = self._model, self._data, self.free_flight
            scratch.qpos[:], scratch.qvel[:] = np.frombuffer(qpos), np.frombuffer(qvel)
            scratch.qacc[:] = data.qacc
            if self._has_mocap:
                scratch.mocap_pos[:], scratch.mocap_quat[:] = data.mocap_pos, data.mocap_quat
            mujoco.mj_kinematics(model, scratch)
            mujoco.mj_comPos(model, scratch)
            mujoco.mj_comVel(model, scratch)
            mujoco.mj_rnePostConstraint(model, scratch)

    def contacts(self) -> mujoco.MjData:
        """Data with that step's contacts and their forces."""
        scratch = self._replay
        if self._contacts_at is not self.at:
            self._contacts_at = self.at
            mujoco.mj_copyState(self._model, self._data, scratch, _STATE)
            scratch.qpos[:], scratch.qvel[:], scratch.ctrl[:] = map(np.frombuffer, self.at)
            mujoco.mj_forward(self._model, scratch)
        return scratch
