"""A `CameraSpec` to a MuJoCo camera."""

import mujoco
import numpy as np
import pinocchio as pin

from mjkin.errors import SceneError
from mjkin.scene.placing import frame_at
from mjkin.scene.specs import CameraSpec
from mjkin.spatial import IDENTITY_QUAT, Array, pose, positive, unit_quat, vector


def add_camera(spec: mujoco.MjSpec, camera: CameraSpec) -> None:
    """Check a camera and add it."""
    what = f"camera {camera.name!r}"
    if not camera.name or spec.camera(camera.name) is not None:
        raise SceneError(f"Duplicate or empty name: give {what} a name of its own.")
    fovy = positive(camera.fovy, f"fovy of {what}", SceneError)
    if fovy >= 180:
        raise SceneError(f"fovy of {what} must be under 180 degrees, but is {fovy:g}.")
    pos = vector(camera.pos, 3, f"pos of {what}", SceneError)
    if camera.look_at is None:
        quat = IDENTITY_QUAT if camera.quat is None else camera.quat
        offset = pose(pos, unit_quat(quat, f"quat of {what}"))
    elif camera.quat is None:
        backward = pos - vector(camera.look_at, 3, f"look_at of {what}", SceneError)
        offset = pin.SE3(_level_rotation(backward, what), pos)
    else:
        raise SceneError(f"Give {what} a quat or a look_at, not both.")
    frame_at(spec, camera.attach_to, offset, what).add_camera(name=camera.name, fovy=fovy)


def _level_rotation(backward: Array, what: str) -> Array:
    """The rotation whose z is along `backward` and whose x is level."""
    if np.linalg.norm(backward) < 1e-9:
        raise SceneError(f"look_at of {what} is its own pos. Move one of them.")
    z = backward / np.linalg.norm(backward)
    x = np.cross((0, 0, 1), z) if np.hypot(z[0], z[1]) > 1e-9 else np.array([1.0, 0.0, 0.0])
    x = x / np.linalg.norm(x)
    return np.column_stack([x, np.cross(z, x), z])
