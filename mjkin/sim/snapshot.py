"""All that the next step depends on."""

import zlib
from dataclasses import dataclass, field
from typing import Any

import mujoco
import numpy as np

from mjkin.errors import SceneError, listed
from mjkin.sim.component import Components
from mjkin.sim.last_step import ForcedAt
from mjkin.sim.physics import Physics
from mjkin.spatial import Array

_STATE = mujoco.mjtState.mjSTATE_INTEGRATION
# Results of the step before, which no forward pass on the present state gives back.
_READINGS = ("sensordata", "qacc", "qfrc_actuator", "actuator_force")


@dataclass(frozen=True, eq=False)
class Snapshot:
    """What `env.snapshot()` gives and `env.restore()` takes.

    It pickles, and fits any `Env` that was set up alike by the same version of mjkin.

    Attributes:
        time: The simulated time at which it was taken.
    """

    time: float
    _build: tuple[int, ...] = field(repr=False)
    _state: Array = field(repr=False)
    _readings: list[Array] = field(repr=False)
    _clock: tuple[int, int, ForcedAt] = field(repr=False)
    _parts: dict[str, Any] = field(repr=False)


def _build_of(model: mujoco.MjModel, rebuilds: int) -> tuple[int, ...]:
    return rebuilds, zlib.crc32(model.names), mujoco.mj_stateSize(model, _STATE)


def take_snapshot(physics: Physics, components: Components, rebuilds: int) -> Snapshot:
    """A snapshot of the present."""
    physics.sync()
    model, data = physics.model, physics.data
    state = np.empty(mujoco.mj_stateSize(model, _STATE))
    mujoco.mj_getState(model, data, state, _STATE)
    return Snapshot(
        data.time,
        _build_of(model, rebuilds),
        state,
        [getattr(data, name).copy() for name in _READINGS],
        (physics.steps, physics.seed, physics.last_step.at),
        {part._key: part._get_state() for part in components},
    )


def restore_snapshot(
    snapshot: Snapshot, physics: Physics, components: Components, rebuilds: int
) -> None:
    """Go back to a snapshot. What was created since starts afresh from that state."""
    model, data = physics.model, physics.data
    if not isinstance(snapshot, Snapshot):
        raise SceneError(f"restore() takes what env.snapshot() gave, but got {snapshot!r}.")
    if snapshot._build != _build_of(model, rebuilds):
        raise SceneError(
            "The snapshot is of another scene, or from before a rebuild by add_object() or "
            "remove_object(). Take a new one."
        )
    if missing := sorted(set(snapshot._parts) - {part._key for part in components}):
        raise SceneError(
            f"The snapshot holds {listed(missing)}, which this Env lacks. "
            "Create the same robots, with the same tools, before restoring."
        )
    physics.clear_faults()
    mujoco.mj_setState(model, data, snapshot._state, _STATE)
    physics.forward()
    for name, values in zip(_READINGS, snapshot._readings, strict=True):
        getattr(data, name)[:] = values
    physics.steps, physics.seed, (qpos, qvel, ctrl) = snapshot._clock
    physics.last_step.at = (qpos, qvel, ctrl)  # a new tuple, so that nothing cached is reused
    for part in components:
        if part._key in snapshot._parts:
            part._set_state(snapshot._parts[part._key])
        else:
            part._reset()
