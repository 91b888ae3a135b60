"""An F/T sensor that is late, or compensated from the belief."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mjkin
from mjkin import CtrlMode, DriveSpec, ForceTorqueSensorSpec, NoiseSpec, ToolFrameSpec
from tests.scenes import cell, cube, mjcf, scene


def with_sensors(menagerie=False, sensor_fields=None, **fields):
    """The cell, with one wrist sensor that is read both ways."""
    names = {"force_sensor": "ft_force", "torque_sensor": "ft_torque"}
    sensors = [
        ForceTorqueSensorSpec(name="plant", **names),
        ForceTorqueSensorSpec(name="belief", compensation="belief", **names, **sensor_fields or {}),
    ]
    env, arm = cell(menagerie, tool=ToolFrameSpec(ft_sensors=sensors), **fields)
    return env, arm, *arm.ft_sensors


def palm_of(env):
    return env.model.body(env.model.site("g_pinch").bodyid[0])


def shake(arm, steps, read):
    rows = []
    arm.ctrl_mode = CtrlMode.TORQUE
    for _ in range(steps):
        arm.jnt_trq_cmd = arm.chain.gravity(arm.jnt_pos_msr) + 2 * np.cos(20 * arm.env.time)
        arm.env.step()
        rows.append(read())
    return np.array(rows)


def test_an_exact_belief_reads_a_push_in_fast_motion(menagerie):
    env, arm, plant, belief = with_sensors(menagerie, pos=(0, 0, 1), quat=(0.3, 0.1, 0.2, 0.9))
    assert_allclose(belief.external, 0, atol=0.01)
    env.bind_wrench(palm_of(env).name).wrench = (1, -2, 3, 0.1, 0, 0)
    raw, true, believed = shake(
        arm, 200, lambda: (plant.wrench, plant.external, belief.external)
    ).swapaxes(0, 1)
    assert np.ptp(raw, axis=0).max() > 1.5
    assert_allclose(true[:, :3] - (1, -2, 3), 0, atol=1e-6)
    assert_allclose(believed, true, atol=0.03)


def test_a_wrong_mass_shows_until_it_is_declared_or_read_again():
    env, arm, plant, belief = with_sensors()
    palm = palm_of(env)
    palm.mass += 0.2
    env.model.body(env.model.body(arm.tip_body).weldid[0]).mass += 0.5  # before the sensor
    env.refresh()
    env.run(duration=0.5)
    assert_allclose([plant.external[2], belief.external[2]], (0, -1.962), atol=0.01)
    centre = arm.tcp_pose.actInv(env.data.body(palm.id).xipos.copy())
    arm.set_payload(0.2, centre)
    assert_allclose(belief.external, 0, atol=0.01)
    arm.set_payload(0)
    arm.refresh_model()
    assert_allclose(belief.external, 0, atol=0.01)


def test_the_belief_turns_the_wrench_by_the_measured_angles():
    bias = NoiseSpec(bias=[0.1, 0, 0, 0, 0, 0, 0])  # the first axis points down
    env, _, _, belief = with_sensors(position_noise=bias)
    env.bind_wrench(palm_of(env).name).wrench[0] = 10
    env.run(duration=0.6)
    assert_allclose(belief.external[:3], (10 * np.cos(0.1), -10 * np.sin(0.1), 0), atol=0.02)


def test_noisy_velocities_are_filtered():
    def noise(**sensor_fields):
        env, _, _, belief = with_sensors(False, sensor_fields, velocity_noise=NoiseSpec(std=0.002))
        return np.std([env.step() and belief.external[:3] for _ in range(300)], axis=0).max()

    assert noise() < 0.1 < 1 < noise(acceleration_cutoff_hz=1e4)


def test_the_sensor_delay_applies_to_every_reading_and_is_in_snapshots():
    def trial(drive):
        env, arm, plant, belief = with_sensors(drive=drive)
        arm.set_control_mode(CtrlMode.TORQUE)
        env.bind_wrench("g_left_pad").wrench[1] = 2

        def read():
            return env.step() and (plant.wrench, plant.external, belief.wrench, belief.external)

        return env, read, np.array([read() for _ in range(20)])

    _, _, prompt = trial(None)
    env, read, late = trial(DriveSpec(sensor_delay=0.003))
    assert_array_equal(late[3:, [0, 2]], prompt[:-3, [0, 2]])
    assert_allclose(late[3:, 3], prompt[:-3, 3], atol=1e-5)
    assert_allclose(late[3:, 1], prompt[:-3, 1], atol=0.01)  # turned by the present pose
    assert_allclose(late[:3, [1, 3]], 0, atol=0.01)
    snapshot = pickle.loads(pickle.dumps(env.snapshot()))
    expected = [read() for _ in range(5)]
    env.restore(snapshot)
    assert_array_equal([read() for _ in range(5)], expected)
    env.restore(snapshot)
    env.add_object(cube("other", (1, 1, 0.02)))
    assert_allclose([read() for _ in range(5)], expected, atol=1e-4)


def test_a_teleport_or_a_reset_leaves_no_trace():
    env, arm, plant, belief = with_sensors(drive=DriveSpec(sensor_delay=0.003))
    for put in (lambda: arm.set_joint_pos(np.full(7, 0.5)), env.reset):
        shake(arm, 30, lambda: None)
        put()
        for _ in range(6):
            assert_allclose([plant.external, belief.external], 0, atol=0.1)
            env.step()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"compensation": "believe"}, "'belief'"),
        ({"acceleration_cutoff_hz": 10}, 'needs compensation="belief"'),
        ({"compensation": "belief", "acceleration_cutoff_hz": 0}, "positive"),
        ({"compensation": "belief", "frame_site": "upper"}, "last link"),
    ],
)
def test_bad_options_are_refused(fields, message):
    links = """<body name="upper"><joint/><geom size=".1"/>
        <body name="lower" pos="1 0 0"><joint/><geom size=".1"/></body></body>"""
    sensor = ForceTorqueSensorSpec(name="ft", **{"frame_site": "lower"} | fields)
    robot = mjkin.RobotSpec(path=mjcf(links), tool=ToolFrameSpec(ft_sensors=[sensor]))
    with pytest.raises(mjkin.SceneError, match=message):
        mjkin.Env(scene(robot)).create_robot()
