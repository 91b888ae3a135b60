"""Measure a gripper by running it: how its width depends on its drive."""

import copy
import dataclasses
import itertools
from collections.abc import Sequence

import mujoco
import numpy as np

from mjkin.errors import SceneError
from mjkin.mjmodel.actuators import output_of, outputs_of
from mjkin.mjmodel.linkages import moved_joints
from mjkin.mjmodel.names import common_ancestor, qvel_of, subtree
from mjkin.scene.drives.actuators import fill_delay_line, law_of
from mjkin.scene.grippers.detection import solid_geoms
from mjkin.spatial import Array

_SAMPLES = 17
_LOCKING_ARMATURE = 1e12
_STEPS_PER_CHECK = 25
_MAX_SETTLING_TIME = 4.0  # s
_MIN_TIMESTEP = 5e-4  # s
_FACE_THICKNESS = 2e-4  # m
_MIN_STROKE = 1e-3  # m
_BOX_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))


@dataclasses.dataclass
class Stroke:
    """A gripper's parts by name, and tables over its travel from closed to open.

    Attributes:
        axis: The direction from the first pad to the second, in the palm's frame.
        faces: The middle of each pad's inner face, in that pad's frame.
        idle_force: What the drive exerts to hold the empty fingers there, against springs.
        qpos: The finger joints' positions, one row for each width.
    """

    actuator: str
    joints: list[str]
    pads: list[str]
    palm: str
    axis: Array
    faces: Array
    width: Array
    length: Array
    ctrl: Array
    idle_force: Array
    qpos: Array

    @property
    def opened(self) -> Array:
        """The finger joints' positions when it is fully open."""
        return self.qpos[-1]

    def prefixed(self, prefix: str) -> "Stroke":
        """A copy with `prefix` before every name."""
        return dataclasses.replace(
            self,
            actuator=prefix + self.actuator,
            joints=[prefix + name for name in self.joints],
            pads=[prefix + name for name in self.pads],
            palm=self.palm if self.palm == "world" else prefix + self.palm,
        )


def with_only_moving(model: mujoco.MjModel, joints: Sequence[int]) -> mujoco.MjModel:
    """A copy of the model without contacts, in which only `joints` can move."""
    model = copy.copy(model)
    held = np.ones(model.nv, bool)
    for joint in joints:
        held[qvel_of(model, joint)] = False
    model.dof_armature[held] = _LOCKING_ARMATURE
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_SENSOR)
    model.opt.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    model.opt.tolerance = 0.0  # it is relative to the mean inertia, which is now meaningless
    return model


def settle(model: mujoco.MjModel, data: mujoco.MjData, speed: float) -> None:
    """Step until no joint is faster than `speed`, shortening the model's timestep if need be.

    With a long timestep a drive can chatter between its force limits, and would never come to rest.
    """
    while True:
        for _ in range(round(_MAX_SETTLING_TIME / model.opt.timestep / _STEPS_PER_CHECK) + 1):
            mujoco.mj_step(model, data, _STEPS_PER_CHECK)
            if np.abs(data.qvel).max() < speed:
                return
        if model.opt.timestep < _MIN_TIMESTEP:
            return
        model.opt.timestep /= 2


class Gauge:
    """Reads from `data` the gap between the pads' inner faces, negative if they overlap."""

    def __init__(
        self, data: mujoco.MjData, pads: Sequence[int], palm: int, axis: Array, faces: Array
    ) -> None:
        self._origins = [data.xpos[pad] for pad in pads]
        self._pad_axes = [data.xmat[pad] for pad in pads]
        self._palm_axes = data.xmat[palm]
        self._faces, self._axis = faces.tolist(), axis.tolist()

    def __call__(self) -> float:
        axis = _rotated(self._palm_axes.tolist(), self._axis)
        return self._along(axis, 1) - self._along(axis, 0)

    def _along(self, axis: Sequence[float], pad: int) -> float:
        """Where a pad's face is, along an axis of the world."""
        x, y, z = self._origins[pad].tolist()
        dx, dy, dz = _rotated(self._pad_axes[pad].tolist(), self._faces[pad])
        return axis[0] * (x + dx) + axis[1] * (y + dy) + axis[2] * (z + dz)


def _rotated(matrix: Sequence[float], v: Sequence[float]) -> tuple[float, float, float]:
    """R v, for a matrix of nine numbers row by row, as MuJoCo keeps them.

    A log reads the gap at every step, and NumPy's calls would cost three times as much.
    """
    (a, b, c, d, e, f, g, h, i), (x, y, z) = matrix, v
    return a * x + b * y + c * z, d * x + e * y + f * z, g * x + h * y + i * z


def measure_stroke(
    model: mujoco.MjModel, actuator: int, joints: Sequence[int], pads: Sequence[int]
) -> Stroke:
    """Run the empty gripper over its range, without gravity."""
    name = model.actuator(actuator).name
    law = law_of(model, actuator)
    assert law is not None
    model = with_only_moving(model, joints)
    model.opt.gravity[:] = 0
    model.opt.disableactuator = 0
    others = set(range(model.nactuator)) - {actuator}
    for other in others:
        model.actuator_gear[outputs_of(model, other)] = 0
    data = mujoco.MjData(model)
    controls = np.linspace(*_ctrl_range(model, actuator), _SAMPLES)
    travel = abs(law.gain / law.kp * (controls[-1] - controls[0]))
    rows, states = [], []
    for ctrl in controls:
        data.ctrl[law.input] = ctrl
        fill_delay_line(model, data, actuator)
        settle(model, data, 1e-3 * travel)
        mujoco.mj_forward(model, data)
        out = output_of(model, actuator)
        rows.append((data.actuator_length[out], ctrl, data.actuator_force[out]))
        states.append(data.qpos.copy())

    def posed(qpos: Array) -> mujoco.MjData:
        data.qpos = qpos
        mujoco.mj_kinematics(model, data)
        return data

    palm = common_ancestor(model, pads[0], pads[1])
    ends = [_pad_offset(model, posed(qpos), pads, palm) for qpos in (states[0], states[-1])]
    if np.linalg.norm(ends[0]) > np.linalg.norm(ends[1]):
        rows, states, ends = rows[::-1], states[::-1], ends[::-1]
    opening = ends[1] - ends[0]
    if not np.linalg.norm(opening) > _MIN_STROKE:
        raise SceneError(
            f"The gripper's drive {name!r} does not move its pads "
            f"{[model.body(pad).name for pad in pads]} apart. Check the GripperSpec."
        )
    axis = opening / np.linalg.norm(opening)
    inward = posed(states[0]).xmat[palm].reshape(3, 3) @ axis
    faces = np.array(
        [_face_centre(model, data, pads[0], inward), _face_centre(model, data, pads[1], -inward)]
    )
    widths = np.array([Gauge(posed(qpos), pads, palm, axis, faces)() for qpos in states])
    moving = _moving_samples(widths)
    length, ctrl, idle_force = np.array(rows)[moving].T
    return Stroke(
        actuator=name,
        joints=[model.joint(joint).name for joint in joints],
        pads=[model.body(pad).name for pad in pads],
        palm=model.body(palm).name,
        axis=axis,
        faces=faces,
        width=widths[moving],
        length=length,
        ctrl=ctrl,
        idle_force=idle_force,
        qpos=np.array(states)[moving][:, model.jnt_qposadr[joints]],
    )


def _ctrl_range(model: mujoco.MjModel, actuator: int) -> tuple[float, float]:
    law = law_of(model, actuator)
    assert law is not None
    if model.actuator_ctrllimited[law.input]:
        return tuple(model.actuator_ctrlrange[law.input])
    joints = moved_joints(model, actuator)
    if not joints or not model.jnt_limited[joints].all():
        raise SceneError(
            f"The travel of the gripper's drive {model.actuator(actuator).name!r} is unknown. "
            "Give its joint a range, or the actuator a ctrlrange."
        )
    data = mujoco.MjData(model)
    lengths = []
    for end in model.jnt_range[joints].T:
        data.qpos[model.jnt_qposadr[joints]] = end
        mujoco.mj_fwdPosition(model, data)
        lengths.append(data.actuator_length[output_of(model, actuator)])
    return law.ctrl_to_hold(lengths[0]), law.ctrl_to_hold(lengths[1])


def _moving_samples(widths: Array) -> slice:
    """The samples between the limits, without those that only press the fingers against one."""
    steps = np.diff(widths)
    moving = np.flatnonzero(steps > 0.05 * steps.max())
    return slice(moving[0], moving[-1] + 2)


def _pad_geoms(model: mujoco.MjModel, pad: int) -> list[int]:
    fixed = [b for b in subtree(model, pad) if model.body_weldid[b] == model.body_weldid[pad]]
    geoms = solid_geoms(model, fixed)
    if not geoms:
        raise SceneError(
            f"The gripper's pad {model.body(pad).name!r} has no geom that collides. "
            "Name the bodies that touch the object in GripperSpec.pads."
        )
    return geoms


def _pad_offset(
    model: mujoco.MjModel, data: mujoco.MjData, pads: Sequence[int], palm: int
) -> Array:
    first, second = (data.geom_xpos[_pad_geoms(model, pad)].mean(axis=0) for pad in pads)
    return data.xmat[palm].reshape(3, 3).T @ (second - first)


def _face_centre(model: mujoco.MjModel, data: mujoco.MjData, pad: int, inward: Array) -> Array:
    """The centre of the pad's surface that is farthest along `inward`, in the pad's frame."""
    points = np.vstack(
        [_extreme_points(model, data, geom, inward) for geom in _pad_geoms(model, pad)]
    )
    reach = points @ inward
    middle = points[reach > reach.max() - _FACE_THICKNESS].mean(axis=0)
    return data.xmat[pad].reshape(3, 3).T @ (middle - data.xpos[pad])


def _extreme_points(model: mujoco.MjModel, data: mujoco.MjData, geom: int, inward: Array) -> Array:
    """Points on a geom, in the world, that include those farthest along `inward`."""
    rotation, size = data.geom_xmat[geom].reshape(3, 3), model.geom_size[geom]
    along = rotation.T @ inward
    ends = np.outer((-1, 1), (0, 0, size[1]))
    match mujoco.mjtGeom(model.geom_type[geom]):
        case mujoco.mjtGeom.mjGEOM_MESH | mujoco.mjtGeom.mjGEOM_SDF:
            mesh = model.geom_dataid[geom]
            start = model.mesh_vertadr[mesh]
            points = model.mesh_vert[start : start + model.mesh_vertnum[mesh]]
        case mujoco.mjtGeom.mjGEOM_SPHERE:
            points = size[0] * along[None]
        case mujoco.mjtGeom.mjGEOM_CAPSULE:
            points = ends + size[0] * along
        case mujoco.mjtGeom.mjGEOM_CYLINDER:
            points = ends + size[0] * along * (1, 1, 0) / max(np.hypot(*along[:2]), 1e-3)
        case mujoco.mjtGeom.mjGEOM_ELLIPSOID:
            points = (size**2 * along / np.linalg.norm(size * along))[None]
        case _:
            points = _BOX_CORNERS * size
    return data.geom_xpos[geom] + points @ rotation.T
