import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mjkin
from mjkin import CtrlMode, CtrlModeSpec, robots
from tests.scenes import MODES, cell, mjcf, pendulum, scene, state_of, tcp_travel

ACTUATORS = {
    "none": "",
    "geared motor": '<motor joint="hinge" gear="50"/>',
    "reversed motor": '<motor joint="hinge" gear="-3" ctrlrange="-20 20"/>',
    "servo": '<position joint="hinge" kp="400" kv="30"/>',
    "geared servo": '<position joint="hinge" kp="100" kv="8" gear="-2"/>',
    "filtered servo": '<position joint="hinge" kp="400" kv="30" timeconst="0.01"/>',
    "scaled general": '<general joint="hinge" gainprm="3" biastype="affine" biasprm="5 -400 -30"/>',
    "velocity": '<velocity joint="hinge" kv="20" gear="2"/>',
    "servo pair": '<position joint="hinge" kp="400"/><velocity joint="hinge" kv="30"/>',
    "pid": '<pid joint="hinge" kp="400" kv="30" input="pos vel ff"/>',
    "integrating pid": '<pid joint="hinge" kp="400" kv="30" ki="5"/>',
    "intvelocity": '<intvelocity joint="hinge" kp="50" actrange="-1 1"/>',
    "dc motor": '<dcmotor joint="hinge" motorconst="1" resistance="1"/>',
}


def robot_of(spec, **fields):
    env = mjkin.Env(scene(spec, **fields))
    return env, env.create_robot()


@pytest.mark.parametrize("actuator", ACTUATORS.values(), ids=ACTUATORS)
def test_every_mode_means_the_same_whatever_the_files_actuator(actuator):
    env, arm = robot_of(pendulum(actuator))
    arm.jnt_pos_cmd = [0.4]
    env.run(duration=1.5)
    assert arm.jnt_pos_msr == pytest.approx([0.4], abs=1e-6)
    arm.set_control_mode(CtrlMode.VELOCITY)
    arm.jnt_vel_cmd = [-0.5]
    env.run(duration=0.4)
    assert arm.jnt_vel_msr == pytest.approx([-0.5], abs=1e-4)
    arm.set_control_mode(CtrlMode.TORQUE)
    arm.set_joint_pos([0])
    arm.jnt_trq_cmd = [-9.81 + 0.51 * 2]
    env.step()
    assert arm.jnt_vel_msr == pytest.approx([2 * env.timestep], rel=1e-9)
    assert arm.jnt_trq_msr == pytest.approx(arm.jnt_trq_cmd)
    assert not env.data.qfrc_applied.any()


def test_a_gear_50_motor_gets_a_fiftieth():
    env, arm = robot_of(pendulum('<motor name="m" joint="hinge" gear="50"/>', modes=()))
    assert (arm.modes, arm.ctrl_mode) == ((CtrlMode.TORQUE,), CtrlMode.TORQUE)
    arm.jnt_trq_cmd = [-9.81]
    env.update()
    assert env.data.ctrl == pytest.approx([-0.1962])
    with pytest.raises(mjkin.ControlError, match=r"no position mode.*CtrlMode\.POSITION"):
        arm.set_control_mode(CtrlMode.POSITION)


@pytest.mark.parametrize("actuator", ["", '<position joint="hinge" kp="7" gear="3"/>'])
@pytest.mark.parametrize(("compensated", "rest"), [(False, 0.09763), (True, 0.0)])
def test_a_servo_sags_only_without_gravity_compensation(actuator, compensated, rest):
    mode = CtrlModeSpec(mode=CtrlMode.POSITION, kp=100, kv=14, gravity_compensation=compensated)
    env, arm = robot_of(pendulum(actuator, modes=[mode]))
    env.run(duration=2)
    assert arm.jnt_pos_msr == pytest.approx([rest], abs=1e-5)
    assert_allclose(arm.servo_gains, [[100], [14]])


@pytest.mark.parametrize("joint", ["", 'actuatorgravcomp="true"'])
@pytest.mark.parametrize("mode", MODES)
def test_a_files_gravcomp_is_not_counted_twice(joint, mode):
    _, arm = robot_of(pendulum(body='gravcomp="0.7"', joint=joint))
    arm.set_control_mode(mode)
    assert tcp_travel(arm, 0.3) < 1e-9
    assert arm.jnt_trq_msr == pytest.approx([-0.3 * 9.81])


def test_no_mode_switch_at_rest_moves_the_tcp(menagerie):
    env, arm = cell(menagerie)
    for before, after in itertools.permutations(MODES, 2):
        arm.set_control_mode(before)
        env.run(duration=0.05)
        arm.set_control_mode(after)
        assert tcp_travel(arm, 0.5) < 5e-6


def test_switching_in_motion_keeps_velocity_or_torque():
    env, arm = robot_of(pendulum())
    arm.jnt_pos_cmd = [0.1]
    env.run(duration=0.02)
    velocity = arm.jnt_vel_msr
    arm.set_control_mode(CtrlMode.VELOCITY)
    env.run(duration=0.02)
    assert velocity[0] > 1
    assert arm.jnt_vel_msr == pytest.approx(velocity, rel=1e-3)
    torque = arm.jnt_trq_msr
    arm.set_control_mode(CtrlMode.TORQUE)
    assert arm.jnt_trq_cmd == torque


def test_assigning_the_mode_keeps_primed_commands():
    env, arm = robot_of(pendulum())
    arm.jnt_trq_cmd = [3.0]
    arm.ctrl_mode = CtrlMode.TORQUE
    env.step()
    assert arm.jnt_trq_msr == pytest.approx([3.0])


@pytest.mark.parametrize(
    ("actuator", "joint"),
    [
        ('<motor joint="hinge" gear="4" ctrlrange="-3 3"/>', ""),
        ('<position joint="hinge" kp="500" gear="2" forcerange="-6 6"/>', ""),
        ("", 'actuatorfrcrange="-12 12"'),
    ],
)
@pytest.mark.parametrize("mode", MODES)
def test_the_files_force_limit_holds_in_every_mode(actuator, joint, mode):
    env, arm = robot_of(pendulum(actuator, joint=joint))
    arm.set_control_mode(mode)
    env.step()
    assert arm.joint_force_limits == pytest.approx([12])
    assert not arm.jnt_saturated[0]
    arm.jnt_pos_cmd = arm.jnt_vel_cmd = arm.jnt_trq_cmd = [-100]
    env.step()
    assert arm.jnt_trq_msr == pytest.approx([-12])
    assert arm.jnt_saturated[0]


@pytest.mark.parametrize(
    "fields",
    [
        {"actuator": '<position joint="hinge" kp="400" kv="30" ctrlrange="-.5 .5"/>'},
        {"joint": f'range="-90 {np.degrees(0.5)}"'},
    ],
)
def test_a_position_command_is_clamped_and_flagged(fields):
    env, arm = robot_of(pendulum(**fields))
    arm.jnt_pos_cmd = [2.0]
    env.run(duration=1)
    assert arm.jnt_pos_msr == pytest.approx([0.5], abs=1e-4)
    assert (arm.jnt_saturated[0], arm.jnt_pos_cmd[0]) == (True, 2.0)


def test_command_ports_are_for_life_and_readings_are_copies():
    env, arm = robot_of(pendulum())
    port, reading, mine = arm.jnt_pos_cmd, arm.jnt_pos_msr, np.array([0.2])
    arm.jnt_pos_cmd = mine
    mine[0] = 9
    port[0] += 0.1
    env.run(duration=1)
    assert (arm.jnt_pos_msr[0], reading[0]) == (pytest.approx(0.3), 0)
    env.reset()
    assert arm.jnt_pos_cmd is port
    with pytest.raises(AttributeError):
        arm.jnt_pos_msr = [0]


def test_a_bad_command_changes_nothing():
    env, arm = robot_of(pendulum())
    before = state_of(env)
    for bad, message in [([1, 2], "1 numbers"), ([np.nan], "finite"), (None, "1 numbers")]:
        with pytest.raises(mjkin.ControlError, match=f"jnt_pos_cmd.*{message}"):
            arm.jnt_pos_cmd = bad
    assert arm.jnt_pos_cmd == [0]
    arm.jnt_pos_cmd[0] = np.nan
    with pytest.raises(mjkin.ControlError, match=r"jnt_pos_cmd.*finite"):
        env.step()
    with pytest.raises(mjkin.ControlError, match="CtrlMode"):
        arm.set_control_mode("torque")
    assert state_of(env) == before


@pytest.mark.parametrize("integrator", ["Euler", "RK4", "implicit", "implicitfast", "discrete"])
@pytest.mark.parametrize("timestep", [0.0005, 0.005])
def test_generated_servos_are_stable_under_any_integrator(integrator, timestep):
    link = """<joint axis="{}" actuatorfrcrange="-30 30"/>
        <geom type="capsule" size="{}" fromto="0 0 0 .3 0 0"/>"""
    arm_file = mjcf(
        f"""<body>{link.format("0 0 1", 0.04)}<body pos=".3 0 0">{link.format("0 1 0", 0.03)}
        <body pos=".3 0 0">{link.format("1 0 0", 0.005)}</body></body></body>"""
    )
    env, arm = robot_of(
        mjkin.RobotSpec(path=arm_file), timestep=timestep, options={"integrator": integrator}
    )
    arm.jnt_pos_cmd = target = (0.8, -0.6, 1.0)
    env.run(duration=3)
    assert_allclose(arm.jnt_pos_msr, target, atol=1e-4)
    arm.set_control_mode(CtrlMode.VELOCITY)
    arm.jnt_vel_cmd = (0.3, 0.3, -0.3)
    env.run(duration=1)
    assert_allclose(arm.jnt_vel_msr, arm.jnt_vel_cmd, atol=2e-3)


def test_a_light_joint_at_its_force_limit_does_not_chatter():
    wrist = mjcf(
        '<body><joint name="j"/><geom size=".03"/></body>',
        '<actuator><position joint="j" kp="500" kv="50" forcerange="-52 52"/></actuator>',
    )
    env, arm = robot_of(mjkin.RobotSpec(path=wrist))
    arm.jnt_pos_cmd = [1.0]
    env.step()
    assert (arm.jnt_saturated, env.data.qfrc_actuator) == ([True], pytest.approx([52]))
    env.run(duration=1.5)
    assert_allclose([arm.jnt_pos_msr, arm.jnt_vel_msr], [[1], [0]], atol=1e-4)


@pytest.mark.parametrize("radius", [0.03, 0.3])
def test_velocity_mode_overcomes_dry_friction(radius):
    wheel = mjcf(f'<body><joint frictionloss="2"/><geom size="{radius}"/></body>')
    env, arm = robot_of(mjkin.RobotSpec(path=wheel, modes=[CtrlMode.VELOCITY]))
    arm.jnt_vel_cmd = [-0.3]
    env.run(duration=0.3)
    assert arm.jnt_vel_msr == pytest.approx([-0.3], abs=1e-4)


def test_a_delayed_command_acts_exactly_that_much_later():
    env, arm = robot_of(pendulum(command_delay=0.005))
    assert tcp_travel(arm, 0.1) < 1e-12
    arm.set_control_mode(CtrlMode.TORQUE)
    delivered = []
    for k in range(500):
        arm.jnt_trq_cmd = [k / 100]
        env.step()
        delivered.append(arm.jnt_trq_msr[0])
    assert_allclose(delivered, [-9.81] * 5 + [k / 100 for k in range(495)], atol=1e-9)


def test_two_robots_run_different_modes():
    env = mjkin.Env(
        scene(*(robots.kinova_gen3(prefix=p, pos=(0, k, 0)) for k, p in enumerate("ab")))
    )
    held, limp = env.create_robot(prefix="a"), env.create_robot("bbase_link", "bbracelet_link")
    limp.set_control_mode(CtrlMode.TORQUE)
    limp.jnt_trq_cmd[:] = 0
    assert tcp_travel(held, 0.2) < 1e-9
    assert limp.tcp_twist[2] < -0.5
