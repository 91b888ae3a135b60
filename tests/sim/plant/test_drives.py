"""A `DriveSpec`'s bandwidth, friction and sensors, each against its closed form."""

import dataclasses
import pickle

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

import mjkin
from mjkin import CtrlMode, CtrlModeSpec, DriveSpec, NoiseSpec, robots
from tests.scenes import MODES, cell, cube, mjcf, pendulum, scene, state_of, tcp_travel

ROUGH = DriveSpec(
    bandwidth_hz=80,
    friction=0.3,
    viscous_friction=0.2,
    encoder_resolution=2 * np.pi / 2**19,
    velocity_from_encoder=True,
    sensor_delay=0.002,
)


def axis(inertia=1.0, kind="hinge", *, timestep=0.001, options=None, fields=None, **drive):
    """One joint that gravity does not load, in torque mode."""
    link = f"""<body name="link"><joint name="j" type="{kind}" axis="0 0 1"/>
        <inertial pos="0 0 0" mass="{inertia}"
        diaginertia="{inertia} {inertia} {inertia}"/></body>"""
    robot = mjkin.RobotSpec(path=mjcf(link), drive=DriveSpec(**drive), **(fields or {}))
    env = mjkin.Env(scene(robot, timestep=timestep, gravity=(0, 0, 0), options=options or {}))
    arm = env.create_robot()
    arm.set_control_mode(CtrlMode.TORQUE)
    return env, arm


def record(env, steps, read):
    return np.array([env.step() and read() for _ in range(steps)])


@pytest.mark.parametrize("timestep", [0.0005, 0.002])
@pytest.mark.parametrize(("inertia", "kind"), [(1e-4, "hinge"), (300, "slide")])
def test_the_torque_follows_a_step_with_its_bandwidth_and_delay(timestep, inertia, kind):
    fields = {"command_delay": 0.004}
    env, arm = axis(inertia, kind, timestep=timestep, fields=fields, bandwidth_hz=20)
    arm.jnt_trq_cmd = [inertia]
    measured, speed = record(env, 60, lambda: (arm.jnt_trq_msr[0], env.data.qvel[0])).T
    since = np.maximum(timestep * np.arange(1, 61) - 0.004, 0)
    expected = 1 - np.exp(-2 * np.pi * 20 * since)
    assert_allclose(measured / inertia, expected, atol=1e-9)
    assert_allclose(np.diff(speed, prepend=0) / timestep, expected, atol=1e-9)
    assert_allclose(np.ravel(arm.latency), (0.004, 1 / (40 * np.pi), 0))
    assert_allclose(arm.latency.total, 0.004 + 1 / (40 * np.pi))


@pytest.mark.parametrize(("mode", "kp"), [(CtrlMode.POSITION, 400), (CtrlMode.VELOCITY, None)])
def test_a_servo_lags_in_its_feedback_too(mode, kp):
    fields = {"modes": [CtrlModeSpec(mode=mode, kp=kp, kv=30), CtrlMode.TORQUE]}
    env, arm = axis(timestep=0.0002, fields=fields, bandwidth_hz=5)
    arm.set_control_mode(mode)
    arm.jnt_pos_cmd = arm.jnt_vel_cmd = [1.0]
    seen = record(env, 2000, lambda: (env.data.qpos if kp else env.data.qvel)[0])
    lag = 1 / (10 * np.pi)
    system = ([kp], [lag, 1, 30, kp]) if kp else ([30], [lag, 1, 30])
    assert_allclose(seen, signal.step(system, T=0.0002 * np.arange(2001))[1][1:], atol=0.008)


@pytest.mark.parametrize("integrator", ["Euler", "implicit", "implicitfast", "discrete"])
@pytest.mark.parametrize("mode", MODES)
def test_a_lagging_drive_reports_the_torque_that_acted_also_at_its_limit(mode, integrator):
    servo = '<position joint="hinge" gear="2" kp="50" kv="5" forcerange="-4 4"/>'
    robot = pendulum(servo, drive=DriveSpec(bandwidth_hz=30))
    env = mjkin.Env(scene(robot, gravity=(0, 0, 0), options={"integrator": integrator}))
    arm = env.create_robot()
    arm.set_control_mode(mode)
    arm.jnt_pos_cmd, arm.jnt_vel_cmd, arm.jnt_trq_cmd = [0.2], [2.0], [20.0]
    torque, speed = record(env, 400, lambda: (arm.jnt_trq_msr[0], env.data.qvel[0])).T
    assert_allclose(torque, 0.51 * np.diff(speed, prepend=0) / 0.001, atol=1e-6)
    assert_allclose(torque[:20], 8 * (1 - np.exp(-60e-3 * np.pi * np.arange(1, 21))), atol=1e-6)


@pytest.mark.parametrize(("inertia", "kind"), [(1e-3, "hinge"), (1, "hinge"), (300, "slide")])
def test_friction_sticks_and_then_slides(inertia, kind):
    env, arm = axis(inertia, kind, friction=50 * inertia, viscous_friction=40 * inertia)
    arm.jnt_trq_cmd = [49 * inertia]
    env.run(duration=0.3)
    assert abs(arm.jnt_pos_msr[0]) < 1e-4
    arm.jnt_trq_cmd = [-70 * inertia]
    env.run(duration=0.4)
    assert_allclose(arm.jnt_vel_msr, -(70 - 50) / 40, rtol=1e-5)


def test_the_belief_never_hears_of_the_friction():
    drive = DriveSpec(friction=2, viscous_friction=3)
    env = mjkin.Env(scene(pendulum(joint='damping="1" frictionloss="0.5"', drive=drive)))
    arm = env.create_robot()
    assert (env.model.dof_damping, env.model.dof_frictionloss) == ([4], [2.5])
    env.add_object(cube())
    for believed in (1, 2):
        arm.refresh_model()
        assert (arm.chain.model.damping, arm.chain.model.upperDryFrictionLimit) == (believed, 0.5)
        env.model.joint("hinge").damping[0] += 1
        env.refresh()


def test_encoders_count_and_give_the_velocity():
    fields = {"position_noise": NoiseSpec(bias=0.003)}
    env, arm = axis(fields=fields, encoder_resolution=0.01, velocity_from_encoder=True)
    arm.jnt_trq_cmd = [-30]
    true, q, v = record(env, 200, lambda: (*env.data.qpos, *arm.jnt_pos_msr, *arm.jnt_vel_msr)).T
    assert_allclose(q, np.round(true + 0.003, 2), atol=1e-12)
    assert_allclose(v, np.diff(q, prepend=0) / 0.001, atol=1e-9)


@pytest.mark.parametrize("mode", MODES)
def test_each_joint_is_read_late_by_its_own_delay_and_the_servos_are_not(mode):
    def trial(drive):
        env = mjkin.Env(scene(robots.kinova_gen3(drive=drive)))
        arm = env.create_robot()
        arm.set_control_mode(mode)
        for port in (arm.jnt_pos_cmd, arm.jnt_vel_cmd, arm.jnt_trq_cmd):
            port += 0.01
        rows = record(env, 20, lambda: (arm.jnt_pos_msr, arm.jnt_vel_msr, arm.jnt_trq_msr))
        return rows, arm

    ideal, _ = trial(None)
    late, arm = trial(DriveSpec(sensor_delay=[0, 0.001, 0.0015, 0.003, 0, 0, 0.007]))
    for joint, steps in enumerate([0, 1, 2, 3, 0, 0, 7]):
        assert_array_equal(late[steps:, :, joint], ideal[: 20 - steps, :, joint])
        assert arm.latency.sensor_delay[joint] == pytest.approx(0.001 * steps)


@pytest.mark.parametrize("mode", MODES)
def test_nothing_jumps(menagerie, mode):
    env, arm = cell(menagerie, drive=ROUGH, command_delay=0.002)
    other = MODES[MODES.index(mode) - 1]
    arm.set_control_mode(mode)
    for change in (
        lambda: None,
        lambda: arm.set_joint_pos(arm.jnt_pos_msr + 0.2),
        lambda: env.add_object(cube("other", (1, 1, 0.02))),
        lambda: arm.set_control_mode(other),
        env.reset,
    ):
        change()
        assert_allclose(
            arm.jnt_pos_msr, [env.data.joint(j).qpos[0] for j in arm.joint_names], atol=2e-5
        )
        assert tcp_travel(arm, 0.03) < 2e-6
        assert_allclose(arm.jnt_trq_msr, arm.chain.gravity(arm.jnt_pos_msr), atol=0.02)


def test_rk4_is_said_to_miss_the_bandwidth():
    env, _ = axis(options={"integrator": "RK4"}, bandwidth_hz=20)
    assert any("Under RK4" in note for note in env.notes)


def test_the_torque_lags_across_a_switch():
    env = mjkin.Env(scene(pendulum(drive=DriveSpec(bandwidth_hz=10))))
    arm = env.create_robot()
    arm.jnt_trq_cmd, arm.ctrl_mode = [0.0], CtrlMode.TORQUE
    env.step()
    assert_allclose(arm.jnt_trq_msr, -9.81 * np.exp(-2 * np.pi * 10 * 0.001))


def swing(env, arm, steps):
    rows = []
    for _ in range(steps):
        arm.jnt_pos_cmd = arm.jnt_pos_msr + 0.01 * np.sin(30 * env.time) - 1e-3 * arm.jnt_vel_msr
        rows.append([*arm.jnt_trq_msr, *arm.ft_sensor().wrench, *arm.ft_sensor().external])
        env.step()
    return np.array(rows)


def test_a_snapshot_replays_bit_for_bit_and_a_rebuild_goes_on():
    (env, arm), (twin, twin_arm) = (cell(drive=ROUGH, command_delay=0.002) for _ in range(2))
    swing(env, arm, 30)
    snapshot = pickle.loads(pickle.dumps(env.snapshot()))
    expected = swing(env, arm, 30)
    twin.restore(snapshot)
    assert_array_equal(swing(twin, twin_arm, 30), expected)
    assert state_of(twin) == state_of(env)
    env.restore(snapshot)
    env.add_object(cube("other", (1, 1, 0.02)))
    assert_allclose(swing(env, arm, 30), expected, atol=1e-4)


def test_a_saved_model_has_lag_and_friction_and_names_what_it_lacks(tmp_path, caplog):
    env = mjkin.Env(scene(pendulum(drive=ROUGH, prefix="r_")))
    arm = env.create_robot()
    arm.set_control_mode(CtrlMode.TORQUE)
    env.save_model(tmp_path / "rough.xml")
    assert "'encoder_resolution', 'velocity_from_encoder', 'sensor_delay'" in caplog.text
    model = mujoco.MjModel.from_xml_path(str(tmp_path / "rough.xml"))
    data = mujoco.MjData(model)
    data.act = env.data.act
    arm.jnt_trq_cmd = [0.0]
    env.run(duration=0.1)
    mujoco.mj_step(model, data, 100)
    assert_allclose(data.qpos, env.data.qpos, rtol=1e-9)

    again = mjkin.RobotSpec(path=tmp_path / "rough.xml", prefix="x_", drive=DriveSpec(friction=1))
    env = mjkin.Env(scene(again))
    loaded = env.create_robot()
    loaded.set_control_mode(CtrlMode.TORQUE)
    assert_allclose(loaded.latency, arm.latency)
    assert_allclose(
        [env.model.dof_frictionloss, loaded.chain.model.upperDryFrictionLimit], [[1.3], [0]]
    )


def test_an_empty_spec_changes_nothing():
    (ideal, _), (env, _) = cell(), cell(drive=DriveSpec())
    assert env.model.names == ideal.model.names
    assert len(env._components.after_step) == len(ideal._components.after_step)
    env.run(duration=0.02), ideal.run(duration=0.02)
    assert state_of(env) == state_of(ideal)


def test_a_replaced_robot_is_still_read():
    env, arm = axis(sensor_delay=0.002)
    env.step()
    env.create_robot().jnt_pos_cmd = [1.0]
    env.run(duration=0.05)
    assert arm.jnt_pos_msr == env.data.qpos > 0.1


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"bandwidth_hz": 0}, "bandwidth_hz must be positive"),
        ({"friction": -1}, "friction .* must not be negative"),
        ({"friction": [1, 2]}, "must be 1 numbers"),
        ({"friction": "high"}, "friction .* must be 1 numbers"),
        ({"friction": {"hing": 1}}, "'hing'.*'hinge'"),
        ({"sensor_delay": np.nan}, "sensor_delay .* must be finite"),
        ({"encoder_resolution": True}, "takes numbers"),
        ({"velocity_from_encoder": 0.5}, "True or False"),
        ({"stiffness": 0}, "stiffness must be positive"),
        ({"backlash": "some"}, "backlash .* must be 1 numbers"),
        ({"damping": 1}, "needs a stiffness"),
    ],
)
def test_bad_values_are_refused(fields, message):
    with pytest.raises(mjkin.SceneError, match=message):
        mjkin.Env(scene(pendulum(drive=dataclasses.replace(ROUGH, **fields))))


def test_a_drive_needs_a_spec_and_a_mode():
    with pytest.raises(mjkin.SceneError, match="must be a DriveSpec"):
        mjkin.Env(scene(pendulum(drive={"friction": 1})))
    with pytest.raises(mjkin.SceneError, match="joints with a control mode"):
        mjkin.Env(scene(pendulum(drive=ROUGH, modes=())))
