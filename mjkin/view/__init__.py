"""Cameras, video and the interactive viewer."""

from mjkin.view.camera import Camera, Segmentation
from mjkin.view.diagnosis import check_graphics
from mjkin.view.overlay import Overlay
from mjkin.view.render.viewpoints import FreeCamera, TrackingCamera
from mjkin.view.video.recorder import VideoRecorder
from mjkin.view.viewer.viewer import Viewer

__all__ = [
    "Camera",
    "FreeCamera",
    "Overlay",
    "Segmentation",
    "TrackingCamera",
    "VideoRecorder",
    "Viewer",
    "check_graphics",
]
