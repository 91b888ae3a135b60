"""`jnt_trq_msr` is the torque that acted, and torque mode starts from it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mjkin
from mjkin import CtrlMode, robots
from tests.scenes import MODES, cell, cube, pendulum, scene

SPLIT_INTEGRATORS = ["Euler", "implicitfast", "discrete"]


def waves(arm, steps):
    """For each step of a free motion: q and v before it, the acceleration and the reading."""
    env, start, rows = arm.env, arm.jnt_pos_msr, []
    for _ in range(steps):
        q, v, wave = arm.jnt_pos_msr, arm.jnt_vel_msr, np.sin(12 * env.time)
        arm.jnt_pos_cmd, arm.jnt_vel_cmd = start + 0.05 * wave, 0 * q + 0.5 * wave
        arm.jnt_trq_cmd = arm.chain.gravity(q) + wave
        env.step()
        rows.append((q, v, (arm.jnt_vel_msr - v) / env.timestep, arm.jnt_trq_msr))
    return rows


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("integrator", [*SPLIT_INTEGRATORS, "implicit", "RK4"])
def test_the_reading_is_the_inverse_dynamics_of_the_motion(integrator, mode):
    env = mjkin.Env(scene(robots.kinova_gen3(), timestep=0.002, options={"integrator": integrator}))
    arm = env.create_robot()
    arm.set_control_mode(mode)
    # These two also evaluate the arm's own dynamics inside the step.
    tolerance = 1e-8 if integrator in SPLIT_INTEGRATORS else 0.01
    for q, v, a, torque in waves(arm, 150):
        if integrator == "RK4":
            q, v = q + v * env.timestep / 2, v + a * env.timestep / 2
        assert_allclose(torque, arm.chain.inverse_dynamics(q, v, a), atol=tolerance)


@pytest.mark.parametrize(
    ("actuator", "fields"),
    [
        ('<position joint="hinge" kp="100" kv="8" gear="-2"/>', {}),
        ('<position joint="hinge" kp="400" kv="30" timeconst="0.01"/>', {}),
        ('<position joint="hinge" kp="4000" kv="30" forcerange="-11 11"/>', {}),
        ('<position joint="hinge" kp="4000" kv="30"/>', {"joint": 'actuatorfrcrange="-11 11"'}),
        ('<position joint="hinge" kp="4000" kv="900" forcerange="-11 11"/>', {}),
        ('<pid joint="hinge" kp="400" kv="30" input="pos vel ff"/>', {}),
        ("", {"command_delay": 0.004}),
    ],
)
@pytest.mark.parametrize("integrator", SPLIT_INTEGRATORS)
def test_it_is_so_for_any_servo_also_at_its_limit(integrator, actuator, fields):
    env = mjkin.Env(scene(pendulum(actuator, **fields), options={"integrator": integrator}))
    for (q,), _, (a,), (torque,) in waves(env.create_robot(), 300):
        assert torque == pytest.approx(0.51 * a - 9.81 * np.cos(q), abs=1e-8)


@pytest.mark.parametrize(
    "elsewhere",
    [
        lambda env: env.set_body_pose("cube", (3, 0, 0.5)),
        lambda env: env.data.joint("cube:free").qvel.fill(1),
        lambda env: env.add_object(cube("b", (3, 0, 0.5))),
        lambda env: env.refresh(),
        lambda env: env.restore(env.snapshot()),
        lambda env: env.robots[0].set_control_mode(CtrlMode.VELOCITY),
    ],
)
def test_what_does_not_move_the_arm_leaves_its_torque(elsewhere):
    env, arm = cell()
    env.bind_wrench(arm.tip_body).wrench = (0, 0, -30, 0, 0, 0)
    env.run(duration=0.1)
    delivered = arm.jnt_trq_msr
    assert np.abs(delivered - arm.chain.gravity(arm.jnt_pos_msr)).max() > 10
    elsewhere(env)
    assert np.array_equal(arm.jnt_trq_msr, delivered)
    arm.set_control_mode(CtrlMode.TORQUE)
    assert np.array_equal(arm.jnt_trq_cmd, delivered)


def test_a_switch_after_a_direct_write_is_the_same_after_a_restore():
    env, arm = cell()
    env.run(duration=0.01)
    env.data.joint(arm.joint_names[1]).qpos += 0.2
    snapshot = env.snapshot()
    arm.set_control_mode(CtrlMode.TORQUE)
    first = arm.jnt_trq_cmd.copy()
    assert_allclose(first, arm.chain.gravity(arm.jnt_pos_msr), atol=1e-6)
    env.step()
    env.restore(snapshot)
    arm.set_control_mode(CtrlMode.TORQUE)
    assert np.array_equal(arm.jnt_trq_cmd, first)


@pytest.mark.parametrize("mode", MODES)
def test_a_replaced_robot_reads_the_same_torque_as_the_newer_one(mode):
    env = mjkin.Env(scene(pendulum()))
    first, second = env.create_robot(), env.create_robot()
    second.set_control_mode(mode)
    waves(second, 10)
    assert first.jnt_trq_msr == second.jnt_trq_msr
