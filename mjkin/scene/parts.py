"""One model file, made ready to be attached."""

from dataclasses import dataclass, field

import mujoco
import numpy as np

from mjkin.mjmodel.actuators import ctrl_of
from mjkin.mjmodel.names import GENERATED, exists, is_free, names_of, qpos_of, qvel_of
from mjkin.scene.drives.actuators import set_law
from mjkin.scene.engine import compile_spec, note
from mjkin.scene.options import Options, options_of
from mjkin.scene.specs import FromFile, ModelSource
from mjkin.spatial import Array, mujoco_quat, pose_from_mujoco

# Run-time state and edits cross a rebuild by name, so all of these need one.
_NAMED = (
    "bodies", "joints", "geoms", "sites", "cameras", "lights",
    "actuators", "tendons", "equalities", "sensors", "pairs",
)  # fmt: skip


@dataclass
class Posture:
    """Part of a state, by name.

    A free or mocap body's pose is kept relative to its default one, so it follows the attachment.
    """

    qpos: dict[str, Array] = field(default_factory=dict)
    qvel: dict[str, Array] = field(default_factory=dict)
    ctrl: dict[str, Array] = field(default_factory=dict)
    act: dict[str, Array] = field(default_factory=dict)
    mocap: dict[str, Array] = field(default_factory=dict)

    def prefixed(self, prefix: str) -> "Posture":
        """The same under the names that an attachment gives."""
        tables = vars(self).values()
        return Posture(*({prefix + name: row for name, row in table.items()} for table in tables))

    def __or__(self, other: "Posture") -> "Posture":
        return Posture(**{name: table | getattr(other, name) for name, table in vars(self).items()})

    def apply(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        """Write it into `data`, leaving all else, and skipping what building has replaced."""
        for name, value in self.qpos.items():
            if exists(model, "joint", name):
                joint = model.joint(name).id
                where = qpos_of(model, joint)
                is_pose = is_free(model, joint)
                data.qpos[where] = _moved(model.qpos0[where], value) if is_pose else value
                data.qvel[qvel_of(model, joint)] = self.qvel.get(name, 0.0)
        for table, state, rows in ((self.ctrl, data.ctrl, ctrl_of), (self.act, data.act, _act_of)):
            for name, value in table.items():
                where = rows(model, model.actuator(name).id)
                if where.stop - where.start == len(value):
                    state[where] = value
        for name, value in self.mocap.items():
            body = model.body(name)
            if (mocap := body.mocapid[0]) >= 0:
                placed = _moved(np.r_[body.pos, body.quat], value)
                data.mocap_pos[mocap], data.mocap_quat[mocap] = placed[:3], placed[3:]


def _moved(pose: Array, by: Array, *, inverse: bool = False) -> Array:
    """The product of two poses, each a position and a quaternion in MuJoCo's order."""
    first, second = (pose_from_mujoco(each[:3], each[3:]) for each in (pose, by))
    product = first.actInv(second) if inverse else first * second
    return np.r_[product.translation, mujoco_quat(product)]


def _act_of(model: mujoco.MjModel, actuator: int) -> slice:
    start = max(int(model.actuator_actadr[actuator]), 0)
    return slice(start, start + int(model.actuator_actnum[actuator]))


@dataclass
class Part:
    """A loaded file. Its keyframes and options are taken out: attaching would mangle them."""

    spec: mujoco.MjSpec
    model: mujoco.MjModel
    label: str
    keyframes: dict[str, Posture]
    options: Options
    notes: list[str]


def load_part(path: ModelSource, source: FromFile, tag: str) -> Part:
    """Load a file; `tag` makes the names given to unnamed elements unique in the scene."""
    from mjkin.scene.files import load_model  # slow to import, for its XML and URL libraries

    file = load_model(path, package_dirs=source.package_dirs, xacro_args=source.xacro_args)
    spec = file.spec
    options = options_of(spec, file.label)
    name_the_unnamed(spec, tag)
    notes = list(file.repairs)
    _silence_disabled_groups(spec, notes)
    _anchor_world_welds(spec, tag)
    model = compile_spec(spec, file.label)
    keyframes = {
        name or f"key{GENERATED}{key}": _posture_of_key(model, key)
        for key, name in enumerate(names_of(model, "keyframe"))
    }
    for key in list(spec.keys):
        spec.delete(key)
    spec.nkey = 0
    return Part(spec, model, file.label, keyframes, options, notes)


def _silence_disabled_groups(spec: mujoco.MjSpec, notes: list[str]) -> None:
    """The scene gives out the groups anew."""
    for actuator in spec.actuators:
        if actuator.group >= 0 and spec.option.disableactuator >> actuator.group & 1:
            set_law(actuator, gain=0.0)
            note(notes, f"Actuator {actuator.name!r} is off, as its file disables its group.")


def _anchor_world_welds(spec: mujoco.MjSpec, tag: str) -> None:
    """A weld to the file's world has to follow the file to where it is placed."""
    for equality in spec.equalities:
        to_world = equality.objtype == mujoco.mjtObj.mjOBJ_BODY and equality.name2 in ("", "world")
        if equality.type == mujoco.mjtEq.mjEQ_WELD and to_world:
            equality.name2 = spec.worldbody.add_body(name=f"{tag}/{equality.name}{GENERATED}").name


def name_the_unnamed(spec: mujoco.MjSpec, tag: str) -> None:
    """Give names such as `tag/geoms#3`."""
    for kind in _NAMED:
        for index, element in enumerate(getattr(spec, kind)):
            if not element.name:
                element.name = f"{tag}/{kind}{GENERATED}{index}"


def _posture_of_key(model: mujoco.MjModel, key: int) -> Posture:
    posture = Posture()
    for joint, name in enumerate(names_of(model, "joint")):
        value = model.key_qpos[key, qpos_of(model, joint)].copy()
        if is_free(model, joint):
            value = _moved(model.qpos0[qpos_of(model, joint)], value, inverse=True)
        posture.qpos[name] = value
        posture.qvel[name] = model.key_qvel[key, qvel_of(model, joint)].copy()
    for actuator, name in enumerate(names_of(model, "actuator")):
        posture.ctrl[name] = model.key_ctrl[key, ctrl_of(model, actuator)].copy()
        posture.act[name] = model.key_act[key, _act_of(model, actuator)].copy()
    for body in map(model.body, np.flatnonzero(model.body_mocapid >= 0)):
        mocap = body.mocapid[0]
        value = np.r_[
            model.key_mpos[key].reshape(-1, 3)[mocap], model.key_mquat[key].reshape(-1, 4)[mocap]
        ]
        posture.mocap[body.name] = _moved(np.r_[body.pos, body.quat], value, inverse=True)
    return posture
