import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mjkin
from mjkin import CtrlMode, robots
from mjkin.ros import RosBridge, RosDriver
from mjkin.ros.node import Node, message_class
from tests.ros.isolated.rigs import JOINTS, PATIENT, eventually, serving
from tests.scenes import scene

ROOT = Path(__file__).parents[3]
ARRAY = "std_msgs/Float64MultiArray"


def test_a_plain_node_moves_the_arm_and_finds_a_ball_in_its_images():
    ball = mjkin.SceneObject(
        name="ball", shape=mjkin.Shape.SPHERE, size=(0.03,), pos=(0.9, 0.55, 0.45), fixed=True,
        rgba=(1, 0, 0, 1),
    )  # fmt: skip
    camera = mjkin.CameraSpec(name="side", pos=(1.5, 0.3, 0.7), look_at=(0.8, 0.4, 0.3), fovy=50)
    gen3 = robots.kinova_gen3(ft_sensor=True, gripper=True, pos=(0, -0.3, 0.1), quat=(0, 0, 1, 2))
    command = [sys.executable, Path(__file__).with_name("plain_node.py"), "0.03"]
    with (
        mjkin.Env(scene(gen3, objects=[ball], cameras=[camera])) as env,
        RosBridge(env, rate=100, cameras=["side"], image_size=(320, 240)) as bridge,
        subprocess.Popen(command, stdout=subprocess.PIPE) as node,
    ):
        bridge.serve(2 * PATIENT, until=lambda: node.poll() is not None)
        node.kill()
        seen, arm = json.load(node.stdout), env.robots[0]

        assert not seen["imports_mjkin"]
        np.testing.assert_allclose(arm.jnt_pos_msr, seen["goal"], atol=2e-4)
        assert seen["names"][:7] == JOINTS and len(seen["names"]) > 7
        before, after, clock = seen["times"]
        assert before + 0.95 < after <= clock <= env.time + bridge.period
        assert seen["tcp"][0] == arm.base_body
        np.testing.assert_allclose(seen["tcp"][1], arm.chain.fk_in_base(seen["goal"]), atol=1e-3)
        tool = env.model.body_subtreemass[
            env.model.site_bodyid[env.model.sensor("ft_force").objid[0]]
        ]
        weight = arm.ft_sensor().pose.rotation @ seen["force"]
        np.testing.assert_allclose(weight, (0, 0, -9.81 * tool), atol=0.1)

    np.testing.assert_allclose(seen["ball"], ball.pos, atol=1e-3)
    frame = "side_optical_frame"
    assert seen["images"] == [[frame, "rgb8", 960], [frame, "32FC1", 1280]]
    assert seen["info"] == [frame, 320, 240]
    focal = 120 / np.tan(np.radians(25))
    k = [[focal, 0, 159.5], [0, focal, 119.5], [0, 0, 1]]
    np.testing.assert_allclose(np.reshape(seen["k"], (3, 3)), k, atol=1e-3)
    np.testing.assert_allclose(np.reshape(seen["p"], (3, 4)), k @ np.eye(3, 4), atol=1e-3)


@pytest.fixture
def bench():
    """A bridge in lockstep, and a function that sends it a message and serves it for a period."""
    node, publishers = Node("peer", ""), {}
    with (
        mjkin.Env(scene(robots.kinova_gen3(gripper=True))) as env,
        RosBridge(env, lockstep=True, rate=50) as bridge,
    ):

        def send(topic, data=None, kind=ARRAY, steps=True):
            if topic not in publishers:
                publishers[topic] = node.publisher(kind, topic, 100)
                eventually(publishers[topic].get_subscription_count)
            publishers[topic].publish(
                message_class(kind)(**({} if data is None else {"data": data}))
            )
            if steps:
                bridge.serve(bridge.period)

        def step(count):
            for _ in range(count):
                send("mjkin/step", kind="std_msgs/Empty")

        yield env.robots[0], send, step
    node.close()


@pytest.mark.parametrize(("topic", "value"), [("velocity", 0.3), ("effort", 0.0)])
def test_the_arm_is_held_when_commands_stop(bench, topic, value):
    arm, send, step = bench
    send(f"forward_{topic}_controller/commands", [value] * 7)
    step(3)
    assert arm.env.time == pytest.approx(0.08)
    assert arm.ctrl_mode is not CtrlMode.POSITION and np.abs(arm.jnt_vel_msr).max() > 0.2
    step(2)
    held_at = arm.jnt_pos_cmd.copy()
    step(40)
    assert arm.ctrl_mode is CtrlMode.POSITION
    np.testing.assert_allclose(arm.jnt_pos_msr, held_at, atol=1e-3)


def test_bad_messages_are_dropped_with_a_warning(bench, caplog):
    arm, send, step = bench
    q, grip = arm.jnt_pos_msr, (arm.gripper.command, arm.gripper.force)
    send("forward_position_controller/commands", [0.0] * 6)
    send("forward_effort_controller/commands", [np.nan] * 7)
    send("gripper_controller/commands", [0.01, -5.0], steps=False)
    eventually(lambda: "gripper_controller/commands was dropped" in caplog.text, lambda: step(1))
    assert "must be 7 numbers" in caplog.text and "must be finite" in caplog.text
    assert (arm.gripper.command, arm.gripper.force) == grip
    np.testing.assert_allclose(arm.jnt_pos_msr, q, atol=1e-5)


def test_several_robots_have_topics_under_their_prefixes():
    specs = [robots.kinova_gen3(prefix=p, pos=(0, y, 0)) for p, y in (("left_", 1), ("right_", -1))]
    with mjkin.Env(scene(*specs)) as env:
        left, right = (env.create_robot(prefix=spec.prefix) for spec in specs)
        with pytest.raises(mjkin.SceneError, match="one robot"):
            RosBridge(env, lockstep=True)
        with pytest.raises(mjkin.SceneError, match="namespace"):
            RosBridge(env, namespace="two words")
        home = left.jnt_pos_msr
        with (
            serving(env, rate=100, namespace="cell"),
            RosDriver(right.joint_names, namespace="cell/right", connect_timeout=PATIENT) as driver,
        ):
            assert (driver.period, driver.lockstep) == (0.01, False)
            driver.write(mjkin.Command(CtrlMode.POSITION, home + 0.02))
            eventually(lambda: np.allclose(driver.read(PATIENT).position, home + 0.02, atol=1e-3))
        np.testing.assert_allclose(left.jnt_pos_msr, home, atol=1e-4)


def test_the_manual_runs_against_the_command(tmp_path):
    blocks = re.findall(
        r"^```py\n(.*?)^```", (ROOT / "docs/ros.md").read_text("utf-8"), re.M | re.S
    )
    command = [sys.executable, "-m", "mjkin", "ros", robots.kinova_gen3().path]
    options = ["--lockstep", "--rate", "100"]
    with subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert "100 Hz, in lockstep" in server.stdout.readline()
            # The manual's timeout is for a machine that does not stall.
            driving = blocks[0].replace("speed=0.5", f"speed=0.5, command_timeout={PATIENT}")
            exec(driving, names := {})
        finally:
            server.send_signal(signal.SIGINT)
        output = server.stdout.read()
    assert server.returncode == 130
    assert " ".join(JOINTS) in output and "/forward_position_controller/commands" in output
    np.testing.assert_allclose(names["reached"], names["goal"].translation, atol=1e-3)
    for block in blocks[1:]:
        exec(block, names)
