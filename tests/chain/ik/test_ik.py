import itertools

import numpy as np
import pinocchio as pin
import pytest

from mjkin.errors import ControlError
from mjkin.spatial import pose, pose_error
from tests.chain.rig import MENAGERIE, Rig, same, serial

X, Y, Z = 'axis="1 0 0"', 'axis="0 1 0"', 'axis="0 0 1"'
POSITION = (True, True, True, False, False, False)
NO_TCP = pin.SE3.Identity()


def home(rig):
    return rig.model.key_qpos[0][rig.qpos]


def random_problems(rig, count):
    rng = np.random.default_rng(1)
    return [(q, rig.fk(q)) for q in (rig.random_q(rng) for _ in range(count))]


@pytest.mark.parametrize("name", MENAGERIE)
def test_random_reachable_poses_are_solved_from_one_start(menagerie, name):
    rig, solved = menagerie(name), 0
    for _, target in random_problems(rig, 1000):
        result = rig.chain.ik_in_base(target, home(rig))
        assert result.success == rig.solves(result.q, target, 1.001e-6)
        solved += result.success
    assert solved >= 999


@pytest.mark.parametrize("name", MENAGERIE)
def test_a_near_seed_gives_a_near_answer(menagerie, name):
    rig, rng, moves = menagerie(name), np.random.default_rng(2), []
    for q, target in random_problems(rig, 200):
        seed = np.clip(q + rng.uniform(-0.1, 0.1, len(q)), *rig.limits)
        result = rig.chain.ik_in_base(target, seed)
        assert rig.solves(result.q, target)
        moves.append(np.abs(result.q - seed).max())
    assert np.quantile(moves, 0.95) < 0.15 and max(moves) < 1.0


def test_slides_and_skew_axes_are_solved_and_every_hinge_is_at_its_nearest_turn(awkward):
    seed = np.array([0, 0, 40.0, 6.5, 0, 0])
    for _, target in random_problems(awkward, 100):
        q = awkward.chain.ik_in_base(target, seed).q
        assert awkward.solves(q, target)
        assert abs(q[2] - seed[2]) <= np.pi
        assert abs(q[3] - seed[3]) <= np.pi or q[3] + 2 * np.pi > 7


def test_answers_do_not_depend_on_earlier_calls(menagerie):
    rig = menagerie("panda")
    targets = [target for _, target in random_problems(rig, 30)]
    forwards = [rig.chain.ik_in_base(target, home(rig)).q for target in targets]
    backwards = [rig.chain.ik_in_base(target, home(rig)).q for target in targets[::-1]]
    same(forwards, backwards[::-1], 0)


def test_singular_poses_and_seeds_and_corners_of_the_limits(menagerie):
    for name in MENAGERIE:
        rig = menagerie(name)
        straight = np.clip(np.zeros(len(rig.joints)), *rig.limits)
        corner = np.clip(np.full(len(rig.joints), 10.0), *rig.limits)
        for goal, seed in itertools.permutations((straight, corner, home(rig)), 2):
            assert rig.solves(rig.chain.ik_in_base(rig.fk(goal), seed).q, rig.fk(goal))


def test_a_seed_outside_the_limits_is_brought_inside(menagerie):
    rig = menagerie("panda")
    seed = home(rig) + np.array([2 * np.pi, 0, 0, 0, 0, 0, 0])
    same(rig.chain.ik_in_base(rig.fk(home(rig)), seed).q, home(rig))
    outside = np.zeros(7)
    assert rig.inside(rig.chain.ik_in_base(rig.fk(outside), outside).q)


def test_limits_edited_in_the_model_hold_and_equal_ones_lock_a_joint():
    rig = Rig(serial(Z, Y, Z, Y, Z, Y, Z))
    goal = np.linspace(0.2, 1.0, 7)
    rig.chain.ik_in_base(rig.fk(goal), np.zeros(7))
    rig.chain.model.lowerPositionLimit[2] = rig.chain.model.upperPositionLimit[2] = goal[2]
    q = rig.chain.ik_in_base(rig.fk(goal), np.zeros(7)).q
    assert q[2] == goal[2] and rig.solves(q, rig.fk(goal))


def test_tolerances_are_met_as_asked(menagerie):
    rig = menagerie("panda")
    for _, target in random_problems(rig, 30):
        result = rig.chain.ik_in_base(
            target, home(rig), position_tolerance=1e-11, orientation_tolerance=1e-11
        )
        assert result.success and rig.solves(result.q, target, 2e-11)


@pytest.mark.parametrize("distance", [3.0, 1e6])
def test_out_of_reach_the_best_attempt_points_at_the_target(distance):
    rig = Rig(serial(Z, Z, Z, link="0.5 0 0"), tcp=NO_TCP)
    result = rig.chain.ik_in_base(pose((0.5, distance, 0)), (0.1, 0.2, 0.3), axes=POSITION)
    assert not result and not result.success
    assert result.position_error == pytest.approx(distance - 1.5, rel=1e-6)


def test_a_miss_reports_its_true_errors(menagerie):
    rig, target = menagerie("panda"), pose((1.5, 0.3, 0.4), (1, 0, 0, 0))
    result = rig.chain.ik_in_base(target, home(rig))
    errors = np.linalg.norm(pose_error(target, rig.fk(result.q)).reshape(2, 3), axis=1)
    assert not result.success and rig.inside(result.q)
    same([result.position_error, result.orientation_error], errors)
    assert result.position_error < 0.9


def test_accept_steers_the_search_and_a_refusal_is_a_failure(menagerie):
    rig = menagerie("ur5e")
    seed, target = home(rig), rig.fk(home(rig))
    result = rig.chain.ik_in_base(target, seed, accept=lambda q: q[2] * seed[2] < 0)
    assert result.q[2] * seed[2] < 0 and rig.solves(result.q, target)
    refused = rig.chain.ik_in_base(target, seed, accept=lambda q: False, attempts=10)
    assert not refused.success
    same(refused.q, seed)


def test_accept_may_use_the_chain_and_spoil_its_argument(menagerie):
    rig = menagerie("gen3")

    def accept(q):
        rig.chain.ik_in_base(rig.chain.fk_in_base(q + 0.3), q)
        q[:] = 0
        return True

    target = rig.fk(home(rig) + 0.2)
    assert rig.solves(rig.chain.ik_in_base(target, home(rig), accept=accept).q, target)


def test_one_attempt_never_leaves_the_branch():
    rig = Rig(serial(Z + ' range="-3 3"'))
    assert not rig.chain.ik_in_base(rig.fk([-2.9]), [2.9], attempts=1)
    same(rig.chain.ik_in_base(rig.fk([-2.9]), [2.9]).q, [-2.9], 1e-6)


@pytest.mark.parametrize("n", [1, 2, 3, 4, 5])
def test_short_arms_reach_their_own_poses_and_positions(n):
    rig = Rig(serial(*(Z, Y, 'type="slide" range="0 .4"', Y, X)[:n]))
    for _, target in random_problems(rig, 20):
        assert rig.solves(rig.chain.ik_in_base(target, np.zeros(n)).q, target)
        result = rig.chain.ik_in_base(pose(target.translation), np.zeros(n), axes=POSITION)
        assert result.success and result.orientation_error == 0
        same(rig.fk(result.q).translation, target.translation, 1e-6)


@pytest.mark.parametrize("spin", [0.0, 1.0, 2.5, np.pi])
def test_five_joints_aim_a_tool_whatever_the_spin_about_its_axis(spin):
    rig = Rig(serial(Z, Y, Y, Z, Y))
    for _, reachable in random_problems(rig, 20):
        target = reachable * pose((0, 0, 0), (0, 0, np.sin(spin / 2), np.cos(spin / 2)))
        axes = (True, True, True, True, True, False)
        result = rig.chain.ik_in_base(target, np.zeros(5), axes=axes, axes_rotation=target.rotation)
        assert result.success
        same(rig.fk(result.q).homogeneous[:, 2:], target.homogeneous[:, 2:], 1e-6)


def test_a_tool_that_points_the_opposite_way_is_turned_round():
    rig = Rig(serial(Y, X), tcp=NO_TCP)
    result = rig.chain.ik_in_base(pose((0, 0, 0), (1, 0, 0, 0)), (0, 0), axes=(0, 0, 0, 1, 1, 0))
    same(rig.fk(result.q).rotation[:, 2], [0, 0, -1], 1e-6)


def test_every_choice_of_axes_zeroes_those_parts_of_the_pose_error(menagerie):
    rig, rotation = menagerie("iiwa"), pin.exp3(np.array([0.3, -0.8, 0.5]))
    choices = list(itertools.product((True, False), repeat=6))[:-1]
    for axes, (_, target) in zip(choices, random_problems(rig, 63), strict=True):
        result = rig.chain.ik_in_base(target, home(rig), axes=axes, axes_rotation=rotation)
        error = (pose_error(target, rig.fk(result.q)).reshape(2, 3) @ rotation).ravel()
        assert result.success and np.abs(error[list(axes)]).max() < 2e-6
        assert all(axes) or np.abs(error).max() > 1e-4


def test_a_posture_is_approached_until_no_self_motion_leads_nearer(menagerie):
    rig, rng = menagerie("iiwa"), np.random.default_rng(3)
    for _ in range(20):
        seed = home(rig) + rng.uniform(-0.3, 0.3, 7)
        posture, target = home(rig) + rng.uniform(-0.8, 0.8, 7), rig.fk(seed)
        q = rig.chain.ik_in_base(target, seed, posture=posture).q
        self_motion = np.linalg.svd(rig.chain.jacobian_in_base(q))[2][-1]
        assert rig.solves(q, target)
        assert abs(self_motion @ (posture - q)) < 2e-3
        assert np.linalg.norm(q - posture) <= np.linalg.norm(seed - posture)


def test_a_posture_chooses_the_elbow_but_does_not_overrule_accept():
    rig = Rig(serial(Z, Z, link="1 0 0"), tcp=NO_TCP)
    solve, target, options = rig.chain.ik_in_base, pose((2, 1, 0)), {"axes": POSITION}
    same(solve(target, (0, 1), posture=(1, -1), **options).q, [np.pi / 2, -np.pi / 2], 1e-5)
    kept = solve(target, (0, 1), posture=(1, -1), accept=lambda q: q[1] > 0, **options)
    same(kept.q, [0, np.pi / 2], 1e-5)


def test_all_eight_solutions_of_a_ur_come_nearest_first(menagerie):
    rig = menagerie("ur5e")
    seed, target = home(rig), rig.fk(home(rig))
    results = rig.chain.ik_solutions_in_base(target, seed, 20)
    assert len(results) == 8 and all(rig.solves(result.q, target) for result in results)
    distances = [np.linalg.norm(result.q - seed) for result in results]
    assert distances == sorted(distances) and distances[0] == 0
    assert len(rig.chain.ik_solutions_in_base(target, seed, 3)) == 3
    assert rig.chain.ik_solutions_in_base(pose((5, 0, 0)), seed, 3) == []


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target": (0, 0, 1)}, "must be a pose"),
        ({"target": pin.SE3(np.eye(3), np.full(3, np.nan))}, "target must be finite"),
        ({"target": pin.SE3(np.full((3, 3), np.nan), np.zeros(3))}, "target must be finite"),
        ({"target": pin.SE3(np.eye(3), np.full(3, np.inf))}, "target must be finite"),
        ({"target": pin.SE3(np.diag([1.0, 1.0, -1.0]), np.zeros(3))}, "right-handed"),
        ({"seed": [0] * 5}, "seed must be 6 numbers"),
        ({"posture": [np.nan] * 6}, "posture must be finite"),
        ({"axes": "xyzxyz"}, "six booleans"),
        ({"axes": [0, 1, 2, 3, 4, 5]}, "six booleans"),
        ({"axes": [False] * 6}, "every axis free"),
        ({"axes": POSITION, "axes_rotation": 2 * np.eye(3)}, "rotation matrix"),
        ({"position_tolerance": 0}, "position_tolerance"),
        ({"orientation_tolerance": np.nan}, "orientation_tolerance"),
        ({"attempts": 0}, "attempts"),
        ({"accept": True}, "function"),
        ({"count": 1.5}, "count"),
    ],
)
def test_bad_arguments_are_named(awkward, options, words):
    solve = awkward.chain.ik_solutions_in_base if "count" in options else awkward.chain.ik_in_base
    with pytest.raises(ControlError, match=words):
        solve(**{"target": pose((0, 0, 1)), "seed": [0] * 6, **options})
