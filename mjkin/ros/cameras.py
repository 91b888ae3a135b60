"""A scene's cameras on ROS topics."""

import array
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import mujoco
import numpy as np
import pinocchio as pin

from mjkin.ros.node import Node, message_class, pose_message, stamp, topic_part
from mjkin.sim import Env
from mjkin.view.camera import Camera
from mjkin.view.render.frame import posed_copy
from mjkin.view.render.quality import Size
from mjkin.view.render.remote import RemoteRenderer

# ROS's optical frame looks along its z, with y down.
_CAMERA_T_OPTICAL = pin.SE3(np.diag([1.0, -1.0, -1.0]), np.zeros(3))
_IMAGES = {"rgb": ("image_raw", "rgb8"), "depth": ("depth/image_raw", "32FC1")}


class CameraTopics:
    """One camera's images, `CameraInfo` and pose, all with one stamp.

    An image is rendered only if it has a subscriber, and beside the simulation, which goes on.
    """

    def __init__(self, node: Node, env: Env, name: str, size: Size) -> None:
        self._env, self._name, self._frame = env, name, f"{name}_optical_frame"
        self._camera = Camera(env, name, size=size)
        folder = topic_part(name)
        self._camera_info(0)  # a camera without a pinhole matrix is refused now
        self._images = {
            kind: node.publisher("sensor_msgs/Image", f"{folder}/{topic}", 2)
            for kind, (topic, _) in _IMAGES.items()
        }
        self._info = node.publisher("sensor_msgs/CameraInfo", f"{folder}/camera_info", 2)
        self._pose = node.publisher("geometry_msgs/PoseStamped", f"{folder}/pose", 2)
        self._renderer = RemoteRenderer(size)
        self._worker = ThreadPoolExecutor(1, "mjkin ROS camera")
        self._rendering: Future[None] | None = None
        self._model: mujoco.MjModel | None = None

    def publish(self, now: int, *, wait: bool) -> None:
        """Start on a picture of the present state, unless the last one is still being rendered."""
        if self._rendering is not None:
            if not self._rendering.done():
                return
            self._rendering.result()
        kinds = [kind for kind, topic in self._images.items() if topic.get_subscription_count()]
        if not (
            kinds or self._info.get_subscription_count() or self._pose.get_subscription_count()
        ):
            return
        self._info.publish(self._camera_info(now))
        self._pose.publish(pose_message(self._camera.pose * _CAMERA_T_OPTICAL, "world", now))
        model = self._env.model
        if model is not self._model:
            self._model, self._data = model, mujoco.MjData(model)
        data = posed_copy(model, self._env.data, self._data)
        self._rendering = self._worker.submit(self._render, kinds, model, data, now)
        if wait:
            self._rendering.result()

    def _render(
        self, kinds: list[str], model: mujoco.MjModel, data: mujoco.MjData, now: int
    ) -> None:
        for kind in kinds:
            pixels = self._renderer.render(kind, model, data, self._name)
            image = self._sized_message("sensor_msgs/Image", now)
            image.encoding, image.step = _IMAGES[kind][1], pixels[0].nbytes
            image.data = array.array("B", pixels.tobytes())
            self._images[kind].publish(image)

    def _camera_info(self, now: int) -> Any:
        info, k = self._sized_message("sensor_msgs/CameraInfo", now), self._camera.intrinsics
        info.distortion_model, info.d = "plumb_bob", [0.0] * 5
        info.k, info.r, info.p = k.ravel(), np.eye(3).ravel(), (k @ np.eye(3, 4)).ravel()
        return info

    def _sized_message(self, kind: str, now: int) -> Any:
        message = message_class(kind)()
        stamp(message.header.stamp, now)
        message.header.frame_id = self._frame
        message.width, message.height = self._camera.size
        return message

    def close(self) -> None:
        """Finish the picture under way, and free the renderer."""
        self._worker.shutdown()
        self._renderer.close()
        self._camera.close()
