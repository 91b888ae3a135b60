"""Every law on a plant that is not MuJoCo, with jitter and dropped samples."""

import numpy as np
import pytest

import mjkin
from mjkin import controllers
from tests.controllers.rigs import DOWN, FORCE_LAWS, JOINT_LAWS, POSE_LAWS
from tests.sim.hardware.drivers import RigidArm, gen3_scene, limits

SPEC = gen3_scene()


@pytest.fixture(scope="module")
def pointing_down():
    with mjkin.Env(SPEC) as env:
        return env.create_robot().ik(mjkin.pose((0.45, 0, 0.3), DOWN)).q


@pytest.fixture
def rig(pointing_down):
    driver = RigidArm(SPEC, jitter=0.3, drops=0.05, q=pointing_down)
    with mjkin.Env(SPEC, driver=driver, safety=limits()) as env:
        yield env, env.create_robot(), driver
        assert env.overruns > 0


@pytest.mark.parametrize("name", JOINT_LAWS)
def test_a_joint_law_arrives_without_being_clamped(rig, name):
    env, arm, driver = rig
    goal, clamped = driver.q + 0.3 * np.array([1, -1, 1, 1, -1, 1, 2]), []
    env.run(JOINT_LAWS[name](arm).move_to(goal), lambda: clamped.append(arm.jnt_saturated.any()))
    assert np.abs(driver.q - goal).max() < 2e-3
    assert np.mean(clamped) < 0.01


@pytest.mark.parametrize("name", POSE_LAWS)
def test_a_pose_law_arrives(rig, name):
    env, arm, driver = rig
    goal = mjkin.pose((0.5, 0.15, 0.25), DOWN)
    env.run(POSE_LAWS[name](arm).move_to(goal))
    env.run(duration=0.3)
    error = np.abs(mjkin.pose_error(goal, driver.tcp_pose))
    assert error[:3].max() < 5e-4
    assert error[3:].max() < 5e-3


def test_gravity_compensation_floats(rig):
    env, arm, driver = rig
    start = driver.q
    env.run(controllers.GravityCompensation(arm), duration=0.5)
    assert np.abs(driver.q - start).max() < 1e-6
    driver.push = lambda pose, velocity: np.array([0, 1.0, 0])
    env.run(duration=0.2)
    assert driver.tcp_pose.translation[1] > 1e-3


@pytest.mark.parametrize("name", ["admittance_torque", "admittance_position"])
def test_admittance_yields_at_the_speed_that_its_damping_sets(rig, name):
    env, arm, driver = rig
    driver.push = lambda pose, velocity: np.array([0, 10.0, 0])
    seen = []
    watch = lambda: seen.append((driver.time, driver.tcp_pose.translation[1]))  # noqa: E731
    env.run(FORCE_LAWS[name](arm), watch, duration=1.2)
    (t0, y0), (t1, y1) = seen[len(seen) // 2], seen[-1]
    assert (y1 - y0) / (t1 - t0) == pytest.approx(10 / 200, rel=0.01)


def test_hybrid_control_finds_a_table_and_presses_on_it(rig):
    env, arm, driver = rig

    def table(pose, velocity):
        depth = 0.295 - pose.translation[2]
        return np.array([0, 0, max(1e4 * depth - 50 * velocity[2], 0) * (depth > 0)])

    driver.push, law = table, FORCE_LAWS["hybrid"](arm)
    law.wrench_on_world = (0, 0, -10, 0, 0, 0)
    env.run(law, duration=1.5)
    assert driver.force[2] == pytest.approx(10, abs=0.1)


def test_gravity_is_left_to_a_robot_that_adds_it_but_a_payload_is_not(pointing_down):
    driver = RigidArm(SPEC, adds_gravity=True, q=pointing_down)
    with mjkin.Env(SPEC, driver=driver, safety=limits()) as env:
        arm = env.create_robot()
        env.run(controllers.GravityCompensation(arm), duration=0.1)
        assert np.abs(driver.sent).max() < 1e-9
        assert arm.jnt_trq_cmd == pytest.approx(driver.chain.gravity(driver.q))
        arm.set_payload(1.0)
        driver.push = lambda pose, velocity: np.array([0, 0, -9.81])
        env.run(duration=0.2)
        assert np.abs(driver.q - pointing_down).max() < 1e-6
