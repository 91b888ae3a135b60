"""Drivers for tests. Their clocks are virtual: each `read` advances the plant by a period."""

import dataclasses
import threading

import numpy as np
import pinocchio as pin

import mjkin
from mjkin import CtrlMode, robots
from mjkin.mjmodel.names import subtree
from tests.scenes import mjcf, scene

PATIENT = 60.0  # s; the watchdog runs on the wall clock, and a test machine may stall
EPOCH = 1.7e9
POSITION, VELOCITY, TORQUE = CtrlMode


def limits(**fields):
    return mjkin.SafetyLimits(**({"command_timeout": PATIENT} | fields))


def gen3_scene(*objects, **fields):
    return scene(robots.kinova_gen3(ft_sensor=True, gripper=True, **fields), objects=list(objects))


def two_link_robot(**fields):
    """A shoulder with a range of ±2 rad, and an endless wrist. Nothing else has a limit."""
    links = """<body name="upper"><joint name="shoulder" axis="0 1 0" range="-114.5916 114.5916"/>
        <geom size="0.02" pos="0.3 0 0" mass="1"/>
        <body name="hand" pos="0.4 0 0"><joint name="wrist" axis="0 1 0"/>
        <geom size="0.02" pos="0.1 0 0" mass="0.5"/></body></body>"""
    return mjkin.RobotSpec(path=mjcf(links), **fields)


def two_links(**fields):
    return scene(two_link_robot(), **fields)


class Recording:
    """Keeps every call in `calls`. `edit` may change a reading, or raise."""

    modes = (POSITION, VELOCITY, TORQUE)
    period = 0.002

    def __init__(self):
        self.stopped = threading.Event()
        self.calls, self.commands, self.sent_at = [], [], []
        self.command, self.time, self.edit = None, EPOCH, lambda reading: reading

    def change_readings(self, **fields):
        self.edit = lambda reading: dataclasses.replace(reading, **fields)

    def write(self, command):
        assert np.isfinite(command.values).all()
        self.calls.append("write")
        self.commands.append(command)
        self.sent_at.append(self.time)
        self.command = command
        self.stopped.clear()

    def stop(self):
        self.calls.append("stop")
        self.command = None
        self.stopped.set()

    def close(self):
        self.calls.append("close")

    @property
    def is_stopped(self):
        return self.calls[-1:] == ["stop"]

    @property
    def sent(self):
        return np.array([command.values for command in self.commands])


class Ideal(Recording):
    """Joints that do just as they are told, and that a torque does not move."""

    def __init__(self, joint_names, q):
        super().__init__()
        self.joint_names, self.q, self.v = joint_names, np.array(q, float), np.zeros(len(q))

    def read(self, timeout):
        self.time += self.period
        command, self.v = self.command, np.zeros_like(self.q)
        if command and command.mode is POSITION:
            self.v = (command.values - self.q) / self.period
        elif command and command.mode is VELOCITY:
            self.v = command.values
        self.q = self.q + self.period * self.v
        return self.edit(mjkin.Reading(self.time, self.q, self.v))


class RigidArm(Recording):
    """The Gen3 in Pinocchio's `aba`, with its joints listed from tip to base.

    Its servos lag by 10 ms. Each period varies by `jitter`, and a share `drops` of the samples is
    lost. `push(tcp_pose, tcp_velocity)` gives a force on the TCP, which the wrist sensor feels.
    """

    def __init__(self, spec, *, jitter=0.0, drops=0.0, adds_gravity=False, q=None):
        super().__init__()
        with mjkin.Env(spec) as env:
            arm = env.create_robot()
            self.chain, self.joint_names = arm.chain, arm.joint_names[::-1]
            self.q = arm.jnt_pos_msr if q is None else np.array(q, float)
            self._sensor, self._tool, self._tcp_T_sensor = _tool_of(arm)
        self.v, self.a, self.torque = np.zeros((3, len(self.q)))
        self.jitter, self.drops, self.adds_gravity = jitter, drops, adds_gravity
        self.push, self.force = lambda pose, velocity: np.zeros(3), np.zeros(3)
        self._data, self._rng = self.chain.model.createData(), np.random.default_rng(0)

    @property
    def tcp_pose(self):
        return self.chain.fk_in_base(self.q)

    def read(self, timeout):
        self._advance()
        while self._rng.random() < self.drops:
            self._advance()
        wrenches = {self._sensor: self._raw_wrench()}
        return self.edit(
            mjkin.Reading(self.time, self.q[::-1], self.v[::-1], self.torque[::-1], wrenches)
        )

    def _advance(self):
        dt = self.period * (1 + self.jitter * self._rng.uniform(-1, 1))
        chain, q, v, command = self.chain, self.q, self.v, self.command
        jacobian = chain.jacobian_in_base(q)[:3]
        self.force = self.push(self.tcp_pose, jacobian @ v)
        outside = self.force @ jacobian + chain.passive_torque(q, v)
        values = None if command is None else command.values[::-1]
        if command is not None and command.mode is TORQUE:
            self.torque = values + self.adds_gravity * chain.gravity(q)
            self.a = pin.aba(chain.model, self._data, q, v, self.torque + outside).copy()
        else:
            if command is None:
                self.a = -100 * v
            else:
                self.a = 200 * ((100 * (values - q) if command.mode is POSITION else values) - v)
            self.torque = chain.inverse_dynamics(q, v, self.a) - outside
        self.v = v + dt * self.a
        self.q, self.time = q + dt * self.v, self.time + dt

    def _raw_wrench(self):
        model, data, frame = self.chain.model, self._data, self.chain.tcp_frame_id
        pin.forwardKinematics(model, data, self.q, self.v, self.a)
        base_R_tcp = pin.updateFramePlacement(model, data, frame).rotation
        twist = pin.getFrameVelocity(model, data, frame)
        acceleration = pin.getFrameAcceleration(model, data, frame)
        acceleration.linear = acceleration.linear - model.gravity.linear @ base_R_tcp
        pushed = pin.Force(self.force @ base_R_tcp, np.zeros(3))
        carrying = self._tool * acceleration + self._tool.vxiv(twist) - pushed
        return self._tcp_T_sensor.actInv(carrying).vector


def _tool_of(arm):
    """The sensor's name, and the inertia beyond it and its pose, both in the TCP frame."""
    model, data, sensor = arm.env.model, arm.env.data, arm.ft_sensor()
    site = model.sensor("ft_force").objid[0]
    tool = pin.Inertia.Zero()
    for body in subtree(model, model.site_bodyid[site]):
        own = pin.Inertia(model.body_mass[body], np.zeros(3), np.diag(model.body_inertia[body]))
        tool += pin.SE3(data.ximat[body].reshape(3, 3), data.xipos[body]).act(own)
    return sensor.name, arm.tcp_pose.actInv(tool), arm.tcp_pose.actInv(sensor.pose)


class Twin(Recording):
    """A second, simulated `Env` as the real world, for contacts and a gripper."""

    def __init__(self, spec, *, reports_force=True):
        super().__init__()
        self.world = mjkin.Env(spec)
        self.arm, self.reports_force = self.world.create_robot(), reports_force
        self.joint_names, self.period = self.arm.joint_names, spec.timestep

    def write(self, command):
        super().write(command)
        arm, gripper = self.arm, self.arm.gripper
        port = {POSITION: arm.jnt_pos_cmd, VELOCITY: arm.jnt_vel_cmd, TORQUE: arm.jnt_trq_cmd}
        port[command.mode][:], arm.ctrl_mode = command.values, command.mode
        grip = command.gripper_width, command.gripper_force, command.gripper_speed
        if grip[0] is not None and grip != (gripper.command, gripper.force, gripper.speed):
            gripper.command, gripper.force, gripper.speed = grip

    def stop(self):
        if self.command is not None:
            self.arm.set_control_mode(POSITION)
        super().stop()

    def read(self, timeout):
        self.world.step()
        arm, sensor, self.time = self.arm, self.arm.ft_sensor(), self.world.time
        force = arm.gripper.measured_force if self.reports_force else None
        joints = arm.jnt_pos_msr, arm.jnt_vel_msr, arm.jnt_trq_msr
        return self.edit(
            mjkin.Reading(
                self.time, *joints, {sensor.name: sensor.wrench}, arm.gripper.width, force
            )
        )
