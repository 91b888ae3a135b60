"""Pictures in memory: colour, depth and segmentation."""

import weakref
from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np
import pinocchio as pin
from numpy.typing import NDArray

from mjkin.closing import Closing
from mjkin.errors import RenderError, unknown_name
from mjkin.holding import slow_work
from mjkin.paths import atomic_write, checked_path
from mjkin.scene.specs import FilePath
from mjkin.sim import Bystander, Env
from mjkin.spatial import Array
from mjkin.view.checks import check_open
from mjkin.view.render.frame import posed_copy
from mjkin.view.render.png import png_bytes
from mjkin.view.render.quality import RenderValueError, Size, checked_size
from mjkin.view.render.remote import RemoteRenderer
from mjkin.view.render.viewpoints import (
    Viewpoint,
    aim,
    body_names,
    check_viewpoint,
    orbit_rotation,
    overview,
)


class Segmentation:
    """Which body each pixel shows. `segmentation["cube"]` is that body's boolean mask.

    Attributes:
        ids: MuJoCo's body id at each pixel, and -1 where there is only sky.
        names: The bodies that can be seen.
    """

    def __init__(self, ids: NDArray[np.int32], all_names: list[str]) -> None:
        self.ids = ids
        self._all_names = all_names
        seen = np.flatnonzero(np.bincount(ids.ravel() + 1)[1:])
        self.names = [all_names[body] for body in seen]

    def __getitem__(self, body: str) -> NDArray[np.bool_]:
        if body not in self._all_names:
            raise unknown_name("body", body, self._all_names)
        return self.ids == self._all_names.index(body)

    def __contains__(self, body: str) -> bool:
        return body in self.names

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)


class Camera(Closing):
    """Takes pictures of an `Env` as it is now, with no display. Top row first, no overlays.

    Args:
        camera: A model camera's name, a `FreeCamera`, a `TrackingCamera`, or None for a view of
            the robots and objects where they are now.
        size: Width and height, each up to 8192, or a name such as "720p".
        quality: As for `VideoRecorder`, except that "auto" is the same with and without a GPU.
            Depth and segmentation do not depend on it.
    """

    @slow_work()
    def __init__(
        self,
        env: Env,
        camera: Viewpoint | None = None,
        *,
        size: Size = (640, 480),
        quality: str = "auto",
    ) -> None:
        check_open(env, "Camera")
        self._env = env
        self._size = checked_size(size)
        self._posed: tuple[mujoco.MjModel, mujoco.MjData] | None = None
        self.camera = camera
        self._renderer = RemoteRenderer(self._size, quality)
        self._observer = _CloseWithEnv(self._renderer)
        env.add_observer(self._observer)
        weakref.finalize(self, self._renderer.close).atexit = False

    @property
    def size(self) -> tuple[int, int]:
        """Width and height in pixels."""
        return self._size

    @property
    def camera(self) -> Viewpoint:
        """Where pictures are taken from. It can be changed at any time."""
        return self._viewpoint

    @camera.setter
    def camera(self, camera: Viewpoint | None) -> None:
        check_viewpoint(self._env.model, camera)
        aspect = self._size[0] / self._size[1]
        self._viewpoint = camera or overview(self._env.model, self._kinematics(), aspect)

    def rgb(self) -> NDArray[np.uint8]:
        """The colour picture, of shape (height, width, 3)."""
        return self._render("rgb")

    def depth(self) -> NDArray[np.float32]:
        """Metres along the optical axis, of shape (height, width); inf where there is only sky."""
        return self._render("depth")

    def segmentation(self) -> Segmentation:
        """The body at each pixel."""
        return Segmentation(self._render("body_ids"), body_names(self._env.model))

    def points(self) -> Array:
        """The world point at each pixel, of shape (height, width, 3); NaN where there is none."""
        (fx, _, cx), (_, fy, cy), _ = self.intrinsics
        depth = self.depth().astype(float)
        depth[np.isinf(depth)] = np.nan
        row, column = np.indices(depth.shape)
        in_camera = np.dstack([(column - cx) / fx * depth, (cy - row) / fy * depth, -depth])
        world_T_camera = self.pose
        return in_camera @ world_T_camera.rotation.T + world_T_camera.translation

    def save(self, path: FilePath) -> None:
        """Write the colour picture as a PNG."""
        path = checked_path(path, RenderValueError, "still.png")
        if path.suffix.lower() != ".png":
            raise RenderValueError(f"A still is a PNG, so {path.name!r} must end in '.png'.")
        content = png_bytes(self.rgb())
        with atomic_write(path, RenderError) as staged:
            staged.write_bytes(content)

    @property
    def pose(self) -> pin.SE3:
        """The camera in the world. It looks along its -z, with y up."""
        camera, data = self._aimed()
        if camera.type == mujoco.mjtCamera.mjCAMERA_FIXED:
            index = camera.fixedcamid
            return pin.SE3(data.cam_xmat[index].reshape(3, 3), data.cam_xpos[index])
        rotation = orbit_rotation(camera.azimuth, camera.elevation)
        return pin.SE3(rotation, camera.lookat + camera.distance * rotation[:, 2])

    @property
    def intrinsics(self) -> Array:
        """The 3x3 pinhole matrix, as OpenCV has it: pixel (0, 0) is the centre of the top left one.

        OpenCV's camera axes are those of `pose` with y and z negated.
        """
        camera, data = self._aimed()
        scene = mujoco.MjvScene()
        mujoco.mjv_updateCamera(self._env.model, data, camera, scene)
        eye = scene.camera[0]
        if eye.orthographic:
            raise RenderError(f"{self._viewpoint!r} is orthographic, so it has no pinhole matrix.")
        width, height = self._size
        rise = eye.frustum_top - eye.frustum_bottom
        span = 2 * eye.frustum_width or rise * width / height
        cx = width * (0.5 - eye.frustum_center / span) - 0.5
        cy = height * eye.frustum_top / rise - 0.5
        fx, fy = width * eye.frustum_near / span, height * eye.frustum_near / rise
        return np.array([[fx, 0.0, cx], [0.0, fy, cy], [0.0, 0.0, 1.0]])

    def close(self) -> None:
        """Free the renderer. Closing the `Env` does this too."""
        self._observer.closed(self._env)

    @slow_work("picture")
    def _render(self, method: str) -> Any:
        model, data = self._env.model, self._env.data
        check_viewpoint(model, self._viewpoint)
        return self._renderer.render(method, model, data, self._viewpoint)

    def _aimed(self) -> tuple[mujoco.MjvCamera, mujoco.MjData]:
        check_viewpoint(self._env.model, self._viewpoint)
        camera, data = mujoco.MjvCamera(), self._kinematics()
        aim(camera, self._viewpoint, self._env.model, data)
        return camera, data

    def _kinematics(self) -> mujoco.MjData:
        model = self._env.model
        if self._posed is None or self._posed[0] is not model:
            self._posed = model, mujoco.MjData(model)
        return posed_copy(model, self._env.data, self._posed[1])


class _CloseWithEnv(Bystander):
    """It does not refer to the `Camera`, so a camera that is dropped frees its renderer."""

    def __init__(self, renderer: RemoteRenderer) -> None:
        self._renderer = renderer

    def stepped(self, env: Env) -> None:
        if self._renderer.closed:
            env.remove_observer(self)

    def closed(self, env: Env) -> None:
        env.remove_observer(self)
        self._renderer.close()
