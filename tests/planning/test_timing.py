"""`TimeOptimal`, beside closed forms, toppra and MuJoCo's inverse dynamics."""

import numpy as np
import pytest
import ruckig

import mjkin
from benchmarks.planning import Judge, arm_among, samples, toppra_duration, walled_arm
from mjkin import robots
from mjkin.controllers import TimeOptimal
from tests.scenes import mjcf, pendulum, random_q


@pytest.fixture(scope="module")
def gen3():
    return arm_among(robots.kinova_gen3(), [])


@pytest.mark.parametrize("jerk", [0.5, 5, 50, 5000])
@pytest.mark.parametrize("way", [1e-4, 0.05, 0.5, 3])
def test_a_straight_move_is_nearly_ruckigs(gen3, way, jerk):
    start = gen3.jnt_pos_msr
    limits = {"max_velocity": 1, "max_acceleration": 2, "max_jerk": jerk}
    path = TimeOptimal(gen3, [start, start + way * np.eye(7)[0]], **limits)
    problem, best = ruckig.InputParameter(1), ruckig.Trajectory(1)
    problem.target_position = [way]
    for name, limit in limits.items():
        setattr(problem, name, [limit])
    ruckig.Ruckig(1).calculate(problem, best)
    assert 1 <= path.duration / best.duration < 1.15
    assert Judge(gen3).load(path) <= 1


def test_corners_are_rounded_within_the_deviation_and_passed_without_stopping(gen3):
    rng = np.random.default_rng(0)
    for deviation in (1e-3, 0.02, 0.5):
        points = gen3.jnt_pos_msr + np.cumsum(rng.uniform(-0.2, 0.2, (6, 7)), axis=0)
        path = TimeOptimal(gen3, points, max_deviation=deviation)
        q, v, a = samples(path)
        assert max(np.abs(q - point).max(axis=1).min() for point in points) < 1.05 * deviation
        assert np.linalg.norm(v[50:-50], axis=1).min() > 0.01
        assert np.gradient(q, 0.001, axis=0) == pytest.approx(v, abs=1e-3)
        assert np.gradient(v, 0.001, axis=0) == pytest.approx(a, abs=0.11)
        assert Judge(gen3).load(path) <= 1


def test_waypoints_that_repeat_reverse_crowd_or_lie_on_a_limit(gen3):
    home, rng = gen3.jnt_pos_msr, np.random.default_rng(1)
    on_limit = np.clip(home + rng.uniform(-1, 1, (4, 7)) + 9 * np.eye(7)[1], *gen3.joint_limits.T)
    turn = np.linspace(0, 2 * np.pi, 500)
    circle = (
        home
        + 0.3 * np.outer(np.sin(turn), np.eye(7)[0])
        + 0.3 * np.outer(np.cos(turn), np.eye(7)[1])
    )
    for points, longest in [
        ([home, home, home + 0.3, home + 0.3, home], 1.4),
        ([home, home + 0.3, home + 0.3 + 1e-7 * rng.normal(size=7), home + 0.6], 1.4),
        ([home, *on_limit, home], 9),
        (circle, 2.0),
        ([home, home], 0),
    ]:
        path = TimeOptimal(gen3, points)
        assert path.duration <= longest
        assert path(path.duration * (1 - 1e-9))[0] == pytest.approx(points[-1], abs=1e-8)
        assert not path.duration or Judge(gen3).load(path) <= 1


def test_a_payload_slows_a_weak_arm_to_its_torque():
    arm = arm_among(pendulum('<motor joint="hinge" ctrlrange="-25 25"/>'), [])
    move = {"waypoints": [[-1], [1]], "max_velocity": 50, "max_acceleration": 500, "max_jerk": 1e5}
    light = TimeOptimal(arm, **move)
    assert light.limits.torque == pytest.approx(20)
    assert 0.98 < Judge(arm).load(light) <= 1
    arm.set_payload(1.0, com=arm.tcp_pose.actInv(np.array([0.5, 0, 0])))
    loaded = TimeOptimal(arm, **move)
    q, _, a = samples(loaded)
    assert 19.5 < np.abs(0.76 * a - 14.715 * np.cos(q)).max() <= 20
    assert 0.99 < loaded.duration / toppra_duration(Judge(arm), loaded) < 1.05
    arm.set_payload(4.0, com=arm.payload.lever)
    with pytest.raises(mjkin.PlanningError, match=r"'hinge' needs 29.4\d N m.*has 25"):
        TimeOptimal(arm, **move)


def test_damping_springs_and_friction_take_their_share_of_the_torque():
    body = """<body name="cart"><geom size=".1" mass="2"/><joint name="x" type="slide" axis="1 0 0"
        damping="20" stiffness="2" frictionloss="1"/></body>"""
    motor = '<actuator><motor joint="x" ctrlrange="-10 10"/></actuator>'
    arm = arm_among(mjkin.RobotSpec(path=mjcf(body, motor)), [])
    q, v, a = samples(TimeOptimal(arm, [[0], [1]]))
    force = 2 * a + 20 * v + 2 * q + np.sign(v)
    assert np.abs(force).max() <= 8
    assert np.median(force) > 7.6


@pytest.mark.parametrize(
    "file", ["urdf/heavy_arm/heavy_arm.urdf", "menagerie/trs_so_arm100/so_arm100.xml"]
)
def test_heavy_and_light_arms_come_near_toppra(models, file):
    arm, rng = arm_among(mjkin.RobotSpec(path=models / file), []), np.random.default_rng(0)
    path = TimeOptimal(arm, [random_q(arm, rng) / 2 for _ in range(4)], max_deviation=0.2)
    assert Judge(arm).load(path) <= 1
    assert 0.99 < path.duration / toppra_duration(Judge(arm), path) < 1.15


def test_a_world_keeps_the_corners_free():
    arm, there = walled_arm()
    points, judge = mjkin.plan(arm, there).waypoints, Judge(arm)
    world = mjkin.CollisionWorld(arm)
    blind, wary = (TimeOptimal(arm, points, max_deviation=9, world=each) for each in (None, world))
    assert (
        max(map(judge.overlap, samples(wary)[0]))
        < 2e-4
        < max(map(judge.overlap, samples(blind)[0]))
    )
    with pytest.raises(mjkin.PlanningError, match="from waypoint 0 to waypoint 1 is not free"):
        TimeOptimal(arm, points[[0, -1]], world=world)


@pytest.mark.parametrize(
    ("waypoints", "message"),
    [
        ([np.zeros(7)], "two or more"),
        (np.zeros(7), "7 numbers"),
        ([[0] * 7, [3] * 7], "Waypoint 1"),
    ],
)
def test_bad_waypoints(gen3, waypoints, message):
    with pytest.raises(mjkin.ControlError, match=message):
        TimeOptimal(gen3, waypoints)
