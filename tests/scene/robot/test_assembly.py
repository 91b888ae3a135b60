import numpy as np
import pytest

import mjkin
from mjkin import robots
from tests.scenes import GEN3_HOME, mjcf, pendulum, scene


def test_home_is_the_specs_else_the_files_else_inside_the_limits():
    keys = '<keyframe><key name="up" qpos="-1"/><key name="down" qpos="1"/></keyframe>'
    for robot, expected in [
        (pendulum(rest=keys), -1),
        (pendulum(rest=keys, home="down"), 1),
        (pendulum(rest=keys, home=[0.3]), 0.3),
        (pendulum(joint='range="30 90"'), np.radians(60)),
    ]:
        assert mjkin.build_scene(scene(robot))[1].qpos[0] == pytest.approx(expected)


def test_armature_replaces_the_files():
    for armature in (0.1, [0.1], {"hinge": 0.1}):
        robot = pendulum('<motor joint="hinge" armature="3"/>', armature=armature)
        chain = mjkin.Env(scene(robot)).create_robot().chain
        assert chain.inverse_dynamics([0], [0], [2]) == pytest.approx([-8.59])


def test_contact_exclusions_stop_a_pair_from_colliding():
    def contacts(**fields):
        fork = mjcf(
            """<body name="base"><geom size=".01"/>
            <body name="a" pos="0 0 1"><joint type="slide" range="0 9"/><geom size=".1"/></body>
            <body name="b" pos="0 0 2"><joint/><geom size=".1"/></body></body>"""
        )
        return mjkin.build_scene(scene(mjkin.RobotSpec(path=fork, home=[1, 0], **fields)))[1].ncon

    assert (contacts(), contacts(contact_exclusions=[("a", "b")])) == (1, 0)


def test_links_that_only_sometimes_meet_still_collide():
    env = mjkin.Env(scene(robots.kinova_gen3(gripper=True)))
    arm = env.create_robot()
    assert arm.in_collision([0, 1.0, 0, 2.57, 0, 1.5, 0])
    assert not arm.in_collision(GEN3_HOME)
