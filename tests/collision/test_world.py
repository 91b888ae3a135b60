"""What is frozen, held, ignored and allowed in a `CollisionWorld`."""

import copy

import mujoco
import numpy as np
import pytest

import mjkin
from mjkin import CollisionWorld, robots
from tests.scenes import DOWN, cell, cube, mjcf, put_gripper_around_cube, scene


def pointing_down(arm, *position):
    return arm.ik(mjkin.pose(position, DOWN)).q


def stick(length, obstacles):
    """A hair-thin stick along x that turns about z."""
    body = f"""<body name="stick"><joint name="turn"/>
        <geom type="capsule" fromto="{length / 2} 0 0 {length} 0 0" size="1e-4" mass="1"/></body>"""
    return mjkin.Env(scene(mjkin.RobotSpec(path=mjcf(body)), objects=obstacles)).create_robot()


@pytest.mark.parametrize("length", [0.05, 1, 50])
def test_a_line_never_skips_a_thin_plate(length):
    size = (length / 100, 5e-4, 0.01)
    plate = cube("plate", (1.01 * length - 2e-4, 0, 0), size=size, fixed=True)
    grazed = cube("grazed", (-1.01 * length - 2e-4, 0, 0), size=size, fixed=True)
    world = CollisionWorld(stick(length, [plate, grazed]))
    for before, after in np.random.default_rng(0).uniform(0.1, 3, (30, 2)):
        assert not world.is_free_between([-before], [after])
        assert world.is_free_between([np.pi - before], [np.pi + after])


def test_distance_and_points_of_a_near_pair():
    arm = stick(1, [cube("block", (1.03, 0, 0), fixed=True)])
    assert CollisionWorld(arm, clearance=0.009).is_free([0])
    (near,) = CollisionWorld(arm, clearance=0.011).collisions([0])
    assert (near.bodies, near.distance) == (("stick", "block"), pytest.approx(0.0099))
    assert near.points == pytest.approx(np.array([(1.0001, 0, 0), (1.01, 0, 0)]))
    assert str(near) == "'stick' and 'block' are 9.9 mm apart"


def test_a_pair_may_stay_as_near_as_it_is_allowed_to_be_and_no_nearer():
    arm = stick(1, [cube("block", (0.9, 0.03, 0), fixed=True)])
    strict = CollisionWorld(arm, clearance=0.02)
    world = strict.allowing([0])
    assert [world.is_free([q]) for q in (-0.001, 0, 0.001)] == [True, True, False]
    assert not strict.is_free([0])
    assert not strict.allowing([0.03]).is_free([0.03])  # that is no resting contact


def test_a_world_is_frozen_and_in_collision_is_live():
    env, arm = cell()
    q, world = pointing_down(arm, 0.5, 0, 0.3), CollisionWorld(arm)
    assert not arm.in_collision(q)
    env.set_body_pose("cube", (0.5, 0, 0.37))
    assert arm.in_collision(q)
    env.set_body_pose("cube", (0.5, 0.2, 0.37))
    assert not arm.in_collision(q)
    env.model.geom_size[env.model.body("cube").geomadr[0]] = 0.2
    env.refresh()
    assert arm.in_collision(q)
    env.remove_object("cube")
    assert world.is_free(q)
    assert world.collisions(pointing_down(arm, 0.5, 0, 0.08)) == []
    assert "cube" in {
        each.bodies[1] for each in world.collisions(pointing_down(arm, 0.5, 0.045, 0.02))
    }


def test_another_state_can_be_frozen():
    env, arm = cell()
    q, data = pointing_down(arm, 0.5, 0, 0.3), copy.copy(env.data)
    data.qpos[env.model.joint(env.model.body("cube").jntadr[0]).qposadr[0] + 2] = 0.37
    mujoco.mj_kinematics(env.model, data)
    assert CollisionWorld(arm).is_free(q)
    assert not CollisionWorld(arm, data=data).is_free(q)


def test_what_is_held_may_rest_but_not_sink():
    env, arm = cell()
    put_gripper_around_cube(arm)
    env.run(arm.gripper.grasp())
    env.run(duration=0.2)
    x, y, z = arm.tcp_pose.translation
    assert not arm.in_collision(arm.jnt_pos_msr)
    assert CollisionWorld(arm).is_free_between(arm.jnt_pos_msr, pointing_down(arm, x, y, z + 0.02))
    sunk = CollisionWorld(arm).collisions(pointing_down(arm, x, y, z - 0.001))
    assert [each.bodies for each in sunk] == [("cube", "world")]
    left = CollisionWorld(arm, held=()).collisions(pointing_down(arm, x, y + 0.01, z))
    assert {each.bodies[1] for each in left} == {"cube"}


def test_any_body_can_be_declared_held():
    env, arm = cell()
    ahead = arm.tcp_pose.act(np.array([0, 0, 0.1]))
    env.add_object(cube("rod", ahead, shape=mjkin.Shape.SPHERE, size=[0.02], fixed=True))
    q = pointing_down(arm, 0.4, 0.3, 0.105)
    assert CollisionWorld(arm).is_free(q)
    (hit,) = CollisionWorld(arm, held="rod").collisions(q)
    assert (hit.bodies, hit.distance) == (("rod", "world"), pytest.approx(-0.015, abs=1e-5))


def test_ignoring_bodies_and_pairs():
    env, arm = cell()
    env.set_body_pose("cube", env.body_pose("forearm_link").translation)
    q = arm.jnt_pos_msr
    touching = {each.bodies[0] for each in CollisionWorld(arm).collisions(q)}
    assert {"forearm_link"} < touching
    assert CollisionWorld(arm, ignore="cube").is_free(q)
    for ignore in ([("cube", "forearm_link")], ["forearm_link"], ["forearm_link", "world"]):
        left = {each.bodies[0] for each in CollisionWorld(arm, ignore=ignore).collisions(q)}
        assert left == touching - {"forearm_link"}


def test_links_that_are_always_near_each_other_do_not_use_up_the_clearance(models):
    arm = mjkin.Env(scene(robots.panda(gripper=True))).create_robot()
    assert CollisionWorld(arm, clearance=0.005).is_free_between(
        arm.jnt_pos_msr, arm.jnt_pos_msr + 0.3
    )


def test_failed_ik_names_the_colliding_pair():
    _, arm = cell()
    miss = arm.ik(mjkin.pose((0.4, 0.3, -0.02), DOWN), avoid_collisions=True, attempts=20)
    assert not miss
    assert "in collision" in miss.reason and "floor" in miss.reason
    assert (
        "collision" not in arm.ik(mjkin.pose((2, 0, -1)), avoid_collisions=True, attempts=5).reason
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clearance": -1}, "clearance"),
        ({"held": "cub"}, "Did you mean 'cube'"),
        ({"held": "forearm_link"}, "cannot hold"),
        ({"held": 3}, "name of a body"),
        ({"ignore": [("cube", "world", "cube")]}, "pairs"),
        ({"ignore": [("cube", "flor")]}, "no body named 'flor'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(mjkin.MjkinError, match=message):
        CollisionWorld(cell()[1], **options)
