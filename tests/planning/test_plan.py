"""Planned paths, judged by MuJoCo at every millisecond."""

import signal

import numpy as np
import pytest

import mjkin
from benchmarks.planning import (
    Judge,
    arm_among,
    fixed,
    greatest_tilt,
    samples,
    toppra_duration,
    touches_when_executed,
    walled_arm,
)
from mjkin import PlanningError, controllers, robots
from tests.scenes import DOWN, cell, mjcf, pendulum, put_gripper_around_cube, scene


def check(arm, path, start=None):
    judge, q = Judge(arm), samples(path)[0]
    assert np.array_equal(q[0], arm.jnt_pos_msr if start is None else start)
    assert np.array_equal(q[-1], path.waypoints[-1])
    assert max(map(judge.overlap, q)) <= 1e-4
    assert judge.load(path) <= 1


@pytest.fixture(scope="module")
def walled():
    return walled_arm()


def gantry(obstacles, limited=True):
    """A ball of 1 cm radius that slides in x and y."""
    limit = 'range="-1 1"' if limited else ""
    body = f"""<body name="ball"><joint name="x" type="slide" axis="1 0 0" {limit}/>
        <joint name="y" type="slide" axis="0 1 0" {limit}/><geom size=".01" mass="1"/></body>"""
    return arm_among(mjkin.RobotSpec(path=mjcf(body)), obstacles)


def plate(name, y_from, y_to, x=0.0):
    return fixed(name, "box", (5e-4, (y_to - y_from) / 2, 0.1), (x, (y_from + y_to) / 2, 0))


@pytest.mark.parametrize("preset", [robots.panda, robots.ur5e, robots.iiwa14])
def test_from_one_shelf_to_another(models, preset):
    boards = [
        fixed(f"board{k}", "box", (0.15, 0.4, 0.01), (0.7, 0, 0.2 + 0.3 * k)) for k in range(3)
    ]
    arm = arm_among(preset(gripper=True), boards, floor=True)
    lower, upper = (mjkin.pose((0.68, 0.1, z), z_axis=(1, 0, 0)) for z in (0.35, 0.65))
    arm.set_joint_pos(arm.ik(lower, accept=mjkin.CollisionWorld(arm, clearance=0.005).is_free).q)
    path = mjkin.plan(arm, upper)
    assert len(path.waypoints) > 2
    assert np.abs(mjkin.pose_error(upper, arm.fk(path.waypoints[-1]))).max() < 1e-5
    check(arm, path)
    assert 0.99 < path.duration / toppra_duration(Judge(arm), path) < 1.15
    assert not touches_when_executed(arm, path)


def test_the_seed_decides_the_path_and_speed_only_its_pace(walled):
    first, again, slow = (mjkin.plan(*walled, speed=speed) for speed in (1, 1, 0.5))
    assert np.array_equal(samples(first), samples(again))
    assert slow(1.0)[0] == pytest.approx(first(0.5)[0])
    assert not np.array_equal(first.waypoints, mjkin.plan(*walled, seed=1).waypoints)
    check(walled[0], first)


@pytest.mark.parametrize("max_tilt", [0.1, 0.01])
def test_the_tool_stays_upright_over_a_wall(walled, max_tilt):
    arm, there = walled
    path = mjkin.plan(arm, arm.fk(there), max_tilt=max_tilt)
    check(arm, path)
    assert greatest_tilt(arm, path) <= max_tilt < greatest_tilt(arm, mjkin.plan(arm, there))


@pytest.mark.parametrize("limited", [True, False])
def test_slides_find_the_gaps_in_thin_plates_and_keep_the_clearance(limited):
    walls = [plate("a", -9, 0.5), plate("b", 0.56, 9), plate("c", -0.5, 9, x=0.3)]
    arm, start = gantry(walls, limited), (-0.5, 0)
    for seed in range(2 if limited else 1):
        q = samples(mjkin.plan(arm, (0.6, 0), start=start, seed=seed))[0]
        for x, y in (0, 0.5), (0, 0.56), (0.3, -0.5):  # the plates' edges
            gaps = np.hypot(np.maximum(np.abs(q[:, 0] - x) - 5e-4, 0), q[:, 1] - y) - 0.01
            assert gaps.min() > 0.005 - 6e-5
        assert np.all(np.abs(q[np.abs(q[:, 0]) < 0.01, 1] - 0.53) < 0.03)
        assert np.all(q[np.abs(q[:, 0] - 0.3) < 0.01, 1] < -0.5)


def test_the_ends_may_be_inside_the_clearance():
    arm, start, goal = gantry([plate("a", -0.5, 0.5)]), (-0.0125, 0), (0.0115, 0.1)
    q = samples(mjkin.plan(arm, goal, start=start, clearance=0.05))[0]
    assert np.abs(q[np.abs(q[:, 1]) < 0.5, 0]).min() > 0.0115 - 1e-4


def test_a_continuous_joint_goes_the_long_way_only_if_it_must():
    body = '<body name="arm"><joint name="turn"/><geom pos="1 0 0" size=".05"/></body>'
    arm = arm_among(mjkin.RobotSpec(path=mjcf(body)), [fixed("post", "sphere", (0.1,), (0, 1, 0))])
    assert mjkin.plan(arm, [2 * np.pi - 1]).waypoints[-1] == pytest.approx(-1)
    path = mjkin.plan(arm, [2.5])
    assert path.waypoints[-1] == pytest.approx(2.5 - 2 * np.pi)
    check(arm, path)


def test_a_pose_is_reached_by_another_turn_if_the_nearest_is_blocked():
    joint = '<joint name="turn" range="-360 360"/>'
    body = f'<body name="arm">{joint}<geom pos="1 0 0" size=".05"/></body>'
    arm = arm_among(mjkin.RobotSpec(path=mjcf(body)), [fixed("post", "sphere", (0.1,), (0, 1, 0))])
    assert mjkin.plan(arm, arm.fk([2.5])).waypoints[-1] == pytest.approx(2.5 - 2 * np.pi)


def test_a_joint_that_mimics_another_follows_it():
    link = 'type="capsule" fromto="0 0 0 .3 0 0" size=".02"'
    body = f"""<body name="a"><joint name="shoulder" range="-170 170"/><geom {link}/>
        <body name="b" pos=".3 0 0"><joint name="level" range="-80 80"/><geom {link}/>
        <body name="c" pos=".3 0 0"><joint name="elbow" range="-150 150"/><geom {link}/>
        </body></body></body>"""
    mimic = '<equality><joint joint1="level" joint2="shoulder" polycoef="0 -1 0 0 0"/></equality>'
    post = fixed("post", "sphere", (0.05,), (0.85, 0, 0))
    arm = arm_among(mjkin.RobotSpec(path=mjcf(body, mimic)), [post])
    path = mjkin.plan(arm, (0.7, -0.7, 0), start=(-0.7, 0.7, 0))
    q = samples(path)[0]
    assert q[:, 1] == pytest.approx(-q[:, 0])
    assert max(map(Judge(arm).overlap, q)) == 0


def test_another_robot_is_an_obstacle():
    pair = [robots.kinova_gen3(prefix="a_"), robots.kinova_gen3(prefix="b_", pos=(0.6, 0, 0))]
    env = mjkin.Env(scene(*pair))
    arm, other = env.create_robot(prefix="a_"), env.create_robot(prefix="b_")
    other.set_joint_pos(np.zeros(7))
    start, goal = ([turn, 1, 0, 0.5, 0, 0, 0] for turn in (-1, 1))
    path = mjkin.plan(arm, goal, start=start)
    assert len(path.waypoints) > 2
    check(arm, path, start)


def test_a_grasped_cube_is_carried_from_the_floor_over_a_wall():
    env, arm = cell()
    env.add_object(fixed("wall", "box", (0.2, 0.005, 0.1), (0.5, 0.15, 0.1)))
    put_gripper_around_cube(arm)
    env.run(arm.gripper.grasp())
    arm.set_payload(0.1)
    path = mjkin.plan(arm, mjkin.pose((0.5, 0.3, 0.04), DOWN))
    wall, hits = env.bind_contact("wall"), []
    env.run(controllers.ComputedTorque(arm).follow(path), lambda: hits.append(wall.touching))
    assert not any(hits)
    assert env.body_pose("cube").translation == pytest.approx((0.5, 0.3, 0.035), abs=0.003)


def test_a_robot_with_no_geometry_goes_straight():
    for objects in [], [plate("a", -1, 1)]:
        assert len(mjkin.plan(arm_among(pendulum(), objects), [1.0]).waypoints) == 2


def test_any_of_several_goals_will_do(walled):
    arm, there = walled
    far, buried = mjkin.pose((3, 0, 0)), mjkin.pose((0.55, 0, 0.2), DOWN)
    path = mjkin.plan(arm, [far, buried, arm.fk(there)])
    assert arm.fk(path.waypoints[-1]).isApprox(arm.fk(there), 1e-5)
    near = arm.jnt_pos_msr - 0.02
    assert np.array_equal(mjkin.plan(arm, np.array([there, near])).waypoints[-1], near)
    assert mjkin.plan(arm, arm.jnt_pos_msr).duration == 0


def test_a_failure_gives_its_reason(walled):
    arm, there = walled
    buried = mjkin.pose((0.55, 0, 0.2), DOWN)
    for goal, options, message in [
        (there, {"start": arm.ik(buried).q}, r"The start is in collision: '.*' and 'wall' overlap"),
        (arm.ik(buried), {}, r"The goal is in collision: '.*' and 'wall' overlap by [\d.]+ mm"),
        (buried, {}, r"in collision at every IK solution.*'wall'"),
        (mjkin.pose((3, 0, 0)), {}, "No IK solution.*out of reach"),
        (there + np.eye(7)[5] / 2, {"max_tilt": 0.1}, "tilts the tool by 0.5 rad"),
    ]:
        with pytest.raises(PlanningError, match=message):
            mjkin.plan(arm, goal, **options)
    assert mjkin.plan(arm, buried, ignore="wall").duration > 0


def test_a_hopeless_search_ends_and_can_be_interrupted():
    arm = gantry([plate("a", -9, 9)])
    with pytest.raises(PlanningError, match="No way to the goal was found in 2000 samples"):
        mjkin.plan(arm, (0.5, 0), start=(-0.5, 0), effort=2000)
    previous = signal.signal(signal.SIGPROF, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_PROF, 0.05)
    try:
        with pytest.raises(KeyboardInterrupt):
            mjkin.plan(arm, (0.5, 0), start=(-0.5, 0), effort=10**8)
    finally:
        signal.signal(signal.SIGPROF, previous)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"goal": []}, "empty"),
        ({"goal": (0.5, 0, 0.3)}, "7 numbers"),
        ({"goal": np.full(7, 3.0)}, "outside its limits"),
        ({"goal": np.full(7, np.nan)}, "finite"),
        ({"start": np.full(7, 3.0)}, "The start puts"),
        ({"speed": 2}, "1 at most"),
        ({"max_tilt": 0}, "max_tilt"),
        ({"seed": 0.5}, "whole number"),
        ({"clearance": None}, "clearance"),
        ({"max_jerk": [1, 2]}, "max_jerk"),
    ],
)
def test_bad_arguments(walled, options, message):
    arm, there = walled
    with pytest.raises(mjkin.ControlError, match=message):
        mjkin.plan(arm, **({"goal": there} | options))
