"""Attach one spec to a body, site or frame of another."""

import warnings
from typing import Any

import mujoco
import numpy as np
import pinocchio as pin

from mjkin.errors import SceneError, listed, unknown_name
from mjkin.mjmodel.names import GENERATED
from mjkin.scene.engine import as_scene_error
from mjkin.scene.specs import AttachKind, AttachTarget, Placed
from mjkin.spatial import mujoco_quat, pose, unit_quat, vector

_TARGETS: dict[AttachKind, str] = {
    AttachKind.BODY: "bodies",
    AttachKind.SITE: "sites",
    AttachKind.FRAME: "frames",
}
_BODY_TIES = (mujoco.mjtEq.mjEQ_CONNECT, mujoco.mjtEq.mjEQ_WELD)
_USER_SIZES = [name for name in dir(mujoco.MjSpec) if name.startswith("nuser_")]
# Each kind of element whose names must be unique: MjSpec's list of them, and its lookup by name.
_UNIQUE = {"bodies": "body", "equalities": "equality", "meshes": "mesh", "flexes": "flex"} | {
    f"{kind}s": kind
    for kind in (
        "joint", "site", "geom", "frame", "camera", "light", "actuator", "sensor", "tendon",
        "material", "texture", "hfield", "numeric", "pair",
    )
}  # fmt: skip


def offset_of(placed: Placed, what: str) -> pin.SE3:
    """The checked `pos` and `quat` of a spec."""
    pos = vector(placed.pos, 3, f"pos of {what}", SceneError)
    return pose(pos, unit_quat(placed.quat, f"quat of {what}"))


def frame_at(
    spec: mujoco.MjSpec, target: AttachTarget | str | None, offset: pin.SE3, what: str
) -> mujoco.MjsFrame:
    """A new frame at `offset` from the target."""
    try:
        kind, name = _resolve_target(spec, target)
    except SceneError as error:
        raise SceneError(
            f"Cannot attach {what}. {error} A target must be built before what is attached to it."
        ) from None
    if kind is AttachKind.SITE:
        parent = _frame_at_site(spec.site(name))
    else:
        parent = spec.frame(name) if kind is AttachKind.FRAME else spec.body(name)
    return parent.add_frame(pos=offset.translation, quat=mujoco_quat(offset))


def _resolve_target(
    spec: mujoco.MjSpec, target: AttachTarget | str | None
) -> tuple[AttachKind, str]:
    kinds: list[AttachKind]
    if isinstance(target, AttachTarget) and isinstance(target.kind, AttachKind):
        if target.kind is AttachKind.WORLD:
            return AttachKind.BODY, "world"
        kinds, name = [target.kind], target.name
    elif isinstance(target, str):
        kinds, name = list(_TARGETS), target
    elif target is None:
        return AttachKind.BODY, "world"
    else:
        raise SceneError(f"attach_to must be a name or an AttachTarget, but is {target!r}.")
    found = [kind for kind in kinds if name and getattr(spec, kind.value)(name) is not None]
    if len(found) > 1:
        raise SceneError(
            f"The name {name!r} is ambiguous: it is a {' and a '.join(k.value for k in found)}. "
            f"Say which, as in AttachTarget(AttachKind.{found[-1].name}, {name!r})."
        )
    if not found:
        known = [each.name for kind in kinds for each in getattr(spec, _TARGETS[kind])]
        raise unknown_name(
            " or ".join(kind.value for kind in kinds),
            name,
            [each for each in known if GENERATED not in each],
        )
    return found[0], name


def _frame_at_site(site: mujoco.MjsSite) -> mujoco.MjsFrame:
    """A new frame at a site.

    MuJoCo's own attach to a site ignores `fromto`, and reads `euler` in the wrong file's units.
    """
    pos, quat = site.pos, site.quat
    if not np.isnan(site.fromto[0]):
        start, end = site.fromto[:3], site.fromto[3:]
        pos, quat = (start + end) / 2, np.empty(4)
        mujoco.mju_quatZ2Vec(quat, start - end)
    elif site.alt.type != mujoco.mjtOrientation.mjORIENTATION_QUAT:
        compiler = site.compiler
        quat = mujoco.MjSpec.resolve_orientation(compiler.degree, compiler.eulerseq, site.alt)
    holder = site.parent if site.frame is None else site.frame
    return holder.add_frame(pos=pos, quat=quat)


def attach(
    spec: mujoco.MjSpec,
    child: mujoco.MjSpec,
    frame: mujoco.MjsFrame,
    prefix: str,
    what: str,
    *,
    keep_world: bool = False,
) -> None:
    """Attach a copy of `child`, with `prefix` before its names, at a frame of `spec`.

    What the child ties to its world is tied to `frame`, or with `keep_world` to `spec`'s world.
    """
    if frame.parent.name != "world" and _has_free_joint(child):
        raise SceneError(
            f"Cannot attach {what} to {frame.parent.name!r}: it has a free joint, and only the "
            "world can be the parent of one. Leave attach_to out and give its pos in the world, "
            "or make it fixed."
        )
    child = child.copy()  # attaching renames in place
    child.option = spec.option
    for size in ("memory", "nuserdata"):
        for each in (spec, child):
            setattr(each, size, max(getattr(spec, size), getattr(child, size)))
    for size in _USER_SIZES:
        setattr(child, size, -1)  # the scene takes the longest of all its files' `user` arrays
    if not keep_world:
        _replace_world(child)
    _keep_world_exclusions(spec, child, frame.parent, prefix)
    with as_scene_error(what):
        _refuse_clashes(spec, child, prefix, what)
        # MuJoCo would put the prefix before every file name of a child that has assets in memory.
        spec.assets.update(child.assets)
        child.assets.clear()
        warnings.filterwarnings("ignore", "Attaching a child without asset dict")
        spec.attach(child, frame=frame, prefix=prefix)


def _replace_world(child: mujoco.MjSpec) -> None:
    """Refer to a fixed body in place of the world. Attaching moves a body, but not the world."""

    def stand_in(element: Any) -> str:
        name = f"{element.name}:world{GENERATED}"
        return (child.body(name) or child.worldbody.add_body(name=name)).name

    for equality in child.equalities:
        if equality.type in _BODY_TIES and equality.objtype == mujoco.mjtObj.mjOBJ_BODY:
            for end in ("name1", "name2"):
                if getattr(equality, end) in ("", "world"):
                    setattr(equality, end, stand_in(equality))
    for flex in child.flexes:
        for points in ("vertbody", "nodebody"):
            if "world" in (bodies := list(getattr(flex, points))):
                setattr(flex, points, [stand_in(flex) if b == "world" else b for b in bodies])
    for element in (*child.cameras, *child.lights):
        if element.targetbody == "world":
            element.targetbody = stand_in(element)


def _keep_world_exclusions(
    spec: mujoco.MjSpec, child: mujoco.MjSpec, parent: mujoco.MjsBody, prefix: str
) -> None:
    """The geoms of the child's world become those of `parent`, so its exclusions must too."""
    if parent.name == "world" or not child.worldbody.geoms:
        return
    for exclude in child.excludes:
        others = {exclude.bodyname1, exclude.bodyname2} - {"world"}
        if len(others) == 1:
            spec.add_exclude(bodyname1=parent.name, bodyname2=prefix + others.pop())


def _has_free_joint(spec: mujoco.MjSpec) -> bool:
    return any(joint.type == mujoco.mjtJoint.mjJNT_FREE for joint in spec.joints)


def _refuse_clashes(spec: mujoco.MjSpec, child: mujoco.MjSpec, prefix: str, what: str) -> None:
    for kind, lookup in _UNIQUE.items():
        new = [prefix + each.name for each in getattr(child, kind) if each.name]
        if kind == "bodies":
            new = new[1:]  # the world
        clashes = [name for name in new if getattr(spec, lookup)(name) is not None]
        if clashes:
            raise SceneError(
                f"Duplicate names: {what} brings the {kind} {listed(clashes)}, which are taken. "
                "Give it a prefix of its own."
            )
