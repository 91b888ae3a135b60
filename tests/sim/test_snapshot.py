import pickle

import numpy as np
import pytest

import mjkin
from mjkin import CtrlMode, NoiseSpec, controllers
from tests.scenes import (
    DOWN,
    GEN3_HOME,
    MODES,
    cell,
    cube,
    pendulum,
    put_gripper_around_cube,
    scene,
    state_of,
)


def imperfect_cell(menagerie, **fields):
    sensor = mjkin.ForceTorqueSensorSpec(
        name="wrist",
        force_sensor="ft_force",
        torque_sensor="ft_torque",
        cutoff_hz=30,
        noise=NoiseSpec(std=0.01, bias=0.1),
    )
    return cell(
        menagerie,
        command_delay=0.002,
        position_noise=NoiseSpec(std=1e-6),
        tool=mjkin.ToolFrameSpec(ft_sensors=[sensor]),
        **fields,
    )


def next_two_seconds(env):
    (arm,) = env.robots
    seen = []

    def watch_and_react():
        seen.append([*arm.ft_sensor().external, *arm.jnt_trq_msr, arm.gripper.width])
        if len(seen) == 1500:
            arm.gripper.command = 0.06

    env.run(watch_and_react, duration=2)
    return np.array(seen).tobytes(), state_of(env)


def test_a_snapshot_while_holding_the_cube_repeats_bit_for_bit(menagerie):
    env, arm = imperfect_cell(menagerie)
    put_gripper_around_cube(arm)
    osc = controllers.OperationalSpace(arm)
    env.run(osc, arm.gripper.grasp(30))
    arm.ft_sensor().tare()
    arm.set_payload(0.1)
    osc.set_target(mjkin.pose((0.5, 0, 0.06), DOWN))
    env.bind_wrench("forearm_link").wrench[1] = 1
    env.run(duration=0.103)
    assert arm.gripper.is_holding
    snapshot = env.snapshot()
    expected = next_two_seconds(env)

    arm.set_control_mode(CtrlMode.VELOCITY)
    env.reset(seed=5)
    env.restore(snapshot)
    assert arm.controller is osc
    assert next_two_seconds(env) == expected

    other, _ = imperfect_cell(menagerie)
    other.restore(pickle.loads(pickle.dumps(snapshot)))
    assert next_two_seconds(other) == expected


def test_a_rollout_leaves_no_trace_even_if_it_raises():
    env = mjkin.Env(scene(pendulum()))
    arm = env.create_robot()
    arm.controller = mine = lambda: None
    before = state_of(env)
    with pytest.raises(mjkin.SimulationError), env.rollout():
        with pytest.raises(mjkin.SceneError, match="outside rollout"):
            env.add_object(cube())
        arm.set_control_mode(CtrlMode.TORQUE)
        env.bind_wrench("link").wrench[2] = 1e30
        env.step()
    assert (state_of(env), arm.ctrl_mode, arm.controller) == (before, CtrlMode.POSITION, mine)
    assert env.step()


def test_a_snapshot_that_does_not_fit_is_refused():
    env = mjkin.Env(scene(pendulum()))
    env.create_robot()
    snapshot = env.snapshot()
    with pytest.raises(mjkin.SceneError, match="Create the same robots"):
        mjkin.Env(env.spec).restore(snapshot)
    env.add_object(cube())
    env.remove_object("cube")
    with pytest.raises(mjkin.SceneError, match="before a rebuild"):
        env.restore(snapshot)


def test_a_restore_leaves_the_controllers_model_as_it_is():
    env = mjkin.Env(scene(pendulum()))
    arm = env.create_robot()
    snapshot = env.snapshot()
    env.model.body("link").mass = 4
    env.refresh()
    arm.refresh_model()
    env.restore(snapshot)
    assert arm.chain.gravity([0]) == pytest.approx([-19.62])


def readings(env):
    (arm,) = env.robots
    sensor, gripper = arm.ft_sensor(), arm.gripper
    values = [
        arm.jnt_pos_msr, arm.jnt_vel_msr, arm.jnt_trq_msr, arm.jnt_saturated,
        arm.jnt_pos_cmd, arm.jnt_vel_cmd, arm.jnt_trq_cmd, sensor.wrench, sensor.external,
        [gripper.width, gripper.command, gripper.measured_force], arm.chain.gravity(GEN3_HOME),
        env.bind_contact("cube").force,
    ]  # fmt: skip
    return np.concatenate(values).tobytes(), arm.ctrl_mode, state_of(env)


def random_operation(env, seed):
    """Something that a user may do between a snapshot and its restore."""
    (arm,), rng = env.robots, np.random.default_rng(seed)
    mode, joint = MODES[rng.integers(3)], env.data.joint(arm.joint_names[rng.integers(7)])
    match rng.integers(17):
        case 0:
            joint.qpos += rng.normal(0, 0.05)
        case 1:
            joint.qvel += rng.normal(0, 0.2)
        case 2:
            env.set_body_pose("cube", (0.5, rng.normal(0, 0.1), 0.019))
        case 3:
            arm.set_joint_pos(GEN3_HOME + rng.normal(0, 0.1, 7))
        case 4 | 5:
            arm.set_control_mode(mode)
        case 6:
            arm.ctrl_mode = mode
        case 7:
            arm.jnt_pos_cmd += rng.normal(0, 0.02, 7)
            arm.jnt_trq_cmd[rng.integers(7)] += rng.normal()
        case 8:
            env.bind_wrench("g_left_pad").wrench = rng.normal(0, 1, 6)
            env.data.body("cube").xfrc_applied[0] = rng.normal()
        case 9:
            arm.gripper.command = rng.uniform(0, 0.08)
        case 10:
            arm.set_payload(rng.uniform(0, 0.2))
            arm.ft_sensor().tare()
        case 11:
            controllers.JointServo(arm).set_target(arm.jnt_pos_msr + 0.01)
        case 12:
            rng.choice([env.reset, env.refresh, env.update])()
        case _:
            env.run(duration=env.timestep * rng.integers(1, 25))


@pytest.mark.parametrize(
    ("seed", "integrator"), list(enumerate(["implicitfast", "implicitfast", "RK4", "discrete"]))
)
def test_after_any_history_a_snapshot_holds_all_that_follows(seed, integrator):
    fields = {"scene_fields": {"options": {"integrator": integrator}}}
    (env, _), (other, _) = (
        imperfect_cell(False, **fields) if seed % 2 else cell(**fields) for _ in range(2)
    )
    rng = np.random.default_rng(seed)

    def play(env, seeds):
        return [readings(env), *(random_operation(env, each) or readings(env) for each in seeds)]

    for turn in range(24):
        if turn % 8 == 7:
            for each in (env, other):
                each.add_object(cube(f"extra{turn}", (2, turn, 0.1)))
        history, future, detour = rng.integers(2**32, size=(3, 4))
        for each in history:  # nothing is read, so the last write is not yet noticed
            random_operation(env, each)
        snapshot = env.snapshot()
        expected = play(env, future)
        play(env, detour)
        env.restore(snapshot)
        assert play(env, future) == expected
        other.restore(pickle.loads(pickle.dumps(snapshot)))
        assert play(other, future) == expected
