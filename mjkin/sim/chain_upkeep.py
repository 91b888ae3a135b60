"""Keeps a robot's `Chain` true to the scene as fingers, payload and base move."""

from typing import Any

import mujoco
import numpy as np
import pinocchio as pin

from mjkin.chain import ChainLink, chain_joints
from mjkin.mjmodel.names import joints_between, qpos_of, qvel_of
from mjkin.sim.component import Component
from mjkin.sim.layout import Layout
from mjkin.sim.physics import Physics
from mjkin.spatial import Array

_NO_GRAVITY = int(mujoco.mjtDisableBit.mjDSBL_GRAVITY)
_NO_TORQUE = np.zeros(3)
_STEPS_PER_LOOK = 20
_AT_REST = 1e-3  # rad/s or m/s
_MOVED_AT_REST = 1e-6  # rad or m
_MOVED_IN_PASSING = 5e-3


class ChainUpkeep(Component):
    """Owns the chain, and knows where its base and TCP are.

    Attributes:
        payload: The held object, in the TCP frame.
    """

    def __init__(
        self, key: str, physics: Physics, layout: Layout, belief: pin.Model | None
    ) -> None:
        self._key, self._layout = f"{key}/chain", layout
        self.payload, self.has_payload = pin.Inertia.Zero(), False
        model = physics.model
        base, tip = model.body(layout.base).id, model.body(layout.tip).id
        place = (model, physics.data, base, tip, layout.tip_T_tcp(model))
        if belief is None:
            self._link = ChainLink(*place)
        else:
            self._link = ChainLink.from_pinocchio(belief, *place, chain_joints(model, base, tip))
        self.chain = self._link.chain
        self._lumped_at = np.empty(0)  # until the first reset

    def _bind(self, physics: Physics) -> None:
        model = physics.model
        self._physics = physics
        self.base, self.tip = model.body(self._layout.base).id, model.body(self._layout.tip).id
        self.tip_T_tcp = self._layout.tip_T_tcp(model)
        self._link.rebind(model, self.base, self.tip)
        on_mocap = model.body_mocapid[model.body_rootid[self.base]] >= 0
        self.base_is_fixed = not (on_mocap or joints_between(model, 0, self.base))
        hanging = self._link.hanging_joints
        self._hanging_qpos = np.r_[(slice(0), *(qpos_of(model, joint) for joint in hanging))]
        self._hanging_dofs = np.r_[(slice(0), *(qvel_of(model, joint) for joint in hanging))]

    def tcp_pose(self) -> pin.SE3:
        """Where the TCP is, by MuJoCo."""
        return self._physics.body_pose(self.tip) * self.tip_T_tcp

    def set_payload(self, payload: pin.Inertia) -> None:
        """Replace the held object."""
        self.payload, self.has_payload = payload, payload.mass > 0
        self._link.set_payload(payload)

    def add_payload_weight(self, torques: Array) -> None:
        """Add what holds the payload up to torques on all of MuJoCo's degrees of freedom."""
        model, data = self._physics.model, self._physics.data
        centre = self.tcp_pose().act(self.payload.lever)
        lift = -self.payload.mass * self._gravity()
        mujoco.mj_applyFT(model, data, lift, _NO_TORQUE, centre, self.tip, torques)

    def _gravity(self) -> Array:
        option = self._physics.option
        return option.gravity * (not option.disableflags & _NO_GRAVITY)

    def refresh(self) -> None:
        """Read every parameter again."""
        physics = self._physics
        physics.sync()
        self._link.refresh(physics.model, physics.data, self.base, self.tip, self.tip_T_tcp)
        self._lumped_at = physics.data.qpos[self._hanging_qpos]

    def follow(self) -> None:
        """Bring base orientation and fingers up to date, whether or not they are at rest."""
        self._follow_base()
        if len(self._hanging_qpos):
            self._lump()

    def _after_step(self) -> None:
        if not self.base_is_fixed:
            self._follow_base()
        if not self._physics.steps % _STEPS_PER_LOOK and len(self._hanging_qpos):
            data = self._physics.data
            moved = max(map(abs, (data.qpos[self._hanging_qpos] - self._lumped_at).tolist()))
            if moved > _MOVED_AT_REST:
                speed = max(map(abs, data.qvel[self._hanging_dofs].tolist()))
                if moved > _MOVED_IN_PASSING or speed < _AT_REST:
                    self._lump()

    def _follow_base(self) -> None:
        """Turn gravity into the base's present axes."""
        world_R_base = self._physics.data.xmat[self.base].reshape(3, 3)
        self._link.set_gravity(self._gravity().dot(world_R_base))

    def _lump(self) -> None:
        self._link.lump(self._physics.model, self._physics.data)
        self._lumped_at = self._physics.data.qpos[self._hanging_qpos]

    def _reset(self) -> None:
        self.set_payload(pin.Inertia.Zero())
        self.follow()

    def _get_state(self) -> Any:
        return self._link.get_state(), self.payload.copy(), self._lumped_at

    def _set_state(self, state: Any) -> None:
        link, payload, self._lumped_at = state
        self.set_payload(payload)
        self._link.set_state(link)
        if len(self._lumped_at) != len(self._hanging_qpos):  # taken with another kind of chain
            self._lump()
