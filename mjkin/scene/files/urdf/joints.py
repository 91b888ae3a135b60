"""URDF joints: types, limits, friction and mimics."""

import math
from collections.abc import Sequence

import mujoco
import numpy as np

from mjkin.errors import unknown_name
from mjkin.scene.files.meshes.library import unused_name
from mjkin.scene.files.notes import Notes
from mjkin.scene.files.urdf.links import Link
from mjkin.scene.files.xml.documents import Element
from mjkin.scene.files.xml.source_map import SourceMap
from mjkin.spatial import Array

_HINGE, _SLIDE = mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE
_BALL, _FREE = mujoco.mjtJoint.mjJNT_BALL, mujoco.mjtJoint.mjJNT_FREE
_ONE_AXIS = {"revolute": _HINGE, "continuous": _HINGE, "prismatic": _SLIDE}
_TYPES = ("fixed", *_ONE_AXIS, "floating", "spherical", "planar")
_UNLIMITED = 1e9  # files write 1e16, the largest float or inf
_MIN_RANGE = 1e-6  # MuJoCo refuses a range whose ends are equal

_NO_RANGE = "The joints {} have no range, or 0 to 0, so they move without limit."
_SWAPPED = "The joints {} have their lower limit above the upper, so the two were swapped."
_NO_EFFORT = "The joints {} have no effort limit, or 0, so their force is unlimited."
_NO_VELOCITY = "The joints {} have no velocity limit, or 0, so their speed is unlimited."
_TWO_RATES = "The joints {} get the lower of their acceleration and deceleration limits for both."
_ZERO_AXIS = "The joints {} have an axis of zero length, so they were made fixed."
_NEGATIVE = "The joints {} have a negative damping or friction, which was taken as 0."
_UNUSED_LIMIT = "The joints {} have several axes, and limits that cannot apply to those."
_UNUSED_MIMIC = "The joints {} do not have exactly one axis, so their <mimic> is ignored."
_WIDENED = "The limits of {} forbade the motion that they mimic, and now follow their leader's."
_NO_LEADER = "The joints {} mimic one that does not exist, so they move on their own."
_CIRCLE = "The joints {} mimic themselves, directly or in a circle, so they move on their own."
_FIXED_LEADER = "The joints {} mimic a fixed joint, so they are held at their offset."


def add_joints(
    spec: mujoco.MjSpec, links: Sequence[Link], source_map: SourceMap, notes: Notes
) -> None:
    """Give each link's body its joints, and tie the mimics to their leaders."""
    elements = {link.joint.required("name"): link.joint for link in links if link.joint is not None}
    scalar_joints = {}
    for link in links:
        if link.joint is None:
            continue
        name = link.joint.required("name")
        if link.joint_type not in _TYPES:
            raise link.joint.error(unknown_name("joint type", link.joint_type, _TYPES))
        if link.joint_type in (*_ONE_AXIS, "planar") and not _axis(link.joint).any():
            link.joint_type = "fixed"
            notes.repair(_ZERO_AXIS, name)
        for suffix, kind, axis in _degrees_of_freedom(link, link.joint):
            own_name = unused_name(elements.get, name + suffix) if suffix else name
            joint = link.body.add_joint(name=own_name, type=kind, axis=axis)
            joint.info = source_map.mark(link.joint)
            _set_dynamics(joint, link.joint, notes)
            if kind in (_HINGE, _SLIDE):
                _set_rate_limits(spec, joint, link.joint.child("limit"), notes)
        if link.joint_type in _ONE_AXIS:
            scalar_joints[name] = link.body.joints[0]
            _set_range(scalar_joints[name], link, link.joint, notes)
        elif link.moves:
            _note_unused_on_several_axes(link, link.joint, notes)
    for name in scalar_joints:
        if elements[name].children("mimic"):
            _add_mimic(spec, name, scalar_joints, elements, notes)


def _degrees_of_freedom(link: Link, element: Element) -> list[tuple[str, mujoco.mjtJoint, Array]]:
    """The name's suffix, the type and the axis of each MuJoCo joint that a URDF joint becomes."""
    x, y, z = np.eye(3)
    if link.joint_type in _ONE_AXIS:
        return [("", _ONE_AXIS[link.joint_type], _axis(element))]
    if link.joint_type == "planar":
        normal = _axis(element)
        first = np.eye(3)[(np.abs(normal).argmax() + 1) % 3]
        first = first - normal * normal.dot(first)
        second = np.cross(normal, first)
        return [("_x", _SLIDE, first), ("_y", _SLIDE, second), ("_turn", _HINGE, normal)]
    if link.joint_type == "floating" and not link.is_free:
        return [("_x", _SLIDE, x), ("_y", _SLIDE, y), ("_z", _SLIDE, z), ("_turn", _BALL, z)]
    return [("", _FREE if link.is_free else _BALL, z)] if link.moves else []


def _axis(joint: Element) -> Array:
    """A unit vector, or zero."""
    axis = joint.child("axis").numbers("xyz", 3, (1, 0, 0))
    return axis / (math.hypot(*axis) or 1)


def _set_dynamics(joint: mujoco.MjsJoint, element: Element, notes: Notes) -> None:
    dynamics = element.child("dynamics")
    damping, friction = dynamics.number("damping", 0), dynamics.number("friction", 0)
    if min(damping, friction) < 0:
        notes.repair(_NEGATIVE, element.required("name"))
    joint.damping[0], joint.frictionloss = max(damping, 0), max(friction, 0)


def _set_rate_limits(
    spec: mujoco.MjSpec, joint: mujoco.MjsJoint, limit: Element, notes: Notes
) -> None:
    """Effort, speed, and URDF 1.2's acceleration and jerk. MuJoCo has a field for effort only."""
    names = ("effort", "velocity", "acceleration", "deceleration", "jerk")
    limits = {name: value for name in names if 0 < (value := _limit(limit, name)) < _UNLIMITED}
    if effort := limits.pop("effort", None):
        joint.actfrcrange = (-effort, effort)
    if deceleration := limits.pop("deceleration", None):
        acceleration = limits.get("acceleration", deceleration)
        limits["acceleration"] = min(acceleration, deceleration)
        if acceleration != deceleration:
            notes.repair(_TWO_RATES, joint.name)
    for name, value in limits.items():
        spec.add_numeric(name=f"{joint.name}:{name}_limit", size=1, data=[value])


def _set_range(joint: mujoco.MjsJoint, link: Link, element: Element, notes: Notes) -> None:
    """Set a hinge's or a slide's range, and note the limits that a driven joint lacks."""
    limit = element.child("limit")
    missing = []
    if link.joint_type != "continuous":
        lower, upper = _limit(limit, "lower"), _limit(limit, "upper")
        if lower > upper:
            lower, upper = upper, lower
            notes.repair(_SWAPPED, joint.name)
        if lower == upper == 0:
            missing.append(_NO_RANGE)
        elif lower > -_UNLIMITED or upper < _UNLIMITED:
            joint.range = (lower, max(upper, lower + _MIN_RANGE))
    missing += [_NO_EFFORT] * (_limit(limit, "effort") <= 0)
    missing += [_NO_VELOCITY] * (_limit(limit, "velocity") <= 0)
    for sentence in () if element.children("mimic") else missing:
        notes.repair(sentence, joint.name)


def _note_unused_on_several_axes(link: Link, element: Element, notes: Notes) -> None:
    unused = ("lower", "upper", *(() if link.joint_type == "planar" else ("effort", "velocity")))
    if any(_limit(element.child("limit"), name) for name in unused):
        notes.repair(_UNUSED_LIMIT, element.required("name"))
    if element.children("mimic"):
        notes.repair(_UNUSED_MIMIC, element.required("name"))


def _limit(limit: Element, attribute: str) -> float:
    if limit.get(attribute, "").strip().lower().lstrip("+-") in ("inf", "infinity"):
        return math.copysign(_UNLIMITED, limit.any_numbers(attribute)[0])
    return min(max(limit.number(attribute, 0), -_UNLIMITED), _UNLIMITED)


def _add_mimic(
    spec: mujoco.MjSpec,
    name: str,
    joints: dict[str, mujoco.MjsJoint],
    elements: dict[str, Element],
    notes: Notes,
) -> None:
    """Tie a joint directly to the one that drives it, through any mimics in between."""
    followed, multiplier, offset = [name], 1.0, 0.0
    while followed[-1] in joints and elements[followed[-1]].children("mimic"):
        mimic = elements[followed[-1]].child("mimic")
        leader = mimic.required("joint")
        if leader not in elements or leader in followed:
            if len(followed) > 1 and leader != name:
                break  # the fault is its leader's, which then moves on its own
            notes.repair(_CIRCLE if leader in followed else _NO_LEADER, name)
            return
        offset += multiplier * mimic.number("offset", 0)
        multiplier *= mimic.number("multiplier", 1)
        followed.append(leader)
    leader = followed[-1]
    equality = spec.add_equality(
        name=f"{name}:mimic", type=mujoco.mjtEq.mjEQ_JOINT, objtype=mujoco.mjtObj.mjOBJ_JOINT
    )
    equality.name1 = name
    equality.data[:5] = (offset, 0, 0, 0, 0)
    if leader not in joints:
        notes.repair(_FIXED_LEADER, name)
        return
    equality.name2, equality.data[1] = leader, multiplier
    # ROS never applies a mimic's own limits, so vendors do not notice when they are wrong.
    own, needed = joints[name].range, np.sort(offset + multiplier * joints[leader].range)
    too_narrow = own[0] > needed[0] + _MIN_RANGE or own[1] < needed[1] - _MIN_RANGE
    if own.any() and joints[leader].range.any() and too_narrow:
        joints[name].range = (needed[0], max(needed[1], needed[0] + _MIN_RANGE))
        notes.repair(_WIDENED, name)
