"""Keyframes that cover the whole scene. The first is `home`."""

from collections.abc import Sequence

import mujoco

from mjkin.mjmodel.actuators import gear_of
from mjkin.scene.drives.actuators import ForceLaw, fill_delay_line, law_of
from mjkin.scene.drives.sag import all_deflections, sag
from mjkin.scene.grippers.stroke import settle, with_only_moving
from mjkin.scene.parts import NamedState
from mjkin.scene.robot.assembly import Assembly
from mjkin.scene.specs import CtrlMode
from mjkin.scene.world.objects import LoadedObject

HOME = "home"
_AT_REST = 1e-7  # rad/s or m/s


def scene_keyframes(
    robots: Sequence[Assembly], objects: Sequence[LoadedObject]
) -> dict[str, NamedState]:
    """What each keyframe changes from home. `retract` moves every robot, `r2_retract` one."""
    keyframes: dict[str, NamedState] = {}
    files: list[LoadedObject | Assembly] = [*objects, *robots]
    for each in files:
        for name, state in each.keyframes.items():
            for alias in {name, each.source.prefix + name}:
                keyframes[alias] = keyframes.get(alias, NamedState()) | state
    return {HOME: NamedState()} | {
        name: keyframes[name] for name in sorted(keyframes) if name != HOME
    }


def settled_home(model: mujoco.MjModel, robots: Sequence[Assembly]) -> NamedState:
    """Every robot at its home, with its fingers where they come to rest there."""
    home = NamedState()
    for robot in robots:
        home |= robot.home
    fingers = [name for robot in robots for stroke in robot.strokes for name in stroke.joints]
    if not fingers:
        return home
    model = with_only_moving(model, [model.joint(name).id for name in fingers])
    data = mujoco.MjData(model)
    home.apply(model, data)
    _hold_positions(data, _position_servos(model, robots))
    for actuator in range(model.nactuator):
        fill_delay_line(model, data, actuator)
    settle(model, data, _AT_REST)
    return home | NamedState({name: data.joint(name).qpos.copy() for name in fingers})


def fill_keyframes(
    model: mujoco.MjModel,
    keyframes: dict[str, NamedState],
    home: NamedState,
    robots: Sequence[Assembly],
) -> None:
    """Write the keyframes into a model that was compiled with empty ones."""
    at_home, data = mujoco.MjData(model), mujoco.MjData(model)
    home.apply(model, at_home)
    servos = _position_servos(model, robots)
    for name, state in keyframes.items():
        mujoco.mj_copyState(model, at_home, data, mujoco.mjtState.mjSTATE_INTEGRATION)
        state.apply(model, data)
        _hold_positions(data, servos)
        sag(model, data, all_deflections(model))
        key = model.key(name)
        key.qpos, key.qvel, key.ctrl = data.qpos, data.qvel, data.ctrl
        key.act, key.mpos, key.mquat = data.act, data.mocap_pos.ravel(), data.mocap_quat.ravel()


def _position_servos(
    model: mujoco.MjModel, robots: Sequence[Assembly]
) -> list[tuple[ForceLaw, float, int]]:
    """For each position servo: its law, its gear, and its joint's index in `qpos`."""
    servos = []
    for robot in robots:
        for joint, drive in robot.drives.items():
            if name := drive.actuators.get(CtrlMode.POSITION):
                actuator = model.actuator(name).id
                law = law_of(model, actuator)
                assert law is not None
                servos.append((law, gear_of(model, actuator), model.joint(joint).qposadr[0]))
    return servos


def _hold_positions(data: mujoco.MjData, servos: list[tuple[ForceLaw, float, int]]) -> None:
    """Set every position servo's control to its joint's present position."""
    qpos, ctrl = data.qpos, data.ctrl
    for law, gear, at in servos:
        ctrl[law.input] = law.ctrl_to_hold(gear * qpos[at])


def reset_to(model: mujoco.MjModel, data: mujoco.MjData, key: int) -> None:
    """Reset `data` to a keyframe, at time zero."""
    mujoco.mj_resetDataKeyframe(model, data, key)
    sag(model, data, all_deflections(model))  # again, as masses or gravity may have been edited
    if model.nhistory or model.na:
        for actuator in range(model.nactuator):
            fill_delay_line(model, data, actuator)
