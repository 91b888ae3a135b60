"""A six-axis force/torque sensor."""

import math
from typing import Any

import mujoco
import numpy as np
import pinocchio as pin

from mjkin.errors import SceneError, unknown_name
from mjkin.mjmodel.names import exists, lineage, names_of, site_or_body
from mjkin.scene.specs import ForceTorqueSensorSpec
from mjkin.sim.chain_upkeep import ChainUpkeep
from mjkin.sim.component import Component
from mjkin.sim.noise import noise_from
from mjkin.sim.physics import SWAP_HALVES, UNTURNED, Physics
from mjkin.spatial import Array, pose_from_mujoco, positive

_IS_FORCE = 1


class _Rows:
    """Views into the last step's data. Spatial vectors are in world axes, about `com`."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, site: int, tip: int) -> None:
        body = model.site_bodyid[site]
        self.com, self.inertial = data.subtree_com[model.body_rootid[body]], data.cfrc_int[body]
        self.sensor_pos, self.tip_pos = data.site_xpos[site], data.xpos[tip]
        self.world_R_sensor = data.site_xmat[site].reshape(3, 3)
        self.world_R_tip = data.xmat[tip].reshape(3, 3)
        self.tip_velocity, self.tip_acceleration = data.cvel[tip], data.cacc[tip]


class ForceTorqueSensor(Component):
    """A force/torque sensor on a robot; `arm.ft_sensor()` gives it.

    Its readings describe the step just taken.
    """

    def __init__(
        self, key: str, spec: ForceTorqueSensorSpec, prefix: str, upkeep: ChainUpkeep
    ) -> None:
        self._key = f"{key}/sensor/{spec.name}"
        self._spec, self._prefix, self._upkeep = spec, prefix, upkeep
        self._noise = noise_from(spec.noise, 6, f"noise of F/T sensor {prefix + spec.name!r}")
        self._tare = np.zeros(6)

    @property
    def name(self) -> str:
        """Its name in its `ForceTorqueSensorSpec`."""
        return self._spec.name

    @property
    def pose(self) -> pin.SE3:
        """The sensor's frame in the world."""
        return self._physics.site_pose(self._site)

    @property
    def wrench(self) -> Array:
        """The raw reading: what the arm exerts on all beyond the sensor, in the sensor's frame."""
        self._physics.sync()
        wrench = self._sensordata[self._channels]
        return wrench if self._noise is None else wrench + self._noise.at(self._physics)

    @property
    def external(self) -> Array:
        """What the world applies to the tool: world axes, torque about the TCP.

        The weight and inertia of the tool and of the declared payload are taken out.
        """
        load = self._smoothed(self._load()) - self._tare
        rows, about_tcp = self._rows, np.empty(6)
        in_world = load.reshape(2, 3).dot(rows.world_R_sensor.T).ravel()
        tcp = rows.tip_pos + rows.world_R_tip.dot(self._tcp_in_tip)
        mujoco.mju_transformSpatial(about_tcp, in_world, _IS_FORCE, tcp, rows.sensor_pos, UNTURNED)
        return about_tcp[SWAP_HALVES]

    def tare(self) -> None:
        """Take the present load, kept in sensor axes, out of `external` until the next reset."""
        self._tare = self._smoothed(self._load())

    def _smoothed(self, load: Array) -> Array:
        return load

    def _load(self) -> Array:
        """The external wrench in the sensor's frame, torque first as MuJoCo has it."""
        reading = self.wrench
        self._physics.last_step.update_free_flight()
        rows, load = self._rows, np.empty(6)
        inertial = rows.inertial
        if self._upkeep.has_payload and self._carries_tcp:
            inertial = inertial + self._payload_wrench()
        mujoco.mju_transformSpatial(
            load, inertial, _IS_FORCE, rows.sensor_pos, rows.com, rows.world_R_sensor.ravel()
        )
        return load - reading[SWAP_HALVES]

    def _payload_wrench(self) -> Array:
        rows, upkeep = self._rows, self._upkeep
        com_T_tcp = pin.SE3(rows.world_R_tip, rows.tip_pos - rows.com) * upkeep.tip_T_tcp
        payload = upkeep.payload.se3Action(com_T_tcp)
        velocity = pin.Motion(rows.tip_velocity[SWAP_HALVES])
        acceleration = pin.Motion(rows.tip_acceleration[SWAP_HALVES])
        return (payload * acceleration + payload.vxiv(velocity)).vector[SWAP_HALVES]

    def _bind(self, physics: Physics) -> None:
        model, spec = physics.model, self._spec
        force = self._find(model, spec.force_sensor, "force", mujoco.mjtSensor.mjSENS_FORCE)
        torque = self._find(model, spec.torque_sensor, "torque", mujoco.mjtSensor.mjSENS_TORQUE)
        site = model.site(force.objid[0])
        body, place = int(site.bodyid[0]), pose_from_mujoco(site.pos, site.quat)
        frames = [model.site(torque.objid[0]).name]
        frames += [] if spec.frame_site is None else [self._prefix + spec.frame_site]
        for frame in frames:
            other_body, other_place = site_or_body(model, frame)
            if other_body != body or not other_place.isApprox(place):
                raise SceneError(
                    f"F/T sensor {spec.name!r} has two frames: {force.name!r} measures at "
                    f"{site.name!r}, not at {frame!r}. Use one site for all three."
                )
        self._physics, self._sensordata = physics, physics.data.sensordata
        self._site, self._tcp_in_tip = site.id, self._upkeep.tip_T_tcp.translation.copy()
        self._rows = _Rows(model, physics.last_step.free_flight, site.id, self._upkeep.tip)
        self._channels = np.add.outer([force.adr[0], torque.adr[0]], range(3)).ravel()
        self._carries_tcp = body in lineage(model, self._upkeep.tip) or (
            model.body_weldid[body] == model.body_weldid[self._upkeep.tip]
        )

    def _find(self, model: mujoco.MjModel, given: str | None, quantity: str, kind: int) -> Any:
        name = self._prefix + (given or f"{self._spec.name}_{quantity}")
        if not exists(model, "sensor", name):
            raise SceneError(
                f"{unknown_name('sensor', name, names_of(model, 'sensor'))} To have it generated, "
                "put the ForceTorqueSensorSpec, with a frame_site, in RobotSpec.tool."
            )
        sensor = model.sensor(name)
        if sensor.type[0] != int(kind):
            raise SceneError(f"Sensor {name!r} is not a <{quantity}> sensor. Name one that is.")
        return sensor

    def _reset(self) -> None:
        self._tare = np.zeros(6)

    def _get_state(self) -> Any:
        return self._tare

    def _set_state(self, state: Any) -> None:
        self._tare = state


class _FilteredSensor(ForceTorqueSensor):
    """Has to work at every step, which a sensor without a filter need not."""

    _filtered: Array | None = None

    def _smoothed(self, load: Array) -> Array:
        return load if self._filtered is None else self._filtered

    def _bind(self, physics: Physics) -> None:
        super()._bind(physics)
        cutoff = positive(self._spec.cutoff_hz, f"cutoff_hz of {self.name!r}", SceneError)
        self._share = -math.expm1(-2 * math.pi * cutoff * physics.model.opt.timestep)

    def _after_step(self) -> None:
        load = self._load()
        before = self._smoothed(load)
        self._filtered = before + self._share * (load - before)

    def _reset(self) -> None:
        super()._reset()
        self._filtered = None

    def _get_state(self) -> Any:
        return self._tare, self._filtered

    def _set_state(self, state: Any) -> None:
        self._tare, self._filtered = state


def make_sensor(
    key: str, spec: ForceTorqueSensorSpec, prefix: str, upkeep: ChainUpkeep
) -> ForceTorqueSensor:
    """The sensor that a spec describes, not yet bound."""
    kind = ForceTorqueSensor if spec.cutoff_hz is None else _FilteredSensor
    return kind(key, spec, prefix, upkeep)
