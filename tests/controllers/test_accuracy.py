"""The published figures of the motion and impedance laws, on four arms with default gains."""

import itertools

import numpy as np
import pytest

import mjkin
from mjkin import CtrlMode, controllers
from tests.controllers import rigs
from tests.controllers.rigs import excursion, miss, push, rms, shifted, watch


def circle_errors(arm, law, **options):
    """Position errors and `external` over one lap, after the second in which the arm gets going."""
    env, path = arm.env, rigs.circle(arm.tcp_pose, 3.0)
    begin = env.time

    def probe():
        t = env.time - begin
        return t, miss(arm, path(t)[0])[0], np.linalg.norm(arm.ft_sensor().external[:3])

    t, error, force = watch(env, probe, law.follow(path), **options).T
    lap = (t >= 1) & (t < 3)
    return error[lap], force[lap]


def test_operational_space_tracks_a_circle_and_the_sensor_feels_nothing(arm):
    error, force = circle_errors(arm, controllers.OperationalSpace(arm, kp=150))
    assert rms(error) < 0.3e-3
    assert force.max() < 0.1


@pytest.mark.parametrize(
    ("name", "robot"),
    [("ik_velocity", "ur5e"), ("ik_position", "gen3"), ("cartesian_impedance", "iiwa14")],
)
def test_the_other_pose_laws_track_the_circle(arm_named, robot, name):
    arm = arm_named(robot)
    error, _ = circle_errors(arm, rigs.POSE_LAWS[name](arm))
    assert rms(error) < 0.5e-3


@pytest.mark.parametrize(("name", "robot"), rigs.spread(rigs.JOINT_LAWS, "computed_torque"))
def test_joint_laws_track_a_sine(arm_named, robot, name):
    arm = arm_named(robot)
    env, home = arm.env, arm.jnt_pos_msr
    sine = controllers.FunctionTrajectory(lambda t: home + 0.2 * (1 - np.cos(np.pi * t)), 2.0)
    law = rigs.JOINT_LAWS[name](arm)
    error = watch(env, lambda: env.data.qpos[: arm.n_joints] - sine(env.time)[0], law.follow(sine))
    assert np.abs(error).max() < (0.5e-3 if name == "computed_torque" else 1e-3)


def test_cartesian_impedance_gives_way_by_force_over_stiffness(arm):
    stiffness = np.array([1000, 1500, 2000, 100, 100, 100])
    start, force = arm.tcp_pose, 20 * np.array([2, -1, 2]) / 3
    law = controllers.CartesianImpedance(arm, stiffness)
    arm.env.run(law, push(arm, force), duration=1.5)
    deflection = mjkin.pose_error(arm.tcp_pose, start)
    np.testing.assert_allclose(deflection[:3], force / stiffness[:3], rtol=0.03)
    back = watch(arm.env, lambda: mjkin.pose_error(arm.tcp_pose, start), push(arm), duration=1.5)
    assert miss(arm, start)[0] < 0.5e-3
    assert (back[:, :3] @ force / 20).min() > -0.5e-3, "critical damping does not overshoot"


def test_cartesian_impedance_turns_by_torque_over_stiffness_in_the_tools_axes(gen3):
    law = controllers.CartesianImpedance(gen3, (3000, 3000, 3000, 50, 100, 200), task_frame="tcp")
    gen3.env.run(law.move_to(shifted(gen3.tcp_pose, turn=(0.3, 0.2, 0.6))))
    gen3.env.run(duration=0.3)
    start = gen3.tcp_pose
    gen3.env.run(push(gen3, torque=start.rotation @ (2, 2, 2)), duration=1.5)
    turn = mjkin.pose_error(gen3.tcp_pose, start)[3:] @ start.rotation
    np.testing.assert_allclose(turn, (0.04, 0.02, 0.01), atol=1e-3)


def test_joint_impedance_gives_way_by_torque_over_stiffness(arm):
    env, n = arm.env, arm.n_joints
    stiffness = np.linspace(400, 40, n)
    start, home, force = arm.tcp_pose, arm.jnt_pos_msr, 20 * np.array([2, -1, 2]) / 3
    env.run(controllers.JointImpedance(arm, stiffness), push(arm, force), duration=1.5)
    expected = force @ arm.jacobian()[:3] / stiffness
    np.testing.assert_allclose(env.data.qpos[:n] - home, expected, rtol=0.03, atol=1e-5)
    env.run(push(arm), duration=1.5)
    assert miss(arm, start)[0] < 0.5e-3


def test_damping_ratio_sets_the_overshoot(gen3):
    law = controllers.JointImpedance(gen3, 100.0, damping_ratio=0.3)
    home = gen3.jnt_pos_msr
    mode = np.linalg.eigh(gen3.chain.mass_matrix(home))[1][:, -1]
    law.set_target(home + 0.02 * mode)
    progress = watch(gen3.env, lambda: (gen3.jnt_pos_msr - home) @ mode / 0.02, duration=0.8)
    assert progress.max() - 1 == pytest.approx(np.exp(-np.pi * 0.3 / np.sqrt(1 - 0.09)), rel=0.03)


def test_operational_space_steps_like_a_critically_damped_spring(gen3):
    start = gen3.tcp_pose
    law = controllers.OperationalSpace(gen3, kp=100)
    law.set_target(shifted(start, (0.02, 0, 0)))
    env = gen3.env
    t, x = watch(env, lambda: (env.time, gen3.tcp_pose.translation[0]), duration=0.6).T
    expected = 0.02 * (1 - (1 + 10 * t) * np.exp(-10 * t))
    np.testing.assert_allclose(x - start.translation[0], expected, atol=3e-4)


@pytest.mark.parametrize("name", rigs.POSE_LAWS)
def test_posture_motion_leaves_the_tcp_alone(arm, name):
    home = arm.jnt_pos_msr
    posture = home + 0.5 * np.eye(arm.n_joints)[2] - 0.5 * np.eye(arm.n_joints)[0]
    if arm.n_joints > 6:  # one that the elbow can swing to
        posture = arm.ik(arm.tcp_pose, posture=posture).q
    law = rigs.POSE_LAWS[name](arm, posture=posture)
    assert excursion(arm, law, duration=0.8) < 0.1e-3
    if arm.n_joints > 6:
        assert np.linalg.norm(arm.jnt_pos_msr - posture) < 0.9 * np.linalg.norm(home - posture)


def test_switching_between_any_two_laws_at_rest_moves_nothing(arm):
    laws = [make(arm) for make in rigs.LAWS.values()]

    def tour():
        """Every ordered pair of laws, and then a longer stay with each."""
        for first, second in itertools.combinations(laws, 2):
            for law in (first, second, first):
                law.activate()
                yield from arm.env.wait(0.004)
        for law in laws:
            law.activate()
            yield from arm.env.wait(0.1)

    assert excursion(arm, tour()) < 0.05e-3


def test_free_axes_follow_gausss_principle(gen3):
    """With only z constrained, a push accelerates the TCP as the constrained dynamics say."""
    env, force = gen3.env, np.array([6.0, -3.0, 0.0])
    jacobian = gen3.jacobian()
    mobility = jacobian @ np.linalg.solve(gen3.chain.mass_matrix(gen3.jnt_pos_msr), jacobian.T)
    start = gen3.tcp_pose
    law = controllers.OperationalSpace(gen3, axes=rigs.Z_AXIS)
    law.wrench_on_world = (*force, 0, 0, 0)
    env.run(law, duration=env.timestep)
    np.testing.assert_allclose(gen3.tcp_twist / env.timestep, mobility[:, :3] @ force, atol=0.05)
    env.run(duration=0.2)
    law.wrench_on_world = np.zeros(6)
    env.run(duration=1.5, rate=100)
    moved = gen3.tcp_pose.translation - start.translation
    assert moved[0] > 0.05, "nothing pulls a free axis back"
    assert abs(moved[2]) < 1e-4


@pytest.mark.parametrize("frame", ["world", "tcp"])
def test_one_free_rotation_does_not_leak_into_the_tilt(gen3, frame):
    start = gen3.tcp_pose
    goal = shifted(shifted(start, (0, 0.05, 0), (0, 0, 3.0)), turn=(0.3, 0, 0))
    law = controllers.OperationalSpace(gen3, axes=[1, 1, 1, 1, 1, 0], task_frame=frame)
    law.set_target(goal)
    gen3.env.run(duration=1.0)
    now = gen3.tcp_pose.rotation
    along = (now[:, 2], goal.rotation[:, 2]) if frame == "tcp" else (now[2], goal.rotation[2])
    np.testing.assert_allclose(*along, atol=1e-3)
    assert miss(gen3, goal)[0] < 1e-4
    assert miss(gen3, goal)[1] > 2


@pytest.mark.parametrize("name", rigs.POSE_LAWS)
def test_wrench_on_world_balances_a_push(gen3, name):
    law = rigs.POSE_LAWS[name](gen3)
    law.wrench_on_world = (10, 0, -5, 0, 0.5, 0)
    assert excursion(gen3, law, push(gen3, (-10, 0, 5), (0, -0.5, 0)), duration=0.3) < 2e-5


@pytest.mark.parametrize("mode", [CtrlMode.VELOCITY, CtrlMode.POSITION])
def test_differential_ik_keeps_the_speed_limits(gen3, mode):
    law = controllers.DifferentialIK(gen3, mode)
    goal = shifted(gen3.tcp_pose, (-0.05, 0.25, 0.1), (0, 0, 1))
    law.set_target(goal)
    speed = watch(gen3.env, lambda: gen3.env.data.qvel[:7] / gen3.joint_velocity_limits, duration=2)
    assert 0.99 < np.abs(speed).max() < 1.001
    assert miss(gen3, goal)[0] < 1e-4


def test_gravity_compensation_floats_and_its_damping_stops_the_arm(gen3):
    env = gen3.env
    assert excursion(gen3, controllers.GravityCompensation(gen3), duration=1.0) < 1e-5
    env.data.qvel[0] = 0.3
    env.run(controllers.GravityCompensation(gen3, damping=4.0), duration=0.5)
    assert env.data.qvel[0] == pytest.approx(0.3 * np.exp(-2), rel=0.03)


def test_a_floating_arm_with_its_friction_cancelled_coasts_but_does_not_creep():
    with rigs.small_env(['axis="0 0 1"'], extra='frictionloss="1"') as env:
        arm = env.create_robot()
        law = controllers.GravityCompensation(arm, compensate_friction=True, friction_margin=0)
        for start, end in [(0.003, 0.0), (0.5, 0.5)]:
            env.data.qvel[0] = start
            env.run(law, duration=0.5)
            assert env.data.qvel[0] == pytest.approx(end, abs=1e-4)


@pytest.mark.parametrize("law", [controllers.ComputedTorque, controllers.OperationalSpace])
def test_springs_and_dampers_are_cancelled_and_so_is_friction(law):
    def worst_error(extra, **options):
        spec = rigs.small_arm(['axis="0 0 1"', 'axis="0 1 0"', 'axis="0 1 0"'], extra=extra)
        with rigs.make_env(spec) as env:
            arm = env.create_robot()
            home = arm.jnt_pos_msr

            def joints(t):
                return home + 0.2 * (1 - np.cos(np.pi * t))

            in_joints = law is controllers.ComputedTorque
            path = joints if in_joints else lambda t: arm.fk(joints(t))
            moving = law(arm, **options).follow(controllers.FunctionTrajectory(path, 2.0))
            errors = watch(env, lambda: env.data.qpos - joints(env.time), moving, duration=1.2)
            return rms(errors)

    assert worst_error('damping="2" stiffness="5"') < 0.5e-3
    rough = 'frictionloss="0.5"'
    assert worst_error(rough) < 0.1 * worst_error(rough, compensate_friction=False)
