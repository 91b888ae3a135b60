"""A six-axis force/torque sensor."""

import math
from typing import Any

import mujoco
import numpy as np
import pinocchio as pin

from mjkin.errors import SceneError, unknown_name
from mjkin.scene.names import exists, lineage, names_of, site_or_body
from mjkin.scene.specs import ForceTorqueSensorSpec
from mjkin.sim.chain_upkeep import ChainUpkeep
from mjkin.sim.component import Component
from mjkin.sim.noise import noise_from
from mjkin.sim.physics import Physics
from mjkin.spatial import Array, pose_from_mujoco, positive

_LINEAR_FIRST = np.array([3, 4, 5, 0, 1, 2])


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
        load, world_T_sensor, tcp = self._load()
        world_T_sensor.translation -= tcp
        return world_T_sensor.act(pin.Force(self._smoothed(load) - self._tare)).vector.copy()

    def tare(self) -> None:
        """Take the present load, kept in sensor axes, out of `external` until the next reset."""
        self._tare = self._smoothed(self._load()[0])

    def _smoothed(self, load: Array) -> Array:
        return load

    def _load(self) -> tuple[Array, pin.SE3, Array]:
        """The external wrench in the sensor's frame; that frame; and the TCP's position."""
        reading = self.wrench
        data, upkeep = self._physics.last_step.inertial(), self._upkeep
        world_T_sensor = pin.SE3(
            data.site_xmat[self._site].reshape(3, 3), data.site_xpos[self._site]
        )
        world_T_tcp = pin.SE3(data.xmat[upkeep.tip].reshape(3, 3), data.xpos[upkeep.tip])
        world_T_tcp *= upkeep.tip_T_tcp
        # MuJoCo's spatial vectors are in world axes, about the whole robot's centre of mass.
        world_T_com = pin.SE3.Identity()
        world_T_com.translation = data.subtree_com[self._root]
        inertial = pin.Force(data.cfrc_int[self._body][_LINEAR_FIRST])
        if self._carries_tcp and upkeep.payload.mass:
            payload = upkeep.payload.se3Action(world_T_com.actInv(world_T_tcp))
            velocity = pin.Motion(data.cvel[upkeep.tip][_LINEAR_FIRST])
            acceleration = pin.Motion(data.cacc[upkeep.tip][_LINEAR_FIRST])
            inertial += payload * acceleration + payload.vxiv(velocity)
        load = world_T_sensor.actInv(world_T_com).act(inertial).vector - reading
        return load, world_T_sensor, world_T_tcp.translation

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
        self._site, self._body, self._root = site.id, body, int(model.body_rootid[body])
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
        load = self._load()[0]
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
    if not isinstance(spec, ForceTorqueSensorSpec):
        raise SceneError(f"ft_sensors takes ForceTorqueSensorSpecs, but has {spec!r}.")
    kind = ForceTorqueSensor if spec.cutoff_hz is None else _FilteredSensor
    return kind(key, spec, prefix, upkeep)
