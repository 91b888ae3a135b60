"""A robot's home pose and keyframes, across all its files."""

from collections.abc import Collection, Sequence
from typing import Any

import mujoco
import numpy as np

from mjkin.errors import SceneError, listed, unknown_name
from mjkin.mjmodel.actuators import output_of
from mjkin.mjmodel.linkages import loops, mimics
from mjkin.mjmodel.sampling import default_qpos, follow_leaders
from mjkin.scene.grippers.stroke import Stroke, settle, with_only_moving
from mjkin.scene.parts import NamedState
from mjkin.spatial import Array, vector

_LIMIT_SLACK = 1e-6
_LOOP_GAP = 1e-5  # m or rad


def default_posture(
    model: mujoco.MjModel, driven: Sequence[str], strokes: Sequence[Stroke]
) -> NamedState:
    """A posture inside the limits, with every gripper open."""
    qpos = default_qpos(model, [model.joint(name).id for name in driven])
    posture = _with_followers(model, qpos, driven)
    for stroke in strokes:
        posture.qpos |= dict(zip(stroke.joints, stroke.opened[:, None], strict=True))
        posture.ctrl[stroke.actuator] = stroke.ctrl[-1:]
    return posture


def hold_fingers(
    model: mujoco.MjModel,
    posture: NamedState,
    strokes: Sequence[Stroke],
    new_servos: Collection[str],
) -> None:
    """Set each gripper's control to hold a keyframe's finger pose, unless the keyframe sets it."""
    for stroke in strokes:
        has_target = np.any(posture.ctrl.get(stroke.actuator)) and stroke.actuator not in new_servos
        if stroke.joints[0] in posture.qpos and not has_target:
            data = mujoco.MjData(model)
            posture.apply(model, data)
            mujoco.mj_fwdPosition(model, data)
            length = data.actuator_length[output_of(model, model.actuator(stroke.actuator).id)]
            order = np.argsort(stroke.length)
            ctrl = np.interp([length], stroke.length[order], stroke.ctrl[order])
            posture.ctrl[stroke.actuator] = ctrl


def chosen_home(
    model: mujoco.MjModel, home: Any, joints: Sequence[str], keyframes: dict[str, NamedState]
) -> NamedState:
    """What `RobotSpec.home` asks for: nothing, a keyframe, or positions of `joints`."""
    if home is None:
        return NamedState()
    if isinstance(home, str):
        if home not in keyframes:
            raise unknown_name("keyframe", home, keyframes)
        return keyframes[home]
    values = vector(home, len(joints), f"RobotSpec.home (for {listed(joints)})", SceneError)
    qpos = model.qpos0.copy()
    for name, value in zip(joints, values, strict=True):
        joint = model.joint(name)
        low, high = joint.range
        if joint.limited[0] and not low - _LIMIT_SLACK <= value <= high + _LIMIT_SLACK:
            raise SceneError(
                f"RobotSpec.home puts joint {name!r} at {value:g}, outside its limits. "
                f"Give a value from {low:g} to {high:g}, in radians or metres."
            )
        qpos[joint.qposadr] = value
    follow_leaders(model, qpos, [model.joint(name).qposadr[0] for name in joints])
    return _with_followers(model, qpos, joints)


def closed_loops(model: mujoco.MjModel, home: NamedState, held: Sequence[str]) -> NamedState:
    """Where the passive joints of loops must be, so that the loops are closed at `home`."""
    around = {joint for loop in loops(model).values() for joint in loop}
    passive = sorted(around - {model.joint(name).id for name in held})
    if not passive:
        return NamedState()
    model = with_only_moving(model, passive)
    model.opt.gravity[:] = 0
    data = mujoco.MjData(model)
    home.apply(model, data)
    mujoco.mj_fwdPosition(model, data)
    gaps = data.efc_pos[data.efc_type == mujoco.mjtConstraint.mjCNSTR_EQUALITY]
    if not (np.abs(gaps) > _LOOP_GAP).any():
        return NamedState()
    settle(model, data, _LOOP_GAP)
    return NamedState({model.joint(joint).name: data.joint(joint).qpos.copy() for joint in passive})


def _with_followers(model: mujoco.MjModel, qpos: Array, joints: Sequence[str]) -> NamedState:
    followers = [
        model.joint(follower).name
        for _, follower, leader in mimics(model)
        if leader >= 0 and model.joint(leader).name in joints
    ]
    return NamedState({name: qpos[model.joint(name).qposadr] for name in [*joints, *followers]})
