"""A two-finger gripper as grasp planning sees it: two flat pads, measured on its own model."""

import numpy as np
import pinocchio as pin

from mjkin.planning.grasping.rehearsal import Rehearsal
from mjkin.planning.grasping.surface import surface_of
from mjkin.spatial import Array

_FACE_DEPTH = 0.001  # m behind a pad's innermost point, to which its surface counts as its face
_NEARLY_ALIGNED = 0.98  # the cosine of 11 degrees


class Jaws:
    """The frame between the pads: it closes along x, and its fingers point along z.

    Attributes:
        rotation: That frame's axes in the TCP frame, as columns.
        half_pad: The half-lengths of a pad's face along y and z.
        min_width, max_width: The stroke.
    """

    def __init__(self, scene: Rehearsal) -> None:
        model, data, stroke = scene.model, scene.data, scene.stroke
        pads = [model.body(name).id for name in stroke.pads]
        self._widths = stroke.width
        self.min_width, self.max_width = max(float(stroke.width[0]), 0.0), float(stroke.width[-1])

        def faces(width: float) -> Array:
            scene.arrange(width)
            axes = data.xmat[pads].reshape(2, 3, 3)
            return scene.in_tcp(data.xpos[pads] + np.einsum("pij,pj->pi", axes, stroke.faces))

        self._centres = np.array([faces(width).mean(axis=0) for width in stroke.width])
        centre = faces((self.min_width + self.max_width) / 2).mean(axis=0)
        palm = data.xmat[model.body(stroke.palm).id].reshape(3, 3)
        palm = (scene.in_tcp(palm.T) - scene.in_tcp(np.zeros(3))).T
        knuckles = scene.in_tcp(data.xanchor[[model.joint(name).id for name in stroke.joints]])
        fingers = np.vstack([surface_of(model, data, pad).points for pad in pads])
        x = palm @ stroke.axis
        z = _pointing(
            x, centre - knuckles.mean(axis=0), centre - scene.in_tcp(fingers).mean(0), palm
        )
        self.rotation = np.column_stack([x, np.cross(z, x), z])

        pad = (scene.in_tcp(surface_of(model, data, pads[0]).points) - centre) @ self.rotation
        face = pad[pad[:, 0] > pad[:, 0].max() - _FACE_DEPTH, 1:]
        low, high = face.min(axis=0), face.max(axis=0)
        self.half_pad = (high - low) / 2
        self._centres += self.rotation[:, 1:] @ ((low + high) / 2)

    def tcp_pose(self, between_pads: pin.SE3, width: float) -> pin.SE3:
        """The TCP's pose that puts the frame between the pads there, once they are `width` apart.

        The pads of a linkage move forward as they close.
        """
        centre = np.array([np.interp(width, self._widths, each) for each in self._centres.T])
        return between_pads * pin.SE3(self.rotation, centre).inverse()


def _pointing(closing: Array, from_knuckles: Array, from_fingers: Array, palm_axes: Array) -> Array:
    """The direction of the fingers, across `closing`. Near an axis of the palm, it is that axis."""
    across = np.eye(3) - np.outer(closing, closing)
    # A slide's anchor may be anywhere, so the fingers' own bulk is asked as well.
    pointing = max(across @ from_knuckles, across @ from_fingers, key=np.linalg.norm)
    cosines = pointing @ palm_axes / np.linalg.norm(pointing)
    if np.abs(cosines).max() > _NEARLY_ALIGNED:
        nearest = np.abs(cosines).argmax()
        pointing = across @ palm_axes[:, nearest] * np.sign(cosines[nearest])
    return pointing / np.linalg.norm(pointing)
