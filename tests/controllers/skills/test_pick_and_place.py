"""`pick` and `place`, judged by where MuJoCo has the object and what the robot touches."""

import math

import numpy as np
import pytest

import mjkin
from benchmarks import pick_and_place
from mjkin import Shape, controllers, robots
from tests.controllers import rigs
from tests.scenes import scene

RATE = 250  # Hz; a quarter of the ticks keeps these tests quick
MASS, HALF = 0.3, 0.025
GOAL = mjkin.pose((0.45, -0.1, HALF), rpy=(0, 0, 0.5))


def make_env(*, ft_sensor=True, mass=MASS, **fields):
    cube = mjkin.SceneObject(
        name="cube",
        shape=Shape.BOX,
        size=(HALF,) * 3,
        mass=mass,
        friction=(0.8, 0.005, 0.0001),
        pos=(0.45, 0.05, HALF),
    )
    post = mjkin.SceneObject(
        name="post", shape=Shape.BOX, size=(0.02, 0.02, 0.05), pos=(0.65, 0, 0.05), fixed=True
    )
    robot = robots.kinova_gen3(ft_sensor=ft_sensor, gripper=True, **fields)
    env = mjkin.Env(scene(robot, objects=[cube, post], add_floor=True, contacts="firm"))
    arm = rigs.point_down(env.create_robot(), height=0.15, distance=0.45)
    return env, arm


@pytest.fixture(scope="module")
def picked():
    env, arm = make_env()
    with env:
        env.run(controllers.pick(controllers.ComputedTorque(arm), "cube"), rate=RATE)
        yield arm, env.snapshot()


@pytest.fixture
def holding(picked):
    """An arm with the cube in hand."""
    arm, snapshot = picked
    arm.env.restore(snapshot)
    return arm


def miss(env, goal=GOAL):
    return math.dist(env.body_pose("cube").translation, goal.translation)


def press_on_floor(env, motion):
    """The greatest force between the cube and the floor during a motion."""
    floor = env.bind_contact("cube", "floor")
    return rigs.watch(env, lambda: np.linalg.norm(floor.force), motion, rate=RATE).max()


@pytest.mark.parametrize("seed", [4, 11])  # Panda and L shape; UR5e and can
def test_a_sample_of_the_benchmarks_scenes(models, tmp_path, seed):
    outcome = pick_and_place.trial(seed, tmp_path)
    assert (outcome.reason, outcome.collisions) == ("", set())
    assert outcome.error < pick_and_place.TOLERANCE


def test_pick_lifts_the_object_and_declares_it(holding):
    cube = holding.env.body_pose("cube")
    assert holding.held_bodies == ["cube"]
    assert cube.translation == pytest.approx((0.45, 0.05, HALF + 0.08), abs=1e-3)
    assert holding.payload.mass == pytest.approx(MASS)
    assert holding.payload.lever == pytest.approx(
        holding.tcp_pose.actInv(cube).translation, abs=2e-4
    )
    holding.env.run(duration=0.3)
    assert holding.ft_sensor().external == pytest.approx(np.zeros(6), abs=0.03)


@pytest.mark.parametrize("name", ["cartesian_impedance", "hybrid"])
def test_other_laws_pick_and_place(name):
    env, arm = make_env()
    with env:
        law, settings = rigs.LAWS[name](arm), (arm.gripper.force, arm.gripper.speed)
        env.run(controllers.pick(law, "cube"), rate=RATE)
        env.run(controllers.place(law, GOAL), rate=RATE)
        assert (
            np.abs(mjkin.pose_error(GOAL, env.body_pose("cube")) * (1, 1, 1, 0.1, 0.1, 0.1)).max()
            < 2e-3
        )
        assert (arm.payload.mass, arm.held_bodies, arm.contacts()) == (0, [], [])
        assert (arm.gripper.force, arm.gripper.speed) == settings


def test_the_joint_torques_feel_a_lower_surface_through_friction_and_noise():
    env, arm = make_env(
        ft_sensor=False,
        drive=mjkin.DriveSpec(friction=0.3, viscous_friction=0.5),
        torque_noise=mjkin.NoiseSpec(std=0.1),
    )
    with env:
        law = controllers.JointServo(arm)
        env.run(controllers.pick(law, "cube"), rate=RATE)
        assert press_on_floor(env, controllers.place(law, rigs.shifted(GOAL, (0, 0, 0.008)))) < 25
        assert miss(env) < 1e-3


def test_in_mid_air_the_object_is_kept_and_can_still_be_placed(holding):
    env, law = holding.env, controllers.OperationalSpace(holding)
    with pytest.raises(mjkin.ControlError, match="No surface was felt"):
        env.run(controllers.place(law, rigs.shifted(GOAL, (0, 0, 0.05))), rate=RATE)
    assert (holding.held_bodies, holding.payload.mass) == (["cube"], pytest.approx(MASS))
    assert press_on_floor(env, controllers.place(law, GOAL)) < 15
    assert miss(env) < 3e-4


@pytest.mark.parametrize(
    ("position", "reason"),
    [
        ((0.65, 0, HALF), "would hit 'post'"),
        ((2, 0, HALF), "cannot reach"),
        ((0.45, 0, 0.018), "would hit"),
    ],
)
def test_an_impossible_pose_is_refused_before_the_arm_moves(holding, position, reason):
    q = holding.jnt_pos_msr
    with pytest.raises(mjkin.PlanningError, match=reason):
        holding.env.run(controllers.place(holding.controller, mjkin.pose(position)))
    assert holding.jnt_pos_msr == pytest.approx(q, abs=1e-3)
    assert holding.held_bodies == ["cube"]


def test_an_object_that_slips_out_is_reported_and_no_longer_declared(holding):
    env = holding.env
    motion = controllers.place(holding.controller, GOAL)
    holding.gripper.force = 0.5
    with pytest.raises(mjkin.ControlError, match="slipped"):
        env.run(motion)
    assert holding.payload.mass == 0
    env.run(duration=0.5)
    assert rigs.excursion(holding, duration=0.3) < 1e-4


def test_an_object_that_tips_over_is_reported(holding):
    on_edge = mjkin.pose((0.45, -0.1, HALF * (math.cos(0.5) + math.sin(0.5))), rpy=(0, 0.5, 0))
    with pytest.raises(mjkin.ControlError, match="to the side of its pose"):
        holding.env.run(controllers.place(holding.controller, on_edge), rate=RATE)


def test_the_hand_backs_off_if_the_object_has_gone():
    env, arm = make_env()
    with env:
        motion = controllers.pick(controllers.ComputedTorque(arm), "cube")
        while arm.tcp_pose.translation[2] > 0.09:
            next(motion)
            arm.controller()
            env.step()
        env.set_body_pose("cube", (0.2, 0.3, HALF))
        with pytest.raises(mjkin.ControlError, match="did not get hold of 'cube'"):
            env.run(motion)
        assert arm.tcp_pose.translation[2] > 0.09
        assert arm.payload.mass == 0


def test_an_object_that_is_too_heavy_for_the_arm_is_left_where_it_lies():
    env, arm = make_env(mass=30.0)
    with env:
        force = arm.gripper.force
        with pytest.raises(mjkin.PlanningError, match="Carry less"):
            env.run(controllers.pick(controllers.ComputedTorque(arm), "cube"), rate=RATE)
        assert (arm.payload.mass, arm.contacts(), arm.gripper.force) == (0, [], force)
        assert miss(env, mjkin.pose((0.45, 0.05, HALF))) < 1e-3


def test_bad_arguments_are_named(holding):
    law, env = holding.controller, holding.env
    for attempt, message in (
        (
            lambda: controllers.pick(controllers.GravityCompensation(holding), "cube"),
            "has a target",
        ),
        (lambda: controllers.pick(law, "post"), "no free joint"),
        (lambda: controllers.pick(law, "cube", force=1000), "at most"),
        (lambda: controllers.pick(law, "cube", speed=2), "speed"),
        (lambda: env.run(controllers.pick(law, "cube"), rate=RATE), "Place or release it first"),
        (lambda: controllers.place(law, (0.4, 0, 0)), "pose"),
        (lambda: controllers.place(law, []), "empty"),
    ):
        with pytest.raises(mjkin.ControlError, match=message):
            attempt()
    env.run(holding.gripper.release())
    with pytest.raises(mjkin.ControlError, match="holds no free object"):
        env.run(controllers.place(law, GOAL), rate=RATE)
