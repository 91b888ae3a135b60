import threading
import time

import numpy as np
import pytest
from rclpy.qos import qos_profile_system_default

import mjkin
from mjkin import Command, CtrlMode, robots
from mjkin.ros import GripperJoint, RosDriver
from mjkin.ros.joint_order import offer_joint_order
from mjkin.ros.node import Node, message_class, stamp
from tests.ros.isolated.rigs import JOINTS, PATIENT, SAFETY, eventually, serving
from tests.scenes import scene

POSITION, VELOCITY, TORQUE = CtrlMode
EPOCH = 1_700_000_000 * 10**9


class Ros2Control:
    """The topics of a robot, with ros2_control's QoS. `state` is published every 10 ms."""

    def __init__(
        self,
        controllers=("forward_position_controller", "forward_velocity_controller"),
        joints=("a", "b"),
    ):
        self.state = {"name": ["b", "other", "a"], "position": [2.0, 9.0, 1.0]}
        self.others, self.wrench, self.stamp_step = None, None, 10**7
        self.commands = {name: [] for name in controllers}
        self._node, self._is_over, qos = Node("robot", ""), False, qos_profile_system_default
        self._joints = self._node.publisher("sensor_msgs/JointState", "joint_states", qos)
        self._second = self._node.publisher("sensor_msgs/JointState", "joint_states", qos)
        topic = "force_torque_sensor_broadcaster/wrench"
        self._wrench = self._node.publisher("geometry_msgs/WrenchStamped", topic, qos)
        for name, got in self.commands.items():
            self._node.subscribe(
                "std_msgs/Float64MultiArray", f"{name}/commands",
                lambda message, got=got: got.append(list(message.data)), qos,
            )  # fmt: skip
            if joints:
                offer_joint_order(self._node, f"{name}/commands", joints)
        self._thread = threading.Thread(target=self._run)

    def _run(self):
        now = EPOCH
        while not self._is_over:
            now += self.stamp_step
            for publisher, fields in (self._joints, self.state), (self._second, self.others):
                if fields:
                    message = message_class("sensor_msgs/JointState")(**fields)
                    stamp(message.header.stamp, now)
                    publisher.publish(message)
            if self.wrench:
                message = message_class("geometry_msgs/WrenchStamped")()
                f, m = message.wrench.force, message.wrench.torque
                f.x, f.y, f.z, m.x, m.y, m.z = self.wrench
                self._wrench.publish(message)
            time.sleep(0.01)
            self._node.spin_once(0)

    def last(self, controller):
        return next(reversed(self.commands[controller]), None)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._is_over = True
        self._thread.join()
        self._node.close()


def connect(names=("a", "b"), **options):
    return RosDriver(names, **({"connect_timeout": PATIENT} | options))


def test_states_are_matched_by_name_and_commands_go_in_the_controllers_order():
    with Ros2Control(("forward_position_controller", "gripper_controller"), ("b", "a")) as robot:
        robot.state |= {"velocity": [0.2, 0.9, 0.1], "effort": [np.nan] * 3}
        robot.others = {"name": ["knuckle"], "position": [0.2]}
        robot.wrench = 1.0, 2.0, 3.0, 4.0, 5.0, 6.0
        knuckle = GripperJoint("knuckle", (0, 0.8), (0.08, 0))
        with connect(ft_sensor="wrist", gripper=knuckle) as driver:
            assert (driver.modes, driver.period, driver.lockstep) == ((POSITION,), 0.01, False)
            reading = driver.read(PATIENT)
            np.testing.assert_array_equal(
                [reading.position, reading.velocity], [(1, 2), (0.1, 0.2)]
            )
            assert reading.torque is None and reading.gripper_width == pytest.approx(0.06)
            assert reading.wrenches == {"wrist": (-1, -2, -3, -4, -5, -6)}
            driver.stop()
            assert driver.read(PATIENT).time > reading.time
            assert robot.last("forward_position_controller") is None

            command = Command(POSITION, np.array([1.1, 2.1]), 0.02, 40.0, 0.1)
            eventually(
                lambda: all(robot.commands.values()),
                lambda: (driver.write(command), driver.read(PATIENT)),
            )
            assert robot.last("forward_position_controller") == [2.1, 1.1]
            assert robot.last("gripper_controller") == pytest.approx([0.6])
            with pytest.raises(mjkin.DriverError, match="modes"):
                driver.write(Command(VELOCITY, np.zeros(2)))

            robot.wrench, driver.fault = None, "protective stop"
            eventually(lambda: not driver.read(PATIENT).wrenches)
            assert driver.read(PATIENT).fault == "protective stop"


def test_an_exception_in_a_users_callback_is_raised_by_read():
    with Ros2Control(), connect(period=0.01) as driver:
        errors = [KeyError("mine")]

        def callback(message):
            if errors:
                raise errors.pop()

        kind = message_class("sensor_msgs/JointState")
        driver.node.create_subscription(kind, "joint_states", callback, qos_profile_system_default)
        with pytest.raises(mjkin.DriverError, match="mine"):
            eventually(lambda: not driver.read(PATIENT))
        assert driver.read(PATIENT).position[0] == 1


def test_a_stop_holds_in_the_mode_of_the_last_command():
    with Ros2Control() as robot, connect(modes=[POSITION, VELOCITY], period=PATIENT) as driver:
        driver.write(Command(POSITION, np.array([1.1, 2.1])))
        driver.stop()
        eventually(lambda: robot.last("forward_position_controller") == [1, 2])
        moving = Command(VELOCITY, np.ones(2))
        eventually(
            lambda: robot.last("forward_velocity_controller") == [1, 1],
            lambda: (driver.write(moving), driver.read(PATIENT)),
        )
        driver.close()
        eventually(lambda: robot.last("forward_velocity_controller") == [0, 0])


def test_without_fresh_states_a_stop_does_not_send_the_arm_back(caplog):
    with Ros2Control(joints=None) as robot, connect(period=0.01) as driver:
        assert "in this order: 'a', 'b'" in caplog.text
        robot.stamp_step = 0
        with pytest.raises(TimeoutError, match="/joint_states"):
            while True:
                driver.read(0.3)
        driver.write(Command(POSITION, np.array([1.1, 2.1])))
        sent = robot.commands["forward_position_controller"]
        eventually(lambda: len(sent) > 2, lambda: (driver.stop(), time.sleep(0.02)))
        assert all(command == [1.1, 2.1] for command in sent)


def test_a_velocity_that_is_not_measured_is_differentiated_across_a_wrap():
    with Ros2Control() as robot:
        robot.state = {"name": ["a", "b"], "position": [3.14, 0.0], "velocity": [np.nan] * 2}
        with connect(period=0.01) as driver:
            seen = []
            driver._listener._on_sample = lambda: seen.append(driver._listener.joints)
            eventually(lambda: seen)
            robot.state = robot.state | {"position": [-3.14, -0.001]}
            eventually(lambda: seen[-1].q[0] < 0)
    at = next(index for index, sample in enumerate(seen) if sample.q[0] < 0)
    travel = seen[at].v * 1e-9 * (seen[at].stamp - seen[at - 1].stamp)
    np.testing.assert_allclose(travel, (2 * np.pi - 6.28, -0.001))


def test_errors_name_the_topic_or_the_joints():
    with pytest.raises(mjkin.DriverError, match=r"Nothing came on /arm/joint_states.*ros2 topic"):
        connect(namespace="arm", connect_timeout=0.1)
    with Ros2Control(), pytest.raises(mjkin.DriverError, match="has the joints 'a', 'b', but"):
        connect(["a", "other"], period=0.01)
    with Ros2Control(["another_controller"]):

        def outcome(timeout, *names, **options):
            try:
                with connect(*names, connect_timeout=timeout, period=0.01, **options) as driver:
                    driver.write(Command(POSITION, np.zeros(2)))
            except mjkin.DriverError as error:
                return str(error)

        for expected, names, options in [
            ("Its joints are 'b', 'other', 'a'", ("a", "c"), {}),
            ("Nothing came on /force_torque_sensor_b", ("a", "b"), {"ft_sensor": "wrist"}),
            ("Nothing subscribes to /forward_position_controller/commands", ("a", "b"), {}),
        ]:  # discovery takes longer on a busy machine
            assert any(expected in outcome(t, names, **options) for t in (0.5, 2, 8, 30))


@pytest.mark.parametrize("adds_gravity", [False, True])
def test_a_stop_in_torque_mode_brakes_and_holds_by_torque_alone(adds_gravity):
    spec = robots.kinova_gen3(gripper=True)
    gravity = (0, 0, 0 if adds_gravity else -9.81)  # what is left of it
    with mjkin.Env(scene(spec, gravity=gravity)) as world, serving(world, lockstep=True):
        arm, chain = world.robots[0], mjkin.load_chain(spec)
        world.bind_wrench(arm.tip_body).wrench = (0, 0, -2, 0, 0, 0)  # the chain lacks this load
        driver = connect(JOINTS[::-1], modes=[TORQUE], chain=chain, adds_gravity=adds_gravity)
        with driver:
            names = list(range(7))[::-1]
            push = chain.mass_matrix(q := arm.jnt_pos_msr) @ np.full(7, 10.0)
            for _ in range(25):
                driver.write(Command(TORQUE, (push + (not adds_gravity) * chain.gravity(q))[names]))
                assert driver.lockstep and driver.period == 0.002
                stopped = driver.read(PATIENT)
            assert np.abs(stopped.velocity).min() > 0.2
            driver.stop()
            readings = [driver.read(PATIENT) for _ in range(350)]
            assert arm.ctrl_mode is TORQUE
    assert np.abs([each.position - stopped.position for each in readings]).max() < 0.06
    assert np.abs(readings[-1].velocity).max() < 0.005


def test_an_exception_in_a_task_leaves_a_real_time_arm_standing():
    spec = scene(robots.kinova_gen3())
    with mjkin.Env(spec) as world, serving(world, rate=100, command_timeout=PATIENT):
        driver = connect(JOINTS, modes=[VELOCITY])
        with mjkin.Env(spec, driver=driver, safety=SAFETY) as env:
            arm = env.create_robot()

            def task():
                arm.jnt_vel_cmd = (0.05, 0, 0, 0, 0, 0, 0)
                yield from env.wait_until(lambda: arm.jnt_vel_msr[0] > 0.04, PATIENT)
                raise RuntimeError

            with pytest.raises(RuntimeError):
                env.run(task())
            eventually(lambda: np.abs(driver.read(PATIENT).velocity).max() < 1e-4)
            assert world.robots[0].ctrl_mode is VELOCITY
