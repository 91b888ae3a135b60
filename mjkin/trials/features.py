"""What a policy sees and does, named and laid out alike in a data set and in `GymEnv`."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mjkin.errors import RenderError, listed
from mjkin.spatial import Array
from mjkin.view.render.viewpoints import Viewpoint

STATE = "observation.state"
VELOCITY = "observation.velocity"
WRENCH = "observation.wrench"
ACTION = "action"
IMAGE_SIZE = (320, 240)

Cameras: TypeAlias = Viewpoint | Sequence[Viewpoint] | Mapping[str, Viewpoint]

_POSE_NAMES = [f"tcp.{axis}" for axis in ("x", "y", "z", "qx", "qy", "qz", "qw")]
_WRENCH_AXES = ("fx", "fy", "fz", "tx", "ty", "tz")
# An episode's first quaternion lies on this one's side. The rule "w is positive" would flip for a
# tool that points down, where w is zero; this one flips near no orientation along the axes.
_FIRST_SIDE = np.array([5.0, 2.0, 1.0, 10.0])


class Readings(NamedTuple):
    """One robot's readings, or their names, along the last axis.

    Attributes:
        wrenches: One for each sensor.
        gripper_width: One array with one number, or none.
    """

    joint_positions: Any
    joint_velocities: Any
    tcp_pose: Any
    wrenches: Sequence[Any]
    gripper_width: Sequence[Any]


def observation(robots: Sequence[Readings]) -> dict[str, Any]:
    """The features that are numbers, robot after robot. With no sensor there is no wrench."""
    parts = {
        STATE: [part for r in robots for part in (r.joint_positions, r.tcp_pose, *r.gripper_width)],
        VELOCITY: [robot.joint_velocities for robot in robots],
        WRENCH: [wrench for robot in robots for wrench in robot.wrenches],
    }
    return {name: np.concatenate(each, axis=-1) for name, each in parts.items() if each}


def reading_names(
    prefix: str, joints: Sequence[str], sensors: Sequence[str], has_gripper: bool
) -> Readings:
    """The name of each number that a robot reads. Joint names have their prefix already."""
    return Readings(
        joints,
        joints,
        [prefix + name for name in _POSE_NAMES],
        [[f"{prefix}{sensor}.{axis}" for axis in _WRENCH_AXES] for sensor in sensors],
        [[f"{prefix}gripper"]] if has_gripper else [],
    )


def continuous(poses: Array, before: Array | None = None) -> Array:
    """Rows of position and quaternion, each quaternion with the sign nearer to the one before."""
    quats = poses[:, 3:]
    earlier = np.vstack([_FIRST_SIDE if before is None else before[3:], quats[:-1]])
    signs = np.cumprod(np.where((quats * earlier).sum(axis=1) < 0, -1.0, 1.0))
    return np.hstack([poses[:, :3], quats * signs[:, None]])


def image_features(cameras: Cameras) -> dict[str, Viewpoint]:
    """Each camera's feature name and viewpoint. One that has no name is numbered."""
    pairs: list[tuple[str, Any]]
    if isinstance(cameras, Mapping):
        pairs = list(cameras.items())
    else:
        views = cameras if isinstance(cameras, list | tuple) else [cameras]
        pairs = [(v if isinstance(v, str) else f"camera{i}", v) for i, v in enumerate(views)]
    if not all(isinstance(view, Viewpoint) for _, view in pairs):
        raise RenderError(
            "Each camera must be the name of one in the scene, a FreeCamera or a TrackingCamera, "
            f"but got {cameras!r}."
        )
    features = {f"observation.images.{str(name).replace('/', '_')}": view for name, view in pairs}
    if len(features) < len(pairs):
        names = listed(name for name, _ in pairs)
        raise RenderError(f"Two of the cameras {names} have one name. Name them in a dict.")
    return features
