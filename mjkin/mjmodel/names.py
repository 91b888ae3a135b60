"""Names to ids in a compiled model, and its body tree."""

from typing import Literal, TypeAlias

import mujoco
import pinocchio as pin

from mjkin.errors import SceneError, unknown_name
from mjkin.spatial import pose_from_mujoco

Kind: TypeAlias = Literal["body", "joint", "site", "actuator", "sensor", "keyframe"]

_OBJECT_AND_COUNT = {
    "body": (mujoco.mjtObj.mjOBJ_BODY, "nbody"),
    "joint": (mujoco.mjtObj.mjOBJ_JOINT, "njnt"),
    "site": (mujoco.mjtObj.mjOBJ_SITE, "nsite"),
    "actuator": (mujoco.mjtObj.mjOBJ_ACTUATOR, "nactuator"),
    "sensor": (mujoco.mjtObj.mjOBJ_SENSOR, "nsensor"),
    "keyframe": (mujoco.mjtObj.mjOBJ_KEY, "nkey"),
}
GENERATED = "#"  # marks a name that mjkin made up
DEFLECTION = ":deflection"  # after an elastic joint's name, the joint between its motor and link


def names_of(model: mujoco.MjModel, kind: Kind) -> list[str]:
    """Every name of one kind, by id."""
    element, count = _OBJECT_AND_COUNT[kind]
    return [mujoco.mj_id2name(model, element, i) or "" for i in range(getattr(model, count))]


def exists(model: mujoco.MjModel, kind: Kind, name: str) -> bool:
    """Whether the model has such an element."""
    return isinstance(name, str) and mujoco.mj_name2id(model, _OBJECT_AND_COUNT[kind][0], name) >= 0


def id_of(model: mujoco.MjModel, kind: Kind, name: str) -> int:
    """The id of a named element, or an error that offers close names."""
    found = -1
    if isinstance(name, str):
        found = mujoco.mj_name2id(model, _OBJECT_AND_COUNT[kind][0], name)
    if found < 0:
        raise unknown_name(kind, name, names_of(model, kind))
    return found


def site_or_body(model: mujoco.MjModel, name: str) -> tuple[int, pin.SE3]:
    """The body that carries a site (else the body of that name), and the pose in that body."""
    if exists(model, "site", name):
        site = model.site(name)
        return int(site.bodyid[0]), pose_from_mujoco(site.pos, site.quat)
    if exists(model, "body", name):
        return model.body(name).id, pin.SE3.Identity()
    raise unknown_name("site or body", name, names_of(model, "site") + names_of(model, "body"))


def lineage(model: mujoco.MjModel, body: int) -> list[int]:
    """A body, its parent and so on, ending with the world."""
    bodies = [int(body)]
    while bodies[-1]:
        bodies.append(int(model.body_parentid[bodies[-1]]))
    return bodies


def common_ancestor(model: mujoco.MjModel, first: int, second: int) -> int:
    """The lowest body that has both in its subtree."""
    above_second = lineage(model, second)
    return next(body for body in lineage(model, first) if body in above_second)


def subtree(model: mujoco.MjModel, body: int) -> range:
    """A body and all below it. MuJoCo numbers bodies depth first."""
    end = body + 1
    while end < model.nbody and model.body_parentid[end] >= body:
        end += 1
    return range(body, end)


def joints_of(model: mujoco.MjModel, body: int) -> list[int]:
    """The joints between a body and its parent, as the rigid robot has them."""
    joints = range(model.body_jntadr[body], model.body_jntadr[body] + model.body_jntnum[body])
    return [joint for joint in joints if joint == joints.start or not is_deflection(model, joint)]


def joints_between(model: mujoco.MjModel, first: int, second: int) -> list[int]:
    """The joints that move two bodies relative to each other."""
    apart = set(lineage(model, first)) ^ set(lineage(model, second))
    return [joint for body in sorted(apart) for joint in joints_of(model, body)]


def is_deflection(model: mujoco.MjModel, joint: int) -> bool:
    """Whether a joint is only the elasticity or backlash of another."""
    return (mujoco.mj_id2name(model, mujoco.mjtObj.mjOBJ_JOINT, joint) or "").endswith(DEFLECTION)


def is_hinge(model: mujoco.MjModel, joint: int) -> bool:
    """Whether a joint is a hinge."""
    return int(model.jnt_type[joint]) == int(mujoco.mjtJoint.mjJNT_HINGE)


def is_scalar(model: mujoco.MjModel, joint: int) -> bool:
    """Whether a joint is a hinge or a slide."""
    return int(model.jnt_type[joint]) in (
        int(mujoco.mjtJoint.mjJNT_HINGE),
        int(mujoco.mjtJoint.mjJNT_SLIDE),
    )


def is_free(model: mujoco.MjModel, joint: int) -> bool:
    """Whether a joint is a free joint."""
    return int(model.jnt_type[joint]) == int(mujoco.mjtJoint.mjJNT_FREE)


def free_joint_of(model: mujoco.MjModel, body: int) -> int:
    """The free joint of a body, or an error if it has none."""
    joints = joints_of(model, body)
    if not joints or not is_free(model, joints[0]):
        raise SceneError(
            f"Body {model.body(body).name!r} has no free joint, so it cannot be placed at will. "
            "Give its SceneObject fixed=False."
        )
    return joints[0]


def qpos_of(model: mujoco.MjModel, joint: int) -> slice:
    """The rows of a joint of any type in `qpos`."""
    end = model.jnt_qposadr[joint + 1] if joint + 1 < model.njnt else model.nq
    return slice(int(model.jnt_qposadr[joint]), int(end))


def qvel_of(model: mujoco.MjModel, joint: int) -> slice:
    """The rows of a joint of any type in `qvel`."""
    end = model.jnt_dofadr[joint + 1] if joint + 1 < model.njnt else model.nv
    return slice(int(model.jnt_dofadr[joint]), int(end))
