"""Take the tool's weight and inertia out of a raw wrench, with the belief and the ports only."""

import math
from typing import Any, NamedTuple

import mujoco
import numpy as np
import pinocchio as pin

from mjkin.errors import SceneError
from mjkin.mjmodel.names import subtree
from mjkin.sim.component import Component
from mjkin.sim.devices.device import Mount
from mjkin.sim.physics import Physics
from mjkin.spatial import Array, positive

_DEFAULT_CUTOFF = 30.0  # Hz; it leaves about 0.1 N on a 1 kg tool from 0.002 rad/s of noise


class _Motion(NamedTuple):
    """The measured motion in the step that ends at `step`: q and v at its start, and a over it.

    `half_filtered` is the acceleration after the first of the filter's two stages.
    """

    step: int
    q: Array
    v: Array
    a: Array
    half_filtered: Array


class ToolCompensation(Component):
    """Turns the raw wrench of a wrist sensor, simulated or real, into the external wrench.

    load = I a + v ×* I v − raw, in the sensor's frame. I is the believed inertia of all beyond the
    sensor, with the payload. v and a, which includes gravity, follow from the joint measurements.
    Wrenches have their force first. Add it to the components before the sensor that reads it.

    Args:
        key: Names its state in a snapshot.
        mount: The robot.
        site: The name of the sensor's site, which is fixed to the robot's last link.
        cutoff_hz: Corner frequency of the filter on the joint accelerations; by default there is
            one only if the measured velocities are not exact.
    """

    def __init__(self, key: str, mount: Mount, site: str, cutoff_hz: float | None) -> None:
        self._key, self._site = key, site
        self._frames, self._plant, self._chain = mount.frames, mount.plant, mount.belief.chain
        self._data = self._chain.model.createData()
        if cutoff_hz is not None:
            cutoff_hz = positive(cutoff_hz, f"acceleration_cutoff_hz at {site!r}", SceneError)
        self._cutoff_hz = cutoff_hz
        self._motion: _Motion | None = None
        self._read_mounting()
        mount.belief.on_refresh.append(self._read_mounting)

    def load(self, raw: Array) -> Array:
        """What the world applies to the tool, in the sensor's frame, given the raw reading."""
        model, data, motion = self._chain.model, self._data, self._last_motion()
        pin.rnea(model, data, motion.q, motion.v, motion.a)
        last = model.njoints - 1
        joint_T_tcp = model.frames[self._chain.tcp_frame_id].placement
        wrist = joint_T_tcp.act(self._wrist)
        # The last joint carries wrist and tool, and the sensor only the tool.
        tool = data.f[last] - wrist * data.a_gf[last] - wrist.vxiv(data.v[last])
        return (joint_T_tcp * self._tcp_T_sensor).actInv(tool).vector - raw

    def about_tcp(self, load: Array) -> Array:
        """A load in world axes, with its torque about the TCP."""
        world_T_tcp = self._frames.base_pose() * self._chain.fk_in_base(self._last_motion().q)
        at_tcp = self._tcp_T_sensor.act(pin.Force(load)).vector
        return (at_tcp.reshape(2, 3) @ world_T_tcp.rotation.T).ravel()

    def _read_mounting(self) -> None:
        """The sensor's pose, and the part of the last link before it, both in the TCP frame."""
        physics, frames = self._frames.physics, self._frames
        model, data = physics.model, physics.data
        site, link = model.site(self._site), int(model.body_weldid[frames.tip])
        if model.body_weldid[site.bodyid[0]] != link:
            raise SceneError(
                f"The F/T sensor at {self._site!r} is not fixed to the robot's last link, which "
                'compensation="belief" needs. Use compensation="plant", or another tip_body.'
            )
        tcp_T_world = frames.tcp_pose().inverse()
        self._tcp_T_sensor = tcp_T_world * physics.site_pose(site.id)
        self._wrist = pin.Inertia.Zero()
        for body in subtree(model, link):
            if body not in subtree(model, int(site.bodyid[0])):
                self._wrist += tcp_T_world.act(_inertia_in_world(model, data, body))

    def _last_motion(self) -> _Motion:
        """After a displacement, the present state with no acceleration."""
        self._physics.sync()
        motion, step, plant = self._motion, self._physics.steps, self._plant
        if motion is None or motion.step != step or plant.is_displaced:
            zero = np.zeros(self._chain.n_joints)
            return _Motion(step, plant.position(), plant.velocity(), zero, zero)
        return motion

    def _before_step(self) -> None:
        plant = self._plant
        self._motion = self._last_motion()._replace(q=plant.position(), v=plant.velocity())

    def _after_step(self) -> None:
        assert self._motion is not None
        step, q, v, a, half_filtered = self._motion
        difference = (self._plant.velocity() - v) / self._physics.elapsed
        half_filtered = half_filtered + self._gain * (difference - half_filtered)
        self._motion = _Motion(step + 1, q, v, a + self._gain * (half_filtered - a), half_filtered)

    def _bind(self, physics: Physics) -> None:
        self._physics = physics
        default = math.inf if self._plant.has_exact_velocity else _DEFAULT_CUTOFF
        self._gain = -math.expm1(-math.tau * (self._cutoff_hz or default) * physics.option.timestep)

    def _reset(self) -> None:
        self._motion = None

    def _get_state(self) -> Any:
        return self._motion

    def _set_state(self, state: Any) -> None:
        self._motion = state


def _inertia_in_world(model: mujoco.MjModel, data: mujoco.MjData, body: int) -> pin.Inertia:
    principal = pin.Inertia(
        float(model.body_mass[body]), np.zeros(3), np.diag(model.body_inertia[body])
    )
    return pin.SE3(data.ximat[body].reshape(3, 3), data.xipos[body]).act(principal)
