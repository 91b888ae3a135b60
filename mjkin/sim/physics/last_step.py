"""The step just taken, recomputed on request.

MuJoCo's own data has by then moved on to the poses and contacts of the next step. Most loops never
ask for the old ones, so only the state is recorded.
"""

import functools

import mujoco
import numpy as np

from mjkin.sim.physics.contacts import StepContacts
from mjkin.spatial import Array

FULL_STATE = int(mujoco.mjtState.mjSTATE_INTEGRATION)


class LastStep:
    """The state at which MuJoCo last computed forces, and what follows from it."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self._model, self._data = model, data
        self._state = np.zeros(mujoco.mj_stateSize(model, FULL_STATE))
        self._has_poses = False
        self._contacts: StepContacts | None = None

    @functools.cached_property
    def scratch(self) -> mujoco.MjData:
        """The data in which the step is recomputed. It is the same object for life."""
        return mujoco.MjData(self._model)

    @property
    def time(self) -> float:
        """The time of the recorded state."""
        return self._state.item(0)

    @property
    def act(self) -> Array:
        """The actuators' activations in the recorded state."""
        start = 1 + self._model.nq + self._model.nv
        return self._state[start : start + self._model.na]

    def record(self) -> None:
        """Note that MuJoCo computes its forces at the present state."""
        mujoco.mj_getState(self._model, self._data, self._state, FULL_STATE)
        self._has_poses, self._contacts = False, None

    def compute_poses(self) -> None:
        """Fill `scratch` with that step's poses and centres of mass."""
        if not self._has_poses:
            model, scratch = self._model, self.scratch
            mujoco.mj_setState(model, scratch, self._state, FULL_STATE)
            mujoco.mj_kinematics(model, scratch)
            mujoco.mj_comPos(model, scratch)
            self._has_poses = True

    def replay(self) -> StepContacts:
        """Fill `scratch` with all of that step, which costs about a step. Returns its contacts."""
        if self._contacts is None:
            model, scratch = self._model, self.scratch
            mujoco.mj_setState(model, scratch, self._state, FULL_STATE)
            mujoco.mj_forward(model, scratch)
            self._has_poses, self._contacts = True, StepContacts(model, scratch)
        return self._contacts

    def get_state(self) -> Array:
        """A copy of the recorded state."""
        return self._state.copy()

    def set_state(self, state: Array) -> None:
        """Go back to what `get_state` gave."""
        self._state[:] = state
        self._has_poses, self._contacts = False, None
