"""One model file, made ready to be attached."""

from dataclasses import dataclass, field

import mujoco
import numpy as np

from mjkin.scene.engine import compile_spec
from mjkin.scene.names import GENERATED, ctrl_of, is_free, names_of, qpos_of, qvel_of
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
    """Part of a state, by joint and actuator name.

    A free joint's pose is kept relative to its default one, so it follows the attachment.
    """

    qpos: dict[str, Array] = field(default_factory=dict)
    qvel: dict[str, Array] = field(default_factory=dict)
    ctrl: dict[str, Array] = field(default_factory=dict)

    def prefixed(self, prefix: str) -> "Posture":
        """The same under the names that an attachment gives."""
        tables = (self.qpos, self.qvel, self.ctrl)
        return Posture(*({prefix + name: row for name, row in table.items()} for table in tables))

    def __or__(self, other: "Posture") -> "Posture":
        return Posture(self.qpos | other.qpos, self.qvel | other.qvel, self.ctrl | other.ctrl)

    def apply(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        """Write it into `data`, leaving all else."""
        for name, value in self.qpos.items():
            joint = model.joint(name).id
            where = qpos_of(model, joint)
            data.qpos[where] = value
            if is_free(model, joint):
                default = model.qpos0[where]
                pose = pose_from_mujoco(default[:3], default[3:])
                pose *= pose_from_mujoco(value[:3], value[3:])
                data.qpos[where] = np.concatenate([pose.translation, mujoco_quat(pose)])
        for name, value in self.qvel.items():
            data.qvel[qvel_of(model, model.joint(name).id)] = value
        for name, value in self.ctrl.items():
            where = ctrl_of(model, model.actuator(name).id)
            if where.stop - where.start == len(value):  # else it was replaced by another kind
                data.ctrl[where] = value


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
    model = compile_spec(spec, file.label)
    keyframes = {
        name or f"key{GENERATED}{key}": _posture_of_key(model, key)
        for key, name in enumerate(names_of(model, "keyframe"))
    }
    for key in list(spec.keys):
        spec.delete(key)
    spec.nkey = 0
    return Part(spec, model, file.label, keyframes, options, list(file.repairs))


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
            default = model.qpos0[qpos_of(model, joint)]
            moved = pose_from_mujoco(default[:3], default[3:]).inverse()
            moved *= pose_from_mujoco(value[:3], value[3:])
            value = np.concatenate([moved.translation, mujoco_quat(moved)])
        posture.qpos[name] = value
        posture.qvel[name] = model.key_qvel[key, qvel_of(model, joint)].copy()
    for actuator, name in enumerate(names_of(model, "actuator")):
        posture.ctrl[name] = model.key_ctrl[key, ctrl_of(model, actuator)].copy()
    return posture
