"""A robot as its controller sees it: ports in chain order, and kinematics in the world frame."""

import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike, NDArray

from mjkin.chain import Chain, IKResult
from mjkin.errors import ControlError, SceneError, listed, unknown_name
from mjkin.mjmodel.sampling import follow_leaders
from mjkin.scene.specs import CtrlMode
from mjkin.sim.active_controller import ActiveController
from mjkin.sim.actuation import Actuation
from mjkin.sim.chain_upkeep import ChainUpkeep
from mjkin.sim.collisions import CollisionProbe
from mjkin.sim.component import Component
from mjkin.sim.finger_drive import FingerDrive
from mjkin.sim.ft_sensor import ForceTorqueSensor, make_sensor
from mjkin.sim.gripper import Gripper
from mjkin.sim.layout import Layout
from mjkin.sim.noise import Noise, noise_from
from mjkin.sim.payload import payload_inertia
from mjkin.sim.physics import Physics
from mjkin.sim.world_ik import ik_request
from mjkin.spatial import Array, vector

if TYPE_CHECKING:
    from mjkin.sim.env import Env


class Robot(Component):
    """A serial chain in an `Env`; `env.create_robot()` gives it.

    Joint vectors are in chain order, base to tip. Poses, twists and Jacobians are the TCP's, in
    the world frame. Every reading is a fresh copy; the command ports are the same arrays for life.
    """

    # So that a misspelt port raises, instead of becoming a new attribute.
    __slots__ = (
        "__weakref__", "_active", "_actuation", "_chain", "_dofs", "_env", "_gripper", "_key",
        "_layout", "_parts", "_physics", "_pos_cmd", "_position_noise", "_probe", "_qfrc", "_qpos",
        "_qpos_at", "_qvel", "_sensors", "_torque_noise", "_trq_cmd", "_upkeep", "_vel_cmd",
        "_velocity_noise",
    )  # fmt: skip

    def __init__(
        self, env: "Env", physics: Physics, layout: Layout, belief: pin.Model | None
    ) -> None:
        self._env, self._layout = env, layout
        self._key = key = f"robot/{layout.joints[0]}"
        self._upkeep = ChainUpkeep(key, physics, layout, belief)
        self._chain = self._upkeep.chain
        self._actuation = Actuation(key, layout.joints, layout.drives, self._upkeep)
        self._pos_cmd, self._vel_cmd, self._trq_cmd = self._actuation.ports.values()
        self._sensors = tuple(make_sensor(key, *each, self._upkeep) for each in layout.sensors)
        drives = [FingerDrive(key, layout.stroke)] if layout.stroke else []
        self._gripper = Gripper(drives[0], self._actuation.check_in_charge) if drives else None
        self._active = ActiveController(key, self)
        self._position_noise, self._velocity_noise, self._torque_noise = (
            noise_from(getattr(layout.source, field, None), self.n_joints, f"{field} of {key}")
            for field in ("position_noise", "velocity_noise", "torque_noise")
        )
        # In the order that a reset needs: the controller reads all the others.
        self._parts: list[Component] = [
            self._upkeep, self._actuation, self, *self._sensors, *drives, self._active
        ]  # fmt: skip

    def __repr__(self) -> str:
        return f"<Robot {self.base_body} to {self.tip_body}, {self.n_joints} joints>"

    def _bind(self, physics: Physics) -> None:
        self._physics, data = physics, physics.data
        self._qpos, self._qvel, self._qfrc = data.qpos, data.qvel, data.qfrc_actuator
        self._qpos_at, self._dofs = self._actuation.qpos_at, self._actuation.dofs
        first_link = int(physics.model.dof_bodyid[self._dofs[0]])
        self._probe = CollisionProbe(physics, self._qpos_at, first_link, self._upkeep.tip)

    # What it is

    @property
    def env(self) -> "Env":
        """The `Env` that it lives in."""
        return self._env

    @property
    def name(self) -> str:
        """The prefix of its `RobotSpec`."""
        return self._layout.prefix

    @property
    def base_body(self) -> str:
        """The body that the chain starts from."""
        return self._layout.base

    @property
    def tip_body(self) -> str:
        """The body that the chain ends in."""
        return self._layout.tip

    @property
    def chain(self) -> Chain:
        """Its Pinocchio model, with kinematics and dynamics in the base frame."""
        return self._chain

    @property
    def joint_names(self) -> list[str]:
        """MuJoCo's names, in chain order."""
        return list(self._layout.joints)

    @property
    def n_joints(self) -> int:
        """The length of every joint vector."""
        return len(self._layout.joints)

    @property
    def joint_limits(self) -> Array:
        """The lowest and highest position of each joint, shape (n, 2); inf where it has none."""
        model = self._chain.model
        return np.column_stack([model.lowerPositionLimit, model.upperPositionLimit])

    @property
    def joint_velocity_limits(self) -> Array:
        """Each joint's top speed; inf where the file gives none."""
        return self._chain.model.velocityLimit.copy()

    @property
    def joint_acceleration_limits(self) -> Array:
        """Each joint's highest acceleration; inf where the file gives none."""
        return self._chain.acceleration_limits.copy()

    @property
    def joint_jerk_limits(self) -> Array:
        """Each joint's highest jerk; inf where the file gives none."""
        return self._chain.jerk_limits.copy()

    @property
    def joint_force_limits(self) -> Array:
        """The torque that each joint can deliver both ways in the active mode."""
        return self._actuation.servos.force_limits.copy()

    @property
    def servo_gains(self) -> tuple[Array, Array]:
        """The active mode's (kp, kv) at the joints. Those that the mode does not use are zero."""
        servos = self._actuation.servos
        return servos.kp.copy(), servos.kv.copy()

    # Measurements

    def _measured(self, source: Array, where: np.ndarray, noise: Noise | None) -> Array:
        physics = self._physics
        physics.sync()
        return source[where] if noise is None else source[where] + noise.at(physics)

    @property
    def jnt_pos_msr(self) -> Array:
        """Joint positions."""
        return self._measured(self._qpos, self._qpos_at, self._position_noise)

    @property
    def jnt_vel_msr(self) -> Array:
        """Joint velocities."""
        return self._measured(self._qvel, self._dofs, self._velocity_noise)

    @property
    def jnt_trq_msr(self) -> Array:
        """The torques that the actuators delivered in the last step."""
        return self._measured(self._qfrc, self._dofs, self._torque_noise)

    @property
    def jnt_saturated(self) -> NDArray[np.bool_]:
        """Where the last command was clamped, or a servo reached its force limit."""
        self._physics.sync()
        return self._actuation.saturated()

    # Commands

    @property
    def jnt_pos_cmd(self) -> Array:
        """The command in position mode. Assign it whole, or write in place."""
        return self._pos_cmd

    @jnt_pos_cmd.setter
    def jnt_pos_cmd(self, command: ArrayLike) -> None:
        self._actuation.assign(self._pos_cmd, command, "jnt_pos_cmd")

    @property
    def jnt_vel_cmd(self) -> Array:
        """The command in velocity mode."""
        return self._vel_cmd

    @jnt_vel_cmd.setter
    def jnt_vel_cmd(self, command: ArrayLike) -> None:
        self._actuation.assign(self._vel_cmd, command, "jnt_vel_cmd")

    @property
    def jnt_trq_cmd(self) -> Array:
        """The command in torque mode. Nothing is added to it, not even gravity."""
        return self._trq_cmd

    @jnt_trq_cmd.setter
    def jnt_trq_cmd(self, command: ArrayLike) -> None:
        self._actuation.assign(self._trq_cmd, command, "jnt_trq_cmd")

    @property
    def modes(self) -> tuple[CtrlMode, ...]:
        """The control modes that it offers."""
        return self._actuation.modes

    @property
    def ctrl_mode(self) -> CtrlMode:
        """The mode. Assigning it switches at the next step or update, with the ports as primed."""
        return self._actuation.requested

    @ctrl_mode.setter
    def ctrl_mode(self, mode: CtrlMode) -> None:
        self._actuation.request(mode)

    def set_control_mode(self, mode: CtrlMode) -> None:
        """Switch without a jump, and retire the active controller.

        The mode's port starts from the present position, velocity or delivered torque.
        """
        self._actuation.switch(mode)
        self._active.controller = None

    @property
    def controller(self) -> Callable[[], object] | None:
        """The callable that `env.run()` calls last in every tick, if any."""
        return self._active.controller

    @controller.setter
    def controller(self, controller: Callable[[], object] | None) -> None:
        if inspect.isgeneratorfunction(controller):
            raise ControlError("A motion cannot be a controller. Pass it to env.run() instead.")
        if controller is not None and not callable(controller):
            raise ControlError(f"A controller must be callable or None, but is {controller!r}.")
        self._active.controller = controller

    def set_joint_pos(self, q: ArrayLike) -> None:
        """Put the robot at `q`, at rest. Its ports and its controller then hold it there.

        The limits are not enforced here; MuJoCo pushes a joint back from beyond them.
        """
        q = vector(q, self.n_joints, "q")
        self._actuation.check_in_charge()
        self._physics.sync()
        self._qpos[self._qpos_at], self._qvel[self._dofs] = q, 0.0
        follow_leaders(self._physics.model, self._qpos, self._qpos_at)
        self._env._teleported(self)

    # Kinematics

    @property
    def base_is_fixed(self) -> bool:
        """Whether the base stays where it is as the `Env` steps."""
        return self._upkeep.base_is_fixed

    @property
    def base_pose(self) -> pin.SE3:
        """Where the base body is."""
        return self._physics.body_pose(self._upkeep.base)

    @property
    def tcp_pose(self) -> pin.SE3:
        """Where the TCP truly is, whatever the noise or the chain's belief."""
        return self._upkeep.tcp_pose()

    @property
    def tcp_twist(self) -> Array:
        """The TCP's true linear and angular velocity, the base's motion included."""
        return self._physics.twist(self._upkeep.tip, self.tcp_pose.translation)

    def fk(self, q: ArrayLike) -> pin.SE3:
        """The TCP's pose at `q`, with the base where it is now."""
        return self.base_pose * self._chain.fk_in_base(q)

    def jacobian(self, q: ArrayLike | None = None) -> Array:
        """The (6, n) map from joint velocities to the TCP's twist, at `q` or at present."""
        return self._in_world_axes(
            self._chain.jacobian_in_base(self.jnt_pos_msr if q is None else q)
        )

    def jacobian_dot_v(self) -> Array:
        """The TCP's acceleration at present if no joint accelerates and the base stands still."""
        drift = self._chain.jacobian_dot_v_in_base(self.jnt_pos_msr, self.jnt_vel_msr)
        return self._in_world_axes(drift)

    def _in_world_axes(self, in_base: Array) -> Array:
        return (self.base_pose.rotation @ in_base.reshape(2, 3, -1)).reshape(in_base.shape)

    def ik(
        self,
        target: pin.SE3 | ArrayLike,
        seed: ArrayLike | None = None,
        *,
        avoid_collisions: bool = False,
        position_only: bool = False,
        axes: Sequence[bool] | None = None,
        task_frame: str | pin.SE3 = "world",
        **options: Any,
    ) -> IKResult:
        """Joint positions inside the limits that put the TCP at `target`, near `seed`.

        Args:
            target: A pose in the world; with `position_only`, a point will do.
            seed: Where to start; by default where the robot is.
            avoid_collisions: Accept only answers for which `in_collision` is False.
            position_only: Leave the orientation free.
            axes: Six booleans: which of x, y, z and the rotations about them must match.
            task_frame: Whose axes those are: "world", "tcp" (the target's) or a pose's.
            options: Those of `Chain.ik_in_base`, such as `posture`, `accept` and the tolerances.
        """
        goal = ik_request(self, target, avoid_collisions, position_only, axes, task_frame, options)
        return self._chain.ik_in_base(goal, self.jnt_pos_msr if seed is None else seed, **options)

    def ik_solutions(
        self,
        target: pin.SE3 | ArrayLike,
        count: int,
        seed: ArrayLike | None = None,
        *,
        avoid_collisions: bool = False,
        position_only: bool = False,
        axes: Sequence[bool] | None = None,
        task_frame: str | pin.SE3 = "world",
        **options: Any,
    ) -> list[IKResult]:
        """Up to `count` distinct answers of `ik`, the nearest to `seed` first."""
        goal = ik_request(self, target, avoid_collisions, position_only, axes, task_frame, options)
        seed = self.jnt_pos_msr if seed is None else seed
        return self._chain.ik_solutions_in_base(goal, seed, count, **options)

    def in_collision(self, q: ArrayLike) -> bool:
        """Whether at `q` the robot, or what it holds, would overlap itself or the present scene."""
        q = vector(q, self.n_joints, "q")
        self._physics.sync()
        return self._probe.collides(q, self._gripper._held_bodies() if self._gripper else set())

    # Tool

    @property
    def payload(self) -> pin.Inertia:
        """The declared payload, in the TCP frame."""
        return self._upkeep.payload.copy()

    def set_payload(
        self, mass: float, com: ArrayLike = (0, 0, 0), inertia: ArrayLike | None = None
    ) -> None:
        """Declare the held object to the chain, the sensors and the servos, in place of the last.

        Args:
            mass: In kg; zero clears it, as does a reset.
            com: Its centre of mass in the TCP frame.
            inertia: About that point in TCP axes: a 3x3 matrix or its diagonal; by default none.
        """
        self._upkeep.set_payload(payload_inertia(mass, com, inertia))

    def refresh_model(self) -> None:
        """Read masses, armature, limits and the fingers' pose into the chain again."""
        self._upkeep.refresh()

    @property
    def ft_sensors(self) -> tuple[ForceTorqueSensor, ...]:
        """All its force/torque sensors."""
        return self._sensors

    def ft_sensor(self, name: str | None = None) -> ForceTorqueSensor:
        """The force/torque sensor of that name, or the only one."""
        names = [sensor.name for sensor in self._sensors]
        if not names:
            raise SceneError(
                "The robot has no F/T sensor. Add one with ft_sensor=True on a ready robot, "
                "or with a ForceTorqueSensorSpec in RobotSpec.tool."
            )
        if name is None and len(names) > 1:
            raise SceneError(f"The robot has several F/T sensors. Name one of {listed(names)}.")
        if name is not None and name not in names:
            raise unknown_name("F/T sensor", name, names)
        return self._sensors[0 if name is None else names.index(name)]

    @property
    def has_gripper(self) -> bool:
        """Whether `gripper` can be used."""
        return self._gripper is not None

    @property
    def gripper(self) -> Gripper:
        """Its gripper; `SceneError` if it has none."""
        if self._gripper is None:
            raise SceneError(
                "The robot has no gripper. Add one with gripper=True on a ready robot, "
                "or attach one and name it with a GripperSpec in RobotSpec.tool."
            )
        return self._gripper
