"""The servo modes compensate what the belief knows, and nothing else."""

import copy

import mujoco
import numpy as np
import pinocchio as pin
import pytest
from numpy.testing import assert_allclose

import mjkin
from mjkin import CtrlMode, robots
from tests.scenes import GEN3_HOME, mjcf, pendulum, scene, tcp_travel

SERVO = '<position joint="hinge" kp="400" kv="30"/>'


def gen3_with_a_load():
    load = mjcf('<body name="load"><geom size=".02" pos=".01 0 .03" mass="0.001"/></body>')
    env = mjkin.Env(scene(robots.kinova_gen3(attachments=[mjkin.AttachmentSpec(path=load)])))
    return env, env.create_robot()


def test_an_undeclared_mass_sags_as_the_same_weight_applied_as_a_force():
    (env, loaded), (other, pushed) = gen3_with_a_load(), gen3_with_a_load()
    env.model.body("load").mass += 3
    env.refresh()
    other.bind_wrench("load").wrench = (0, 0, -3 * 9.81, 0, 0, 0)
    for each in (env, other):
        each.run(duration=3)
    assert loaded.fk(GEN3_HOME).translation[2] - loaded.tcp_pose.translation[2] > 1e-3
    assert_allclose(loaded.jnt_pos_msr, pushed.jnt_pos_msr, atol=1e-9)
    loaded.refresh_model()
    env.run(duration=3)
    assert_allclose(loaded.jnt_pos_msr, GEN3_HOME, atol=1e-4)


def test_velocity_mode_creeps_under_what_the_belief_lacks():
    env = mjkin.Env(scene(pendulum('<velocity joint="hinge" kv="500"/>'), gravity=(0, 0, 0)))
    arm = env.create_robot()
    arm.set_control_mode(CtrlMode.VELOCITY)
    arm.jnt_vel_cmd = [1.0]
    env.model.joint("hinge").damping, env.model.joint("hinge").frictionloss = 25, 10
    env.refresh()
    env.run(duration=0.1)
    assert arm.jnt_vel_msr == pytest.approx([(500 - 10) / (500 + 25)])
    arm.refresh_model()
    env.run(duration=0.1)
    assert arm.jnt_vel_msr == pytest.approx([1.0])


def test_a_users_model_without_the_tool_warns_and_sags_until_the_tool_is_declared(caplog):
    env = mjkin.Env(scene(pendulum(SERVO)))
    right = env.create_robot().chain.model.copy()
    env.create_robot_from_model(right, ["hinge"])
    assert "kg" not in caplog.text
    light = right.copy()
    light.inertias[1] = pin.Inertia(1.5, np.array([0.5, 0, 0]), np.eye(3) * 0.01)
    arm = env.create_robot_from_model(light, ["hinge"])
    assert "1.5 kg and the scene's 2 kg" in caplog.text
    env.run(duration=2)
    (q,) = arm.jnt_pos_msr
    assert 400 * q == pytest.approx(0.5 * 9.81 * 0.5 * np.cos(q))
    arm.set_payload(0.5, (0.5, 0, 0))
    env.run(duration=2)
    assert arm.jnt_pos_msr == pytest.approx([0], abs=1e-9)


@pytest.mark.parametrize("mode", [CtrlMode.POSITION, CtrlMode.VELOCITY])
def test_believed_springs_are_compensated(mode):
    env = mjkin.Env(scene(pendulum(SERVO, joint='stiffness="50" springref="20" damping="3"')))
    arm = env.create_robot()
    arm.set_control_mode(mode)
    assert tcp_travel(arm, 0.3) < 1e-12


def overshoots(env, arm, step, seconds):
    """Of a step of the first joint, as a share of it: in mjkin, and in plain MuJoCo."""
    model, plain = env.model, copy.copy(env.data)
    at = model.joint(arm.joint_names[0]).qposadr[0]
    goal = arm.jnt_pos_cmd[0] = arm.jnt_pos_msr[0] + step
    plain.ctrl[0] = goal
    seen = []
    for _ in range(round(seconds / env.timestep)):
        env.step()
        mujoco.mj_step(model, plain)
        seen.append((env.data.qpos[at], plain.qpos[at]))
    assert seen[-1][0] == pytest.approx(goal, abs=1e-4)
    return np.maximum(np.max(seen, axis=0) - goal, 0) / step


def test_the_viperx_overshoots_no_more_than_in_plain_mujoco(models):
    file = models / "menagerie" / "trossen_vx300s" / "vx300s.xml"
    env = mjkin.Env(scene(mjkin.RobotSpec(path=file)))
    ours, plain = overshoots(env, env.create_robot(), 0.1, 1.5)
    assert ours <= plain < 1e-4


@pytest.mark.parametrize("damping", ["8", "30", "6 2 1"])
@pytest.mark.parametrize("delay", [0, 0.01])
def test_a_servo_that_relies_on_joint_damping_keeps_it(damping, delay):
    servo = '<position joint="hinge" kp="100"/>'
    robot = pendulum(servo, joint=f'damping="{damping}"', command_delay=delay)
    env = mjkin.Env(scene(robot, gravity=(0, 0, 0), timestep=0.002))
    ours, plain = overshoots(env, env.create_robot(), 0.1, 2.5)
    assert ours == pytest.approx(plain, abs=1e-9)


def test_velocity_mode_is_stable_when_the_believed_damping_is_too_high():
    robot = pendulum('<velocity joint="hinge" kv="2"/>', joint='damping="20"')
    env = mjkin.Env(scene(robot, gravity=(0, 0, 0)))
    arm = env.create_robot()
    arm.chain.model.damping = np.array([30.0])
    arm.set_control_mode(CtrlMode.VELOCITY)
    arm.jnt_vel_cmd = [0.1]
    env.run(duration=1)
    assert arm.jnt_vel_msr == pytest.approx([0.1 * (2 + 30) / (2 + 20)])


def test_a_chain_with_a_branch_among_its_joints_is_held():
    ball = '<geom size=".05" pos=".2 0 0"/>'
    file = mjcf(
        f"""<body name="upper"><joint axis="0 1 0"/>{ball}
        <body pos="0 .3 0"><joint axis="0 0 1" ref="30"/>{ball}</body>
        <body name="lower" pos=".4 0 0"><joint axis="0 1 0"/>{ball}</body></body>"""
    )
    arm = mjkin.Env(scene(mjkin.RobotSpec(path=file))).create_robot("world", "lower")
    arm.set_joint_pos([0.3, -0.9])
    assert tcp_travel(arm, 0.2) < 1e-9
