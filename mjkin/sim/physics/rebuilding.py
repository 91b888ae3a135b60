"""Start the physics of a compiled scene: at home, or in the state of an earlier build."""

from collections.abc import Callable
from typing import TypeAlias

import mujoco
import numpy as np

from mjkin.errors import SceneError
from mjkin.mjmodel.actuators import ctrl_of
from mjkin.mjmodel.names import qpos_of, qvel_of
from mjkin.scene.build import Scene
from mjkin.scene.edits import shared_ids
from mjkin.scene.keyframes import reset_to
from mjkin.sim.physics.last_step import FULL_STATE
from mjkin.sim.physics.physics import Physics

_OBJ = mujoco.mjtObj
_PLASTIC = {
    "jnt_plasticadr": _OBJ.mjOBJ_JOINT,
    "tendon_plasticadr": _OBJ.mjOBJ_TENDON,
    "flex_plasticadr": _OBJ.mjOBJ_FLEX,
}
_Pair: TypeAlias = tuple[mujoco.MjModel, mujoco.MjData]
Adopt: TypeAlias = Callable[[mujoco.MjModel, mujoco.MjData], _Pair | None]


def start_physics(
    scene: Scene,
    adopt: Adopt | None,
    seed: int,
    old: Physics | None,
    make: Callable[[mujoco.MjModel, mujoco.MjData, int, frozenset[str]], Physics],
) -> Physics:
    """The physics of `scene`, carrying on from `old` if there is one."""
    model, data = scene.model, mujoco.MjData(scene.model)
    reset_to(model, data, 0)
    if old is not None:
        _carry_state(old, model, data)
    if adopt is not None:
        model, data = _adopted(adopt, model, data)
    physics = make(model, data, seed, scene.roots)
    if old is not None:
        physics.steps, physics.on_write = old.steps, old.on_write
    physics.forward()
    return physics


def _carry_state(old: Physics, model: mujoco.MjModel, data: mujoco.MjData) -> None:
    """Give `data` the state of every element that both models have."""

    def copy(field: str, source: slice | int, target: slice | int) -> None:
        getattr(data, field)[target] = getattr(old.data, field)[source]

    def copy_block(field: str, starts: str, before: int, after: int, size: int) -> None:
        source, target = getattr(old.model, starts)[before], getattr(model, starts)[after]
        if source >= 0:
            copy(field, slice(source, source + size), slice(target, target + size))

    data.time = old.data.time
    kept = slice(min(model.nuserdata, old.model.nuserdata))
    copy("userdata", kept, kept)
    for before, after in shared_ids(old.model, model, _OBJ.mjOBJ_JOINT, old.model.njnt):
        copy("qpos", qpos_of(old.model, before), qpos_of(model, after))
        dofs = qvel_of(model, after)
        for field in ("qvel", "qacc_warmstart", "qfrc_applied"):
            copy(field, qvel_of(old.model, before), dofs)
    for starts, element in _PLASTIC.items():
        for before, after in shared_ids(old.model, model, element, len(getattr(old.model, starts))):
            size = _plastic_size(model, getattr(model, starts)[after])
            copy_block("plastic", starts, before, after, size)
    for before, after in shared_ids(old.model, model, _OBJ.mjOBJ_FLEX, old.model.nflex):
        for field in ("flexvert_lambda", "flexvert_conage"):
            copy_block(field, "flex_vertadr", before, after, model.flex_vertnum[after])
    for before, after in shared_ids(old.model, model, _OBJ.mjOBJ_BODY, old.model.nbody):
        copy("xfrc_applied", before, after)
        for field in ("mocap_pos", "mocap_quat"):
            copy_block(field, "body_mocapid", before, after, 1)
    for before, after in shared_ids(old.model, model, _OBJ.mjOBJ_EQUALITY, old.model.neq):
        copy("eq_active", before, after)
    for before, after in shared_ids(old.model, model, _OBJ.mjOBJ_ACTUATOR, old.model.nactuator):
        copy("ctrl", ctrl_of(old.model, before), ctrl_of(model, after))
        copy_block("act", "actuator_actadr", before, after, model.actuator_actnum[after])
        size = _history_size(model.actuator_history[after, 0], model.actuator_ctrlnum[after])
        copy_block("history", "actuator_historyadr", before, after, size)
    for before, after in shared_ids(old.model, model, _OBJ.mjOBJ_SENSOR, old.model.nsensor):
        size = _history_size(model.sensor_history[after, 0], model.sensor_dim[after])
        copy_block("history", "sensor_historyadr", before, after, size)
    for before, after in _shared_plugins(old.model, model):
        copy_block("plugin_state", "plugin_stateadr", before, after, model.plugin_statenum[after])


def _plastic_size(model: mujoco.MjModel, start: int) -> int:
    """MuJoCo stores no sizes: a block of plastic state ends where the next one starts."""
    starts = np.concatenate([getattr(model, field) for field in _PLASTIC])
    return int(starts[starts > start].min(initial=model.nplastic) - start)


def _history_size(samples: int, width: int) -> int:
    """Two numbers of bookkeeping, then a time and a value for each sample."""
    return 2 + samples * (1 + width)


def _shared_plugins(old: mujoco.MjModel, new: mujoco.MjModel) -> set[tuple[int, int]]:
    """Plugin instances need have no name, so they are matched by the elements that use them."""
    users = (
        ("body_plugin", _OBJ.mjOBJ_BODY),
        ("geom_plugin", _OBJ.mjOBJ_GEOM),
        ("actuator_plugin", _OBJ.mjOBJ_ACTUATOR),
        ("sensor_plugin", _OBJ.mjOBJ_SENSOR),
    )
    return {
        (getattr(old, field)[before], getattr(new, field)[after])
        for field, element in (users if old.npluginstate else ())
        for before, after in shared_ids(old, new, element, len(getattr(old, field)))
        if getattr(old, field)[before] >= 0
    }


def _adopted(adopt: Adopt, model: mujoco.MjModel, data: mujoco.MjData) -> _Pair:
    """The pair that the user's `adopt` wants to run on, in the state of the compiled one."""
    pair = adopt(model, data)
    match pair:
        case None:
            return model, data
        case (mujoco.MjModel() as own_model, mujoco.MjData() as own_data):
            sizes = {mujoco.mj_stateSize(each, FULL_STATE) for each in (model, own_model)}
            if (
                own_model.names == model.names
                and len(sizes) == 1
                and len(own_data.qpos) == model.nq
            ):
                if own_data is not data:
                    mujoco.mj_copyState(own_model, data, own_data, FULL_STATE)
                return own_model, own_data
    raise SceneError(
        "adopt must return None or a (model, data) pair with the elements of the one that it got, "
        f"such as a copy, but returned {pair!r}."
    )
