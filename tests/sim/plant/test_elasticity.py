"""Elasticity and backlash between motor and link, against their closed forms."""

import dataclasses
import pickle

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mjkin
from mjkin import CtrlMode, DriveSpec, controllers, robots
from tests.scenes import DOWN, MODES, cell, cube, mjcf, pendulum, scene, state_of, tcp_travel

ELASTIC = DriveSpec(stiffness=[12e3] * 4 + [4e3] * 3, backlash=0.001)


def axis(link, rotor, kind="hinge", *, timestep=0.001, options=None, **drive):
    """One joint without gravity, in torque mode. Its file is in degrees, and has odd defaults."""
    body = f"""<body name="link"><joint name="j" class="plain" type="{kind}" axis="0 0 1"/>
        <inertial pos="0 0 0" mass="{link}" diaginertia="{link} {link} {link}"/></body>"""
    defaults = """<default><joint stiffness="9" damping="9" frictionloss="9" range="1 2" ref="1"/>
        <tendon damping="9" frictionloss="9" range="1 2"/><default class="plain">
        <joint stiffness="0" damping="0" frictionloss="0" limited="false" ref="0"/></default>
        </default>"""
    robot = mjkin.RobotSpec(path=mjcf(body, defaults), armature=rotor, drive=DriveSpec(**drive))
    env = mjkin.Env(scene(robot, timestep=timestep, gravity=(0, 0, 0), options=options or {}))
    arm = env.create_robot()
    arm.set_control_mode(CtrlMode.TORQUE)
    return env, arm


def link_position(arm):
    pose = arm.tcp_pose
    return pose.translation[2] + np.arctan2(pose.rotation[1, 0], pose.rotation[0, 0])


def deflections(arm, seconds):
    seen = []
    arm.env.run(lambda: seen.append(link_position(arm) - arm.jnt_pos_msr[0]), duration=seconds)
    return np.array(seen)


@pytest.mark.parametrize("timestep", [0.0005, 0.002])
@pytest.mark.parametrize(("link", "kind"), [(1e-4, "hinge"), (1, "hinge"), (400, "slide")])
def test_motor_and_link_resonate_as_two_masses(link, kind, timestep):
    rotor, omega, ratio = link / 2, 2 * np.pi * 15, 0.05
    reduced = link * rotor / (link + rotor)
    drive = {"stiffness": reduced * omega**2, "damping": 2 * ratio * omega * reduced}
    env, arm = axis(link, rotor, kind, timestep=timestep, **drive)
    arm.jnt_trq_cmd = [link]
    seen = deflections(arm, 0.2)
    t = timestep * (np.arange(len(seen)) + 0.5)  # semi-implicit Euler is half a step ahead
    static = -link * link / (link + rotor) / drive["stiffness"]
    damped = omega * np.sqrt(1 - ratio**2)
    swing = np.cos(damped * t) + ratio * omega / damped * np.sin(damped * t)
    assert_allclose(seen / static, 1 - np.exp(-ratio * omega * t) * swing, atol=40 * timestep)
    assert not any("stiff" in note for note in env.notes)


@pytest.mark.parametrize("integrator", ["implicit", "implicitfast", "discrete"])
@pytest.mark.parametrize("stiffness", [None, 300, 1e9])
def test_the_link_starts_sagged_and_the_ports_read_the_motor(stiffness, integrator):
    robot = pendulum(armature=0.2, drive=DriveSpec(stiffness=stiffness, backlash=0.02))
    env = mjkin.Env(scene(robot, options={"integrator": integrator}))
    arm = env.create_robot()
    for q in (0.0, 2.5):
        arm.set_joint_pos([q])
        angle = np.arctan2(arm.tcp_pose.rotation[0, 2], arm.tcp_pose.rotation[0, 0])
        load = 9.81 * np.cos(angle)
        assert angle - q == pytest.approx(
            0.01 * np.sign(load) + load / (stiffness or np.inf), abs=1e-6
        )
        assert arm.jnt_pos_msr == [q]
        env.run(duration=0.3)
        assert_allclose([env.data.qpos[0], env.data.qpos.sum()], [q, angle], atol=3e-4)
    notes = " ".join(env.notes)
    assert ("too stiff for a timestep" in notes) == (stiffness == 1e9)
    assert ("far beyond its backlash" in notes) == (not stiffness and integrator != "discrete")


@pytest.mark.parametrize("integrator", ["Euler", "RK4", "implicitfast"])
def test_a_spring_too_stiff_for_the_step_moves_as_the_rigid_joint(integrator):
    _, arm = axis(1e-3, 1e-3, stiffness=1e7, timestep=0.002, options={"integrator": integrator})
    arm.jnt_trq_cmd = [2e-3]
    assert np.abs(deflections(arm, 0.5)).max() < 1e-9
    assert_allclose(arm.jnt_vel_msr, 0.5, rtol=1e-4)


@pytest.mark.parametrize(("kind", "stiffness"), [("hinge", None), ("slide", None), ("hinge", 1e3)])
def test_the_motor_crosses_the_play_alone(kind, stiffness):
    _, arm = axis(1.0, 0.1, kind, backlash=0.04, stiffness=stiffness, damping=0)
    arm.jnt_trq_cmd = [0.1]
    arm.env.run(duration=0.19)
    assert_allclose(arm.jnt_pos_msr, 0.19 * 0.191 / 2, rtol=0.01)
    assert abs(link_position(arm)) < 1e-4
    impact = 0.2 * np.sqrt(0.1 / 1.1 / stiffness) if stiffness else 0  # at 0.2 rad/s
    assert deflections(arm, 0.5).min() == pytest.approx(-0.02 - impact, abs=3e-4)
    assert link_position(arm) > 0.01


def test_a_stiff_servo_does_not_push_through_the_backlash():
    servo = mjkin.CtrlModeSpec(mode=CtrlMode.POSITION, kp=1e6, kv=1e5)
    env = mjkin.Env(scene(pendulum(modes=[servo], armature=0.01, drive=DriveSpec(backlash=0.001))))
    env.create_robot().jnt_pos_cmd = [0.1]
    assert max(env.step() and abs(env.data.qpos[1]) for _ in range(300)) < 0.003  # a step's travel


def test_the_belief_is_the_rigid_arms(models):
    path = models / "urdf/panda/example-robot-data/robots/panda_description/urdf/panda.urdf"
    rigid = mjkin.RobotSpec(path=path)
    expected = mjkin.Env(scene(rigid)).create_robot()
    env = mjkin.Env(scene(dataclasses.replace(rigid, drive=ELASTIC)))
    arm, q = env.create_robot(), np.linspace(-1, 1, 7)
    arm.refresh_model()
    assert any("have no armature" in note for note in env.notes)
    assert arm.joint_names == expected.joint_names
    assert arm.fk(q).isApprox(expected.fk(q))
    assert_allclose(arm.chain.mass_matrix(q), expected.chain.mass_matrix(q), atol=1e-6)
    assert_array_equal(arm.servo_gains, expected.servo_gains)
    assert tcp_travel(arm, 0.2) < 1e-4


@pytest.mark.parametrize("mode", MODES)
def test_nothing_jumps(mode):
    drive = dataclasses.replace(ELASTIC, bandwidth_hz=80)
    env, arm = cell(drive=drive)
    arm.set_control_mode(mode)
    for change in (
        lambda: None,
        lambda: arm.set_joint_pos(arm.jnt_pos_msr + 0.2),
        lambda: env.add_object(cube("other", (1, 1, 0.02))),
        lambda: arm.set_control_mode(MODES[MODES.index(mode) - 1]),
        lambda: env.reset("retract"),
    ):
        change()
        assert 2e-4 < np.linalg.norm(mjkin.pose_error(arm.tcp_pose, arm.fk(arm.jnt_pos_msr))) < 0.01
        assert tcp_travel(arm, 0.03) < 5e-5  # the believed gravity is that of the unbent arm


def test_an_elastic_arm_grasps_and_is_logged_saved_and_replayed(tmp_path):
    env, arm = cell(drive=ELASTIC)
    grasp = arm.ik(mjkin.pose((0.5, 0, 0.03), DOWN), avoid_collisions=True)
    assert not arm.in_collision(grasp.q)
    assert arm.in_collision(arm.ik(mjkin.pose((0.4, 0.2, -0.03), DOWN)).q)
    arm.set_joint_pos(grasp.q)
    env.run(arm.gripper.grasp())
    with mjkin.TrialLog(env, tmp_path / "lift.mcap"):
        env.run(controllers.JointServo(arm).move_to(arm.ik(mjkin.pose((0.5, 0, 0.1), DOWN)).q))
    assert arm.held_bodies == ["cube"]
    assert env.body_pose("cube").translation[2] > 0.08
    trial = mjkin.load_trial(tmp_path / "lift.mcap")
    _, data = trial.state_at(trial.span[1])
    assert_allclose(data.site("g_pinch").xpos, arm.tcp_pose.translation, atol=2e-4)
    mjkin.render_trial(trial, tmp_path / "lift.mp4", size=(64, 48), fps=2)
    assert (tmp_path / "lift.mp4").stat().st_size

    snapshot = pickle.loads(pickle.dumps(env.snapshot()))
    ends = []
    for _ in range(2):
        env.restore(snapshot)
        env.run(duration=0.05)
        ends.append(state_of(env))
    assert ends[0] == ends[1]


def test_a_saved_model_is_elastic_in_mujoco_and_in_mjkin(tmp_path):
    env = mjkin.Env(scene(pendulum(drive=DriveSpec(stiffness=500, backlash=0.01), prefix="r_")))
    env.save_model(tmp_path / "elastic.xml")
    model = mujoco.MjModel.from_xml_path(str(tmp_path / "elastic.xml"))
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_step(model, data, 50)
    env.run(duration=0.05)
    assert_allclose(data.qpos, env.data.qpos, rtol=1e-9)

    again = mjkin.RobotSpec(path=tmp_path / "elastic.xml", prefix="x_")
    arm = mjkin.Env(scene(again)).create_robot()
    assert arm.joint_names == ["x_r_hinge"]
    assert_allclose(arm.chain.mass_matrix([0]), 0.51)
    assert tcp_travel(arm, 0.1) < 1e-5
    with pytest.raises(mjkin.SceneError, match="elastic already"):
        mjkin.Env(scene(dataclasses.replace(again, drive=DriveSpec(stiffness=1))))


def test_only_the_named_joints_are_elastic():
    env = mjkin.Env(scene(robots.kinova_gen3(drive=DriveSpec(stiffness={"joint_2": 1e3}))))
    assert (env.model.nv, env.create_robot().n_joints) == (8, 7)


def test_what_cannot_be_simulated_is_refused():
    drive = DriveSpec(stiffness=100)
    gimbal = mjcf('<body><joint name="a"/><joint name="b" axis="1 0 0"/><geom size=".1"/></body>')
    with pytest.raises(mjkin.SceneError, match="'a' cannot have a stiffness"):
        mjkin.Env(scene(mjkin.RobotSpec(path=gimbal, drive=drive)))
    with pytest.raises(mjkin.SceneError, match="unstable on its light motor"):
        mjkin.Env(scene(pendulum(armature=1e-4, drive=drive), options={"integrator": "Euler"}))
    with pytest.raises(mjkin.SceneError, match="flags on"):
        mjkin.Env(scene(pendulum(drive=drive), options={"spring": False}))
