"""URDF joints: types, limits, friction and mimics."""

import math
from collections import defaultdict
from collections.abc import Sequence

import mujoco
import numpy as np

from mjkin.errors import listed, unknown_name
from mjkin.scene.files.documents import Element
from mjkin.scene.files.engine import Listing
from mjkin.scene.files.urdf.links import Link
from mjkin.spatial import Array

_HINGE, _SLIDE = mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE
_ONE_AXIS = {"revolute": _HINGE, "continuous": _HINGE, "prismatic": _SLIDE}
_NO_AXIS = {"floating": mujoco.mjtJoint.mjJNT_FREE, "spherical": mujoco.mjtJoint.mjJNT_BALL}
_UNLIMITED = 1e9  # files write 1e16, the largest float or inf
_LOCKED_PLAY = 1e-6

_NO_RANGE = "The joints {} have no range, or 0 to 0, so they move without limit."
_SWAPPED = "The joints {} have their lower limit above the upper, so the two were swapped."
_NO_EFFORT = "The joints {} have no effort limit, or 0, so their force is unlimited."
_NO_VELOCITY = "The joints {} have no velocity limit, or 0, so their speed is unlimited."
_TWO_RATES = "The joints {} get the lower of their acceleration and deceleration limits for both."
_WIDENED = "The limits of {} forbade the motion that they mimic, and now follow their leader's."
_NO_LEADER = "The joints {} mimic one that does not exist, so they move on their own."
_FIXED_LEADER = "The joints {} mimic a fixed joint, so they are held at their offset."

Findings = defaultdict[str, list[str]]


def add_joints(
    spec: mujoco.MjSpec, links: Sequence[Link], listing: Listing, repairs: list[str]
) -> None:
    """Give each link's body its joints, and tie the mimics to their leaders."""
    findings: Findings = defaultdict(list)
    elements = {link.joint.required("name"): link.joint for link in links if link.joint is not None}
    joints = {}
    for link in links:
        if link.joint is None or not link.moves:
            continue
        name, kind = link.joint.required("name"), link.joint_type
        if kind in _ONE_AXIS:
            joints[name] = _add_one_axis(spec, link.body, link.joint, kind, findings)
        elif kind in _NO_AXIS:
            link.body.add_joint(name=name, type=_NO_AXIS[kind])
        elif kind == "planar":
            _add_planar(link.body, name, _axis(link.joint))
        else:
            kinds = ["fixed", *_ONE_AXIS, *_NO_AXIS, "planar"]
            raise link.joint.error(unknown_name("joint type", kind, kinds))
        for joint in link.body.joints:
            joint.info = listing.mark(link.joint)
    for name in joints:
        if elements[name].children("mimic"):
            _add_mimic(spec, name, joints, elements, findings)
    repairs += [sentence.format(listed(names)) for sentence, names in findings.items()]


def _add_one_axis(
    spec: mujoco.MjSpec, body: mujoco.MjsBody, element: Element, kind: str, findings: Findings
) -> mujoco.MjsJoint:
    name, limit, dynamics = (
        element.required("name"),
        element.child("limit"),
        element.child("dynamics"),
    )
    damping, friction = dynamics.number("damping", 0), dynamics.number("friction", 0)
    if min(damping, friction) < 0:
        raise dynamics.error(f"The damping and friction of {name!r} must not be negative.")
    joint = body.add_joint(
        name=name, type=_ONE_AXIS[kind], axis=_axis(element), damping=damping, frictionloss=friction
    )
    driven = not element.children("mimic")
    if kind != "continuous":
        lower, upper = _limit(limit, "lower"), _limit(limit, "upper")
        if lower > upper:
            lower, upper = upper, lower
            findings[_SWAPPED].append(name)
        if lower == upper == 0:
            if driven:
                findings[_NO_RANGE].append(name)
        elif lower > -_UNLIMITED or upper < _UNLIMITED:
            joint.range = (lower, max(upper, lower + _LOCKED_PLAY))
    effort, velocity = _limit(limit, "effort"), _limit(limit, "velocity")
    if 0 < effort < _UNLIMITED:
        joint.actfrcrange = (-effort, effort)
    elif driven and effort <= 0:
        findings[_NO_EFFORT].append(name)
    if 0 < velocity < _UNLIMITED:
        spec.add_numeric(name=f"{name}:velocity_limit", size=1, data=[velocity])
    elif driven and velocity <= 0:
        findings[_NO_VELOCITY].append(name)
    # URDF 1.2. A chain has one limit for speeding up and slowing down, so the lower one counts.
    rates = {_limit(limit, "acceleration"), _limit(limit, "deceleration")}
    rates = {rate for rate in rates if 0 < rate < _UNLIMITED}
    if rates:
        spec.add_numeric(name=f"{name}:acceleration_limit", size=1, data=[min(rates)])
    if len(rates) > 1:
        findings[_TWO_RATES].append(name)
    if 0 < (jerk := _limit(limit, "jerk")) < _UNLIMITED:
        spec.add_numeric(name=f"{name}:jerk_limit", size=1, data=[jerk])
    return joint


def _limit(limit: Element, attribute: str) -> float:
    if limit.get(attribute, "").strip().lower().lstrip("+-") in ("inf", "infinity"):
        return math.copysign(_UNLIMITED, limit.any_numbers(attribute)[0])
    return min(max(limit.number(attribute, 0), -_UNLIMITED), _UNLIMITED)


def _axis(joint: Element) -> Array:
    axis = joint.child("axis").numbers("xyz", 3, (1, 0, 0))
    length = math.hypot(*axis)
    if not length:
        raise joint.child("axis").error(
            f"The axis of {joint.get('name')!r} is zero. Give a direction, or make it fixed."
        )
    return axis / length


def _add_planar(body: mujoco.MjsBody, name: str, normal: Array) -> None:
    first = np.eye(3)[(np.abs(normal).argmax() + 1) % 3]
    first = first - normal * normal.dot(first)
    body.add_joint(name=f"{name}_x", type=_SLIDE, axis=first)
    body.add_joint(name=f"{name}_y", type=_SLIDE, axis=np.cross(normal, first))
    body.add_joint(name=f"{name}_turn", type=_HINGE, axis=normal)


def _add_mimic(
    spec: mujoco.MjSpec,
    name: str,
    joints: dict[str, mujoco.MjsJoint],
    elements: dict[str, Element],
    findings: Findings,
) -> None:
    """Tie a joint straight to the one that drives it, through any mimics in between."""
    followed, multiplier, offset = [name], 1.0, 0.0
    while followed[-1] in joints and elements[followed[-1]].children("mimic"):
        mimic = elements[followed[-1]].child("mimic")
        leader = mimic.required("joint")
        if leader not in elements:
            findings[_NO_LEADER].append(name)
            return
        if leader in followed:
            raise mimic.error(f"The joints {listed(followed)} mimic in a circle. One must lead.")
        offset += multiplier * mimic.number("offset", 0)
        multiplier *= mimic.number("multiplier", 1)
        followed.append(leader)
    equality = spec.add_equality(
        name=f"{name}:mimic", type=mujoco.mjtEq.mjEQ_JOINT, objtype=mujoco.mjtObj.mjOBJ_JOINT
    )
    equality.name1 = name
    equality.data[:5] = (offset, 0, 0, 0, 0)
    if leader not in joints:
        findings[_FIXED_LEADER].append(name)
        return
    equality.name2, equality.data[1] = leader, multiplier
    # ROS never applies a mimic's own limits, so vendors do not notice when they are wrong.
    own, led = joints[name].range, np.sort(offset + multiplier * joints[leader].range)
    too_narrow = own[0] > led[0] + _LOCKED_PLAY or own[1] < led[1] - _LOCKED_PLAY
    if own.any() and joints[leader].range.any() and too_narrow:
        joints[name].range = (led[0], max(led[1], led[0] + _LOCKED_PLAY))
        findings[_WIDENED].append(name)
