import numpy as np
import pinocchio as pin
import pytest

import mjkin
from mjkin import ControlError, controllers
from tests.controllers import rigs
from tests.controllers.rigs import miss, shifted, watch

START = mjkin.pose((0.4, 0.1, 0.3), (0.9, 0.1, -0.2, 0.3))


def samples(trajectory, count=200):
    positions, *derivatives = zip(
        *map(trajectory, np.linspace(0, trajectory.duration, count)), strict=True
    )
    return positions, *map(np.array, derivatives)


def check_derivatives(trajectory):
    h = 1e-6
    for t in np.linspace(0.013, 0.97, 25) * trajectory.duration:
        before, (_, velocity, acceleration), after = map(trajectory, (t - h, t, t + h))
        difference = mjkin.pose_error if isinstance(after[0], pin.SE3) else np.subtract
        np.testing.assert_allclose(difference(after[0], before[0]) / (2 * h), velocity, atol=1e-6)
        np.testing.assert_allclose((after[1] - before[1]) / (2 * h), acceleration, atol=1e-4)


@pytest.mark.parametrize("twist", [np.zeros(6), np.array([0.3, -0.1, 0.2, 1.0, 0.5, -0.7])])
@pytest.mark.parametrize("turn", [(0.4, -1.0, 0.2), (0, np.pi, 0)])
def test_a_line_joins_its_ends_with_consistent_derivatives(twist, turn):
    goal = shifted(START, (0.1, -0.3, 0.2), turn)
    line = controllers.Line(START, goal, start_twist=twist)
    poses, twists, _ = samples(line)
    assert poses[0].isApprox(START) and poses[-1].isApprox(goal, 1e-7)
    np.testing.assert_allclose(twists[[0, -1]], [twist, np.zeros(6)], atol=1e-12)
    check_derivatives(line)
    if not twist.any():
        offsets = [pose.translation - START.translation for pose in poses]
        np.testing.assert_allclose(np.cross(offsets, (0.1, -0.3, 0.2)), 0, atol=1e-12)
        assert np.linalg.norm(twists[:, :3], axis=1).max() <= 0.5


@pytest.mark.parametrize("turn_tool", [False, True])
def test_an_arc_keeps_its_radius_and_follows_the_right_hand_rule(turn_tool):
    arc = controllers.Arc(START, (0.3, 0.1, 0), (0, 0, 2), np.pi / 2, turn_tool=turn_tool)
    poses, _, _ = samples(arc)
    radii = [np.linalg.norm(pose.translation - (0.3, 0.1, 0.3)) for pose in poses]
    np.testing.assert_allclose(radii, 0.1)
    assert poses[-1].isApprox(shifted(START, (-0.1, 0.1, 0), (0, 0, turn_tool * np.pi / 2)))
    check_derivatives(arc)


def test_a_function_gets_its_derivatives_and_is_not_called_outside_its_time():
    def pose(t):
        assert 0 <= t <= 2
        return shifted(START, (np.sin(t), 0, 0), (0, 0, t * t))

    trajectory = controllers.FunctionTrajectory(pose, 2.0)
    for t in (0.0, 0.7, 2.0):
        _, twist, acceleration = trajectory(t)
        np.testing.assert_allclose(twist, (np.cos(t), 0, 0, 0, 0, 2 * t), atol=1e-6)
        np.testing.assert_allclose(acceleration, (-np.sin(t), 0, 0, 0, 0, 2), atol=1e-3)
    three_joints = controllers.FunctionTrajectory(lambda t: (t, 2 * t, 0), np.inf)
    np.testing.assert_allclose(three_joints(5.0)[1], (1, 2, 0))


def test_a_joint_move_is_straight_and_keeps_its_limits(gen3):
    home = gen3.jnt_pos_msr
    way = np.array([2.0, -0.3, 0.5, 0.4, -1, 0.5, 1])
    move = controllers.JointMove(gen3, home + way, max_acceleration=2.0, max_jerk=10.0)
    positions, velocities, accelerations = samples(move, 1000)
    offsets = np.array(positions) - home
    np.testing.assert_allclose(offsets, np.outer(offsets[:, 0] / 2, way), atol=1e-9)
    assert (np.abs(velocities) / gen3.joint_velocity_limits).max() == pytest.approx(0.8)
    assert np.abs(accelerations).max() == pytest.approx(2.0)
    assert np.abs(np.diff(accelerations, axis=0)).max() / (move.duration / 999) < 10.001


def test_a_joint_move_retargets_from_the_arms_velocity(gen3):
    gen3.env.data.qvel[0] = 0.5
    gen3.env.update()
    move = controllers.JointMove(gen3, gen3.jnt_pos_msr - 0.1, minimum_duration=2.0)
    assert move(0)[1][0] == pytest.approx(0.5)
    assert move.duration == pytest.approx(2.0)


def test_a_retargeted_move_stays_inside_the_position_limits_or_is_refused(gen3):
    gen3.env.reset()
    home, (_, limit) = gen3.jnt_pos_msr, gen3.joint_limits[5]
    edge = np.r_[home[:5], limit - 0.01, home[6]]
    first = controllers.JointMove(gen3, edge)

    def retarget(share, **options):
        q, v, _ = first(share * first.duration)
        return controllers.JointMove(gen3, edge, start=q, velocity=v, **options)

    with pytest.raises(ControlError, match="Braking from its starting speed puts 'joint_6'"):
        retarget(0.7, max_acceleration=1)
    for share in np.linspace(0.5, 1, 21):
        assert np.array(samples(retarget(share))[0])[:, 5].max() <= limit


def test_a_timed_move_that_starts_toward_a_limit_stays_inside(gen3):
    q, (_, limit) = gen3.jnt_pos_msr, gen3.joint_limits[5]
    gen3.set_joint_pos(np.r_[q[:5], limit - 0.05, q[6]])
    gen3.env.data.qvel[5] = 1.0
    law = controllers.ComputedTorque(gen3)
    move = law.move_to(gen3.jnt_pos_msr, 1.0)
    assert watch(gen3.env, lambda: law.target[5], move).max() <= limit


@pytest.mark.parametrize("kind", ["joints", "spline", "pose", "pose retargeted"])
def test_self_timed_motions_keep_the_acceleration_and_jerk_limits(kind, caplog):
    spec = rigs.small_arm(['axis="0 0 1"', 'axis="0 1 0"', 'axis="0 1 0"'])
    for joint in spec.path.joints:
        spec.path.add_numeric(name=f"{joint.name}:acceleration_limit", data=[0.5], size=1)
        spec.path.add_numeric(name=f"{joint.name}:jerk_limit", data=[1.0], size=1)
    with rigs.make_env(spec, timestep=0.005) as env:
        arm = env.create_robot()
        home = arm.jnt_pos_msr
        goal = home + np.array([0.5, -0.2, 0.3])
        joints, poses = (
            controllers.ComputedTorque(arm),
            controllers.OperationalSpace(arm, axes=rigs.POSITION_ONLY),
        )
        if kind == "joints":
            move = joints.move_to(goal)
        elif kind == "spline":
            move = joints.follow(controllers.JointSpline(arm, [home - 0.1, goal]))
        else:
            if kind == "pose retargeted":
                env.run(poses.move_to(arm.fk(home - 0.4)), duration=1.5)
                assert np.abs(arm.jnt_vel_msr).max() > 0.1
            move = poses.move_to(arm.fk(goal))
        velocity = watch(env, lambda: env.data.qvel.copy(), move)[::20]
        acceleration = np.diff(velocity, axis=0) / 0.1
        jerk = np.diff(acceleration, axis=0) / 0.1
        load = max(np.abs(acceleration).max() / 0.5, np.abs(jerk).max() / 1.0)
        assert 0.3 < load < 1.03
        assert not caplog.messages
        env.run(joints.move_to(home, 1.0))
        assert "limit of" in caplog.messages[0]


def test_a_spline_passes_its_waypoints_without_stopping(gen3):
    home = gen3.jnt_pos_msr
    waypoints = home + np.outer([0, 0.3, 0.7, 0.8], np.ones(7)) * [1, -0.3, 0.2, 0.5, 0, 0.4, 1]
    given = waypoints.copy()
    given[2, 0] += 2 * np.pi
    spline = controllers.JointSpline(gen3, given)
    np.testing.assert_allclose([spline(t)[0] for t in spline.times], waypoints, atol=1e-9)
    assert spline(spline.times[1])[1][0] > 0.2
    _, velocities, _ = samples(spline)
    assert np.abs(velocities[[0, -1]]).max() < 1e-9
    assert (np.abs(velocities) < 0.81 * gen3.joint_velocity_limits).all()
    check_derivatives(spline)
    gen3.env.run(controllers.ComputedTorque(gen3).follow(spline))
    assert miss(gen3, gen3.fk(waypoints[-1]))[0] < 5e-4
    timed = controllers.JointSpline(gen3, [waypoints[1], home], times=[1.5, 2.0])
    np.testing.assert_allclose(timed(1.5)[0], waypoints[1], atol=1e-9)


def test_a_default_moves_feed_forward_is_the_derivative_of_its_target(gen3):
    env, law = gen3.env, controllers.OperationalSpace(gen3)
    move = law.move_to(shifted(gen3.tcp_pose, (-0.1, 0.2, 0), (0, 0, 1)))

    def probe():
        return law.target.translation.copy(), law.target_velocity[:3], law.target_acceleration[:3]

    x, v, a = watch(env, probe, move).transpose(1, 0, 2)
    np.testing.assert_allclose(np.gradient(x, env.timestep, axis=0), v, atol=1e-4)
    np.testing.assert_allclose(np.gradient(v, env.timestep, axis=0), a, atol=2e-2)


def test_bad_trajectories_are_refused(gen3):
    home = gen3.jnt_pos_msr
    edge = np.r_[home[0], 2.23, home[2:]]
    with pytest.raises(ControlError, match="Between its waypoints"):
        controllers.JointSpline(gen3, [edge, edge - 0.01, home], times=[1, 2, 3])
    with pytest.raises(ControlError, match="times must rise"):
        controllers.JointSpline(gen3, [home, home], times=[1, 1])
    with pytest.raises(ControlError, match="Waypoint 0 must be 7 numbers"):
        controllers.JointSpline(gen3, home)
    with pytest.raises(ControlError, match="max_jerk must be"):
        controllers.JointMove(gen3, home, max_jerk=0)
    with pytest.raises(ControlError, match="axis must not be zero"):
        controllers.Arc(START, (0, 0, 0), (0, 0, 0), 1.0)
