"""Cameras, video and the interactive viewer."""

from mjkin.view.camera import Camera, Segmentation
from mjkin.view.diagnosis import check_graphics
from mjkin.view.overlay import Overlay
from mjkin.view.recorder import VideoRecorder
from mjkin.view.viewer import Viewer
from mjkin.view.viewpoints import FreeCamera, TrackingCamera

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
