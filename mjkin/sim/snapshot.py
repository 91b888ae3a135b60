"""All that the next step depends on."""

import zlib
from dataclasses import dataclass, field
from typing import Any

import mujoco

from mjkin.errors import SceneError
from mjkin.sim.component import Components
from mjkin.sim.physics import Physics


@dataclass(frozen=True, eq=False)
class Snapshot:
    """What `env.snapshot()` gives and `env.restore()` takes.

    It pickles, and fits any `Env` that was set up alike by the same version of mjkin.

    Attributes:
        time: The simulated time at which it was taken.
    """

    time: float
    _build: tuple[int, ...] = field(repr=False)
    _physics: dict[str, Any] = field(repr=False)
    _components: dict[str, Any] = field(repr=False)


def take_snapshot(physics: Physics, components: Components, rebuilds: int) -> Snapshot:
    """A snapshot of the present."""
    state = physics.get_state()
    build = _identify_build(physics.model, rebuilds)
    return Snapshot(physics.data.time, build, state, components.get_state())


def restore_snapshot(
    snapshot: Snapshot, physics: Physics, components: Components, rebuilds: int
) -> None:
    """Go back to a snapshot, or raise and change nothing if it does not fit."""
    if not isinstance(snapshot, Snapshot):
        raise SceneError(f"restore() takes what env.snapshot() gave, but got {snapshot!r}.")
    if snapshot._build != _identify_build(physics.model, rebuilds):
        raise SceneError(
            "The snapshot is of another scene, or from before a rebuild by add_object() or "
            "remove_object(). Take a new one."
        )
    components.check_fit(snapshot._components)
    physics.set_state(snapshot._physics)
    components.set_state(snapshot._components)


def _identify_build(model: mujoco.MjModel, rebuilds: int) -> tuple[int, ...]:
    state_size = mujoco.mj_stateSize(model, mujoco.mjtState.mjSTATE_INTEGRATION)
    return rebuilds, zlib.crc32(model.names), state_size
