"""The controller's belief about the TCP, from the chain and the measured ports."""

import math

import numpy as np
import pinocchio as pin

from mjkin import Robot, pose_error
from mjkin.controllers.parts.task_axes import on_both_halves
from mjkin.planning import capability
from mjkin.spatial import Array

_ALIGNED = pin.ReferenceFrame.LOCAL_WORLD_ALIGNED
_STALE = 0.2  # s


class TcpModel:
    """Kinematics and dynamics at one state. Its only memory is `base_motion`.

    Attributes:
        pose, jacobian, drift: The TCP's pose, J and J̇ v, in world axes.
        twist: The TCP's twist: J v, plus `carried`.
        carried: The share of it that a moving base gives; None on a fixed one.
        base_motion: Time, pose and twist of a moving base, when it was last read.
        weights: Per task axis, what makes lengths comparable with angles: 1 / reach, and 1.
    """

    def __init__(self, arm: Robot) -> None:
        self._arm, self._model, self._frame = arm, arm.chain.model, arm.chain.tcp_frame_id
        self._data = self._model.createData()
        # Views, which every evaluation overwrites.
        self.mass: Array = self._data.M
        self.bias: Array = self._data.nle
        self._base_moves = not arm.base_is_fixed
        self.weights = np.repeat([1 / _reach(arm), 1.0], 3)
        self._world_T_base: pin.SE3 = None
        self.carried: Array | None = None
        self.base_motion = (math.inf, pin.SE3.Identity(), np.zeros(6))
        self.locate_base()

    def locate_base(self) -> None:
        """Read the base's pose."""
        world_T_base = self._arm.base_pose
        if self._world_T_base is None or world_T_base != self._world_T_base:
            self._world_T_base = world_T_base
            upright = world_T_base.rotation.tolist() == np.eye(3).tolist()
            self._at_origin = upright and not world_T_base.translation.any()
            self._to_world = None if upright else on_both_halves(world_T_base.rotation)

    def update(self) -> None:
        """Evaluate the model at the measured state."""
        self.locate_base()  # even a fixed base moves when the scene is edited
        self.evaluate(self._arm.jnt_pos_msr, self._arm.jnt_vel_msr)
        self.twist: Array = self.jacobian.dot(self.v)
        if self._base_moves:
            self.carried = self._base_twist_at_tcp()
            self.twist += self.carried

    def _base_twist_at_tcp(self) -> Array:
        """By differences of the pose, since a mocap body has no velocity to read."""
        now, world_T_base = self._arm.env.time, self._world_T_base
        then, earlier, twist = self.base_motion
        if now != then:
            fresh = 0 < now - then < _STALE
            twist = pose_error(world_T_base, earlier) / (now - then) if fresh else np.zeros(6)
        self.base_motion = now, world_T_base, twist
        lever = self.pose.translation - world_T_base.translation
        return np.concatenate((twist[:3] + pin.skew(twist[3:]).dot(lever), twist[3:]))

    def evaluate(self, q: Array, v: Array) -> None:
        """Evaluate the model at any state."""
        model, data, frame = self._model, self._data, self._frame
        self.q, self.v = q, v
        pin.computeAllTerms(model, data, q, v)
        base_T_tcp = pin.updateFramePlacement(model, data, frame)
        self.pose = base_T_tcp if self._at_origin else self._world_T_base * base_T_tcp
        jacobian = pin.getFrameJacobian(model, data, frame, _ALIGNED)
        drift = pin.getFrameClassicalAcceleration(model, data, frame, _ALIGNED).vector
        if jacobian.ndim == 1:
            jacobian = jacobian[:, None]
        if self._to_world is not None:
            jacobian, drift = self._to_world.dot(jacobian), self._to_world.dot(drift)
        self.jacobian: Array = jacobian
        self.drift: Array = drift

    def add_inertia(self, inertia: Array | float) -> None:
        """Add to M's diagonal, until the next update."""
        self.mass += np.eye(len(self.q)) * inertia  # a view, so Pinocchio's solvers see it too

    def inverse_mass(self) -> Array:
        """M⁻¹."""
        pin.cholesky.decompose(self._model, self._data)
        return pin.cholesky.computeMinv(self._model, self._data).reshape(len(self.q), -1)

    def constrain(self, preferred: Array, rows: Array, values: Array) -> Array:
        """The acceleration with `rows a = values` that is nearest to `preferred` in M's metric.

        This is Gauss's principle, and equals a₀ + M⁻¹ Jᵀ Λ (values − J a₀) with J = rows.
        """
        shortfall = rows.dot(preferred) - values
        return preferred + pin.forwardDynamics(self._model, self._data, self.bias, rows, shortfall)


def _reach(arm: Robot) -> float:
    model = arm.chain.model
    links = [*list(model.jointPlacements)[2:], model.frames[arm.chain.tcp_frame_id].placement]
    strokes = np.ptp(arm.joint_limits, axis=1)[~capability.hinges(arm)]
    length = sum(np.linalg.norm(link.translation) for link in links) + strokes.clip(0, 0.5).sum()
    return max(float(length), 0.05)
