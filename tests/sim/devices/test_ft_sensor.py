import numpy as np
import pytest
from numpy.testing import assert_allclose

import mjkin
from mjkin import CtrlMode, ForceTorqueSensorSpec, NoiseSpec, ToolFrameSpec
from tests.scenes import DOWN, cell, mjcf, put_gripper_around_cube, random_q, scene

WRIST = """<body name="wrist"><joint name="pitch" axis="0 1 0"/><geom size=".01"/>
    <body name="tool"><inertial pos="0 0 .1" mass="1" diaginertia=".01 .01 .01"/>
    <site name="tip" pos="0 0 .2"/></body></body>"""


def wrist(robot_fields=None, **sensor_fields):
    """A 1 kg tool with its centre of mass 0.1 m along the sensor's z. The file has no sensor."""
    sensor = ForceTorqueSensorSpec(name="ft", frame_site="tool", **sensor_fields)
    tool = ToolFrameSpec(tcp_site="tip", ft_sensors=[sensor])
    env = mjkin.Env(scene(mjkin.RobotSpec(path=mjcf(WRIST), tool=tool, **(robot_fields or {}))))
    arm = env.create_robot()
    return env, arm, arm.ft_sensor("ft")


@pytest.mark.parametrize(
    ("pitch", "push", "raw", "external"),
    [
        (0, 0, (0, 0, 9.81, 0, 0, 0), (0, 0, 0, 0, 0, 0)),
        (0, 20, (0, 0, -10.19, 0, 0, 0), (0, 0, 20, 0, 0, 0)),
        (np.pi / 2, 0, (-9.81, 0, 0, 0, -0.981, 0), (0, 0, 0, 0, 0, 0)),
        (np.pi / 2, 20, (10.19, 0, 0, 0, 1.019, 0), (0, 0, 20, 0, 2, 0)),
    ],
)
def test_raw_and_external_readings_have_their_frames_and_signs(pitch, push, raw, external):
    env, arm, sensor = wrist()
    sensor.tare()
    arm.set_control_mode(CtrlMode.TORQUE)
    arm.set_joint_pos([pitch])
    arm.jnt_trq_cmd = [raw[4]]
    env.bind_wrench("tool").wrench = (0, 0, push, 0, 0, 0)
    env.step()
    assert_allclose([sensor.wrench, sensor.external], [raw, external], atol=1e-9)


def test_external_is_zero_in_any_pose_and_reads_a_push(menagerie):
    env, arm = cell(menagerie, pos=(0, 0, 2))
    sensor, push, rng = arm.ft_sensor(), env.bind_wrench("g_left_pad"), np.random.default_rng(0)
    for q in [q for _ in range(12) if not arm.in_collision(q := random_q(arm, rng))]:
        push.wrench[:] = 0
        arm.set_joint_pos(q)
        env.run(duration=0.05)
        assert_allclose(sensor.external, 0, atol=1e-3)
        push.wrench = rng.normal(size=6) * (5, 5, 5, 0.1, 0.1, 0.1)
        env.run(duration=0.05)
        lever = env.data.body("g_left_pad").xipos - arm.tcp_pose.translation
        about_tcp = push.wrench + np.concatenate([(0, 0, 0), np.cross(lever, push.wrench[:3])])
        assert_allclose(sensor.external, about_tcp, atol=2e-3)


@pytest.mark.parametrize("integrator", ["Euler", "RK4", "implicit", "implicitfast", "discrete"])
def test_external_is_zero_in_fast_motion(integrator):
    env, arm = cell(scene_fields={"options": {"integrator": integrator}})
    arm.set_control_mode(CtrlMode.TORQUE)
    raw = []
    for _ in range(200):
        arm.jnt_trq_cmd = arm.chain.gravity(arm.jnt_pos_msr) + 4 * np.cos(20 * env.time)
        env.step()
        raw.append(arm.ft_sensor().wrench)
        assert_allclose(arm.ft_sensor().external, 0, atol=1e-3)
    assert np.ptp(raw, axis=0).max() > 4


def test_a_declared_payload_is_taken_out_in_motion():
    env, arm = cell()
    put_gripper_around_cube(arm)
    env.run(arm.gripper.grasp())
    start, lifted = arm.jnt_pos_msr, arm.ik(mjkin.pose((0.45, 0.1, 0.3), DOWN)).q

    def lift(to, away_from):
        for share in (1 - np.cos(np.linspace(0, np.pi, 800))) / 2:
            arm.jnt_pos_cmd = away_from + share * (to - away_from)
            yield

    env.run(lift(lifted, start))
    env.run(duration=0.5)
    assert_allclose(arm.ft_sensor().external[:3], (0, 0, -0.981), atol=1e-3)
    held = arm.tcp_pose.actInv(env.body_pose("cube"))
    arm.set_payload(0.1, held.translation, [0.1 * 0.04**2 / 6] * 3)
    env.run(duration=0.5)
    assert_allclose(arm.jnt_pos_msr, lifted, atol=1e-6)  # the servos carry it too
    seen = []
    env.run(
        lift(lifted + 0.5 * np.eye(7)[0], lifted), lambda: seen.append(arm.ft_sensor().external)
    )
    assert np.abs(seen).max() < 0.01


def test_a_tare_removes_a_bias_in_every_pose_until_reset():
    bias = (1, 2, 3, 0.1, 0.2, 0.3)
    env, arm, sensor = wrist(noise=NoiseSpec(bias=bias))
    assert_allclose(sensor.external[:3], (-1, -2, -3), atol=1e-9)
    sensor.tare()
    arm.set_joint_pos([1.0])
    env.step()
    assert_allclose(sensor.external, 0, atol=1e-9)
    env.reset()
    assert_allclose(sensor.wrench, np.add(bias, (0, 0, 9.81, 0, 0, 0)), atol=1e-9)
    assert_allclose(sensor.external[:3], (-1, -2, -3), atol=1e-9)


def test_the_filter_reaches_63_percent_in_one_time_constant():
    env, _, sensor = wrist(cutoff_hz=1 / (2 * np.pi * 0.02))
    env.step()
    env.bind_wrench("tool").wrench[2] = 10
    env.run(duration=0.02)
    assert sensor.external[2] == pytest.approx(10 * (1 - np.exp(-1)))
    assert sensor.wrench[2] == pytest.approx(9.81 - 10)


def test_noise_has_its_statistics_and_follows_the_seed():
    noises = {
        f"{name}_noise": NoiseSpec(std=0.1, bias=1) for name in ("position", "velocity", "torque")
    }
    env, arm, sensor = wrist(noises, noise=NoiseSpec(std=0.1, bias=1))

    def episode(**seed):
        env.reset(**seed)
        rows = []
        while env.step() and len(rows) < 1000:
            rows.append([*arm.jnt_pos_msr, *arm.jnt_vel_msr, *arm.jnt_trq_msr, sensor.wrench[0]])
        return np.array(rows)

    first = episode()
    assert_allclose([first.mean(axis=0), first.std(axis=0)], [[1] * 4, [0.1] * 4], atol=0.012)
    assert_allclose(np.corrcoef(first.T), np.eye(4), atol=0.12)
    assert (arm.jnt_pos_msr == arm.jnt_pos_msr, env.data.qpos) == ([True], [0])
    assert np.array_equal(episode(), first)
    assert not np.array_equal(episode(seed=1), first)


def test_sensors_in_a_file_are_found_and_wrong_ones_refused():
    sensors = """<sensor><force name="a_force" site="tip"/><torque name="a_torque" site="tip"/>
        <gyro name="gyro" site="tip"/></sensor>"""
    env = mjkin.Env(scene(mjkin.RobotSpec(path=mjcf(WRIST, sensors))))
    for spec, message in [
        (ForceTorqueSensorSpec(name="b", frame_site="tip"), "RobotSpec.tool"),
        (ForceTorqueSensorSpec(name="a", torque_sensor="gyro"), "not a <torque>"),
        (ForceTorqueSensorSpec(name="a", frame_site="tool"), "two frames"),
        (ForceTorqueSensorSpec(name="a", cutoff_hz=0), "cutoff_hz"),
    ]:
        with pytest.raises(mjkin.SceneError, match=message):
            env.create_robot(tool=ToolFrameSpec(ft_sensors=[spec]))
    assert env.robots == ()
    assert env.create_robot().ft_sensor().name == "a"
