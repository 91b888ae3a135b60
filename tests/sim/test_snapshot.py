import pickle

import numpy as np
import pytest

import mjkin
from mjkin import CtrlMode, NoiseSpec, controllers
from tests.scenes import DOWN, cell, cube, pendulum, put_gripper_around_cube, scene, state_of


def imperfect_cell(menagerie):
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
