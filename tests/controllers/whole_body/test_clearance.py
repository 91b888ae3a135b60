"""Links keep their distance, by MuJoCo's own measure of it."""

import logging
import pickle

import numpy as np
import pytest

from mjkin import CtrlMode, controllers
from tests.controllers.rigs import POSITION_ONLY, shifted, watch
from tests.controllers.whole_body import trials

CLEARANCE = 0.04


LAWS = {
    "torque": trials.pose_task,
    "velocity": lambda arm, **options: trials.pose_task(arm, CtrlMode.VELOCITY, **options),
    "position": lambda arm, **options: trials.pose_task(arm, CtrlMode.POSITION, **options),
    "differential_ik": controllers.DifferentialIK,
    "operational_space": controllers.OperationalSpace,
    "rejecting": lambda arm, **options: controllers.OperationalSpace(
        arm, reject_disturbances=True, **options
    ),
}


@pytest.fixture(scope="module")
def built():
    arm = trials.arm_with_obstacles(gripper=True)
    yield arm, arm.env.snapshot()
    arm.env.close()


@pytest.fixture
def arm(built):
    arm, start = built
    arm.env.restore(start)
    return arm


@pytest.mark.parametrize("law", LAWS)
def test_a_target_inside_an_obstacle(arm, law):
    least, last, speed = trials.target_in_obstacle(arm, LAWS[law](arm, clearance=CLEARANCE))
    assert 0.9 * CLEARANCE < least <= last < 1.1 * CLEARANCE
    assert speed < 0.3


@pytest.mark.parametrize("law", LAWS)
def test_the_elbow_dodges_a_ball_while_the_tcp_holds(arm, law):
    LAWS[law](arm, clearance=CLEARANCE).activate()
    least, error = trials.ball_at_elbow(arm)
    assert least == pytest.approx(CLEARANCE, rel=0.1)
    assert error < 1e-3


@pytest.mark.parametrize("law", ["differential_ik", "operational_space"])
def test_a_law_of_one_arm_replays_a_snapshot_bit_for_bit(arm, law):
    env = arm.env
    LAWS[law](arm, clearance=CLEARANCE).set_target(shifted(arm.tcp_pose, (0, 0.3, 0)))
    env.run(duration=0.15)
    snapshot, ends = env.snapshot(), []
    for saved in snapshot, pickle.loads(pickle.dumps(snapshot)):
        env.run(duration=0.2)
        ends.append(env.data.qpos.copy())
        env.restore(saved)
    assert np.array_equal(*ends)


def test_an_ignored_body_is_touched(arm):
    task = trials.pose_task(arm, clearance=CLEARANCE, ignore=["wall"])
    assert trials.target_in_obstacle(arm, task)[0] < 1e-3


def test_a_flat_side_does_not_rock_through_the_clearance():
    base, _ = trials.arm_on_cart([trials.block("wall", (0.1, 0.6, 0.1), (0.55, 0.1, 0.1))])
    with base.env as env:
        task = trials.pose_task(base, axes=POSITION_ONLY, clearance=CLEARANCE)
        task.set_target(shifted(base.tcp_pose, (0.5, 0.05, 0)))
        gaps = watch(env, lambda: trials.distance_to(base, "wall"), duration=1.0)
        assert gaps.min() == pytest.approx(CLEARANCE, rel=0.1)
        assert np.abs(base.jnt_vel_msr).max() < 0.1


def test_two_arms_keep_apart():
    left, right = trials.two_arms()
    with left.env as env:
        tasks = [controllers.PoseTask(arm) for arm in (left, right)]
        controllers.WholeBody([left, right], tasks, clearance=CLEARANCE)
        tasks[0].set_target(right.tcp_pose)
        tasks[1].set_target(shifted(left.tcp_pose, (0, 0, 0.02)))
        links = [env.model.joint(name).bodyid[0] for name in right.joint_names[-3:]]
        gaps = watch(env, lambda: trials.distance_to(left, *links), duration=0.6)
    assert gaps.min() == pytest.approx(CLEARANCE, rel=0.1)


def test_with_no_way_out_it_brakes_and_says_so(arm, caplog):
    trials.pose_task(arm, clearance=CLEARANCE).activate()
    env, law = arm.env, arm.controller
    ball, elbow = env.data.mocap_pos[0], env.data.joint(arm.joint_names[3]).xanchor.copy()

    def throw():
        ball[:] = elbow + (0, -0.5 + 6.0 * (env.time - begin), 0)
        return law.is_feasible

    begin = env.time
    with caplog.at_level(logging.WARNING, "mjkin"):
        feasible = watch(env, throw, duration=0.05)
    assert not feasible[-1]
    assert caplog.text.count("brakes") == 1
    assert np.abs(arm.jnt_vel_msr).max() < 0.1
    ball[2] = 3.0
    env.run(duration=0.02)
    assert law.is_feasible
