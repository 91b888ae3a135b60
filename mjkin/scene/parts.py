"""One model file, made ready to be attached."""

from dataclasses import dataclass, field

import mujoco
import numpy as np

from mjkin.mjmodel.actuators import act_of, ctrl_of, output_of
from mjkin.mjmodel.names import GENERATED, exists, is_free, names_of, qpos_of, qvel_of
from mjkin.scene.drives.actuators import switch_off
from mjkin.scene.engine import as_scene_error, compile_spec, note, warn
from mjkin.scene.options import Options, options_of
from mjkin.scene.specs import FromFile, ModelSource
from mjkin.spatial import Array, mujoco_quat, pose_from_mujoco

# A rebuild carries state and edits over by name, so all of these elements need one.
_NAMED = (
    "bodies", "joints", "geoms", "sites", "cameras", "lights",
    "actuators", "tendons", "equalities", "sensors", "pairs",
)  # fmt: skip


@dataclass
class NamedState:
    """Part of a state, by name.

    The pose and velocity of a free or mocap body are relative to its default pose, so that they
    follow the file to wherever it is placed.
    """

    qpos: dict[str, Array] = field(default_factory=dict)
    qvel: dict[str, Array] = field(default_factory=dict)
    ctrl: dict[str, Array] = field(default_factory=dict)
    act: dict[str, Array] = field(default_factory=dict)
    mocap: dict[str, Array] = field(default_factory=dict)

    def prefixed(self, prefix: str) -> "NamedState":
        """A copy with `prefix` before every name."""
        tables = vars(self).values()
        return NamedState(
            *({prefix + name: row for name, row in table.items()} for table in tables)
        )

    def __or__(self, other: "NamedState") -> "NamedState":
        return NamedState(
            **{name: table | getattr(other, name) for name, table in vars(self).items()}
        )

    def apply(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        """Write it into `data`. Entries for joints or actuators that were replaced are skipped."""
        for name, value in self.qpos.items():
            if exists(model, "joint", name):
                joint = model.joint(name).id
                where = qpos_of(model, joint)
                is_pose = is_free(model, joint)
                data.qpos[where] = _compose(model.qpos0[where], value) if is_pose else value
                velocity = data.qvel[qvel_of(model, joint)]
                velocity[:] = self.qvel.get(name, 0.0)
                if is_pose:
                    velocity[:3] = _rotation(model.qpos0[where]) @ velocity[:3]
        for table, state, rows in ((self.ctrl, data.ctrl, ctrl_of), (self.act, data.act, act_of)):
            for name, value in table.items():
                where = rows(model, model.actuator(name).id)
                if where.stop - where.start == len(value):
                    state[where] = value
        for name, value in self.mocap.items():
            body = model.body(name)
            if (mocap := body.mocapid[0]) >= 0:
                placed = _compose(np.r_[body.pos, body.quat], value)
                data.mocap_pos[mocap], data.mocap_quat[mocap] = placed[:3], placed[3:]


def _compose(pose: Array, by: Array, *, inverse: bool = False) -> Array:
    """The product of two poses, each a position and a quaternion in MuJoCo's order."""
    first, second = (pose_from_mujoco(each[:3], each[3:]) for each in (pose, by))
    product = first.actInv(second) if inverse else first * second
    return np.r_[product.translation, mujoco_quat(product)]


def _rotation(pose: Array) -> Array:
    return pose_from_mujoco(pose[:3], pose[3:]).rotation.copy()


@dataclass
class Part:
    """A loaded file. Keyframes and options are kept apart, as MuJoCo's attach gets them wrong."""

    spec: mujoco.MjSpec
    model: mujoco.MjModel
    label: str
    keyframes: dict[str, NamedState]
    options: Options
    notes: list[str]


def load_part(path: ModelSource, source: FromFile, tag: str) -> Part:
    """Load a file; `tag` makes the names given to unnamed elements unique in the scene."""
    from mjkin.scene.files import load_model  # slow to import, for its XML and URL libraries

    file = load_model(path, package_dirs=source.package_dirs, xacro_args=source.xacro_args)
    spec = file.spec
    options = options_of(spec, file.label)
    name_the_unnamed(spec, tag)
    notes = list(file.notes)
    _silence_disabled_groups(spec, notes)
    spec = _without_scaled_frames(spec, file.label, notes)
    model = compile_spec(spec, file.label)
    _keep_length_ranges(spec, model)
    if any(flex.young > 0 for flex in spec.flexes):  # the implicit integrators refuse these
        options.values.setdefault("integrator", int(spec.option.integrator))
    _note_visual_settings(spec, file.label, notes)
    _note_lost_state(model, file.label, notes)
    keyframes = {
        name or f"key{GENERATED}{key}": _state_of_key(model, key)
        for key, name in enumerate(names_of(model, "keyframe"))
    }
    for key in list(spec.keys):
        spec.delete(key)
    spec.nkey = 0
    return Part(spec, model, file.label, keyframes, options, notes)


def _silence_disabled_groups(spec: mujoco.MjSpec, notes: list[str]) -> None:
    """Keep off the actuators whose group the file disables, since the scene renumbers groups."""
    for actuator in spec.actuators:
        if actuator.group >= 0 and spec.option.disableactuator >> actuator.group & 1:
            switch_off(actuator)
            note(notes, f"Actuator {actuator.name!r} is off, as its file disables its group.")


def _without_scaled_frames(spec: mujoco.MjSpec, label: str, notes: list[str]) -> mujoco.MjSpec:
    """Write a `<frame>`'s scale into its contents.

    Otherwise it would also scale the actuators and attachments that are added later.
    """
    if all(np.all(frame.scale == 1) and frame.massscale in (0, 1) for frame in spec.frames):
        return spec
    note(notes, f"The scaled frames of {label} were applied, which rounds it to six digits.")
    spec.compiler.savecompiled = True
    with as_scene_error(label):
        spec.compile()
        return mujoco.MjSpec.from_string(spec.to_xml(), assets=dict(spec.assets))


def _keep_length_ranges(spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
    """Fix each muscle's length range, or the scene would compute it with other settings."""
    for actuator in spec.actuators:
        if not actuator.lengthrange.any():
            actuator.lengthrange = model.actuator_lengthrange[output_of(model, actuator.id)]


def _note_visual_settings(spec: mujoco.MjSpec, label: str, notes: list[str]) -> None:
    masks = [name for name in dir(spec.authored) if name.startswith("visual_")]
    if any(getattr(spec.authored, mask) for mask in masks):
        note(notes, f"The <visual> settings of {label} are left out: the scene has its own.")


def _note_lost_state(model: mujoco.MjModel, label: str, notes: list[str]) -> None:
    if model.nkey and model.nplastic and (model.key_plastic != mujoco.MjData(model).plastic).any():
        note(notes, f"The keyframes of {label} lose their plastic deformation.")
    if model.flex_ipc.any():
        warn(notes, f"{label} has IPC contact, whose state no snapshot holds: replays will differ.")


def name_the_unnamed(spec: mujoco.MjSpec, tag: str) -> None:
    """Give names such as `tag/geoms#3`."""
    for kind in _NAMED:
        for index, element in enumerate(getattr(spec, kind)):
            if not element.name:
                element.name = f"{tag}/{kind}{GENERATED}{index}"


def _state_of_key(model: mujoco.MjModel, key: int) -> NamedState:
    posture = NamedState()
    for joint, name in enumerate(names_of(model, "joint")):
        value = model.key_qpos[key, qpos_of(model, joint)].copy()
        velocity = model.key_qvel[key, qvel_of(model, joint)].copy()
        if is_free(model, joint):
            default = model.qpos0[qpos_of(model, joint)]
            value = _compose(default, value, inverse=True)
            velocity[:3] = _rotation(default).T @ velocity[:3]
        posture.qpos[name], posture.qvel[name] = value, velocity
    for actuator, name in enumerate(names_of(model, "actuator")):
        posture.ctrl[name] = model.key_ctrl[key, ctrl_of(model, actuator)].copy()
        posture.act[name] = model.key_act[key, act_of(model, actuator)].copy()
    for body in map(model.body, np.flatnonzero(model.body_mocapid >= 0)):
        mocap = body.mocapid[0]
        value = np.r_[
            model.key_mpos[key].reshape(-1, 3)[mocap], model.key_mquat[key].reshape(-1, 4)[mocap]
        ]
        posture.mocap[body.name] = _compose(np.r_[body.pos, body.quat], value, inverse=True)
    return posture
