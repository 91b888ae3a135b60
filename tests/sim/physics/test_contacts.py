import copy

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

import mjkin
from tests.scenes import DOWN, cell, cube, pendulum, put_gripper_around_cube, scene


def test_the_listed_contacts_carry_a_resting_cube():
    env = mjkin.Env(scene(objects=[cube()], add_floor=True))
    env.run(duration=0.5)
    contacts = env.contacts()
    assert [(each.bodies, each.geoms) for each in contacts] == [
        (("world", "cube"), ("floor", "cube"))
    ] * 4
    assert_allclose([each.force for each in contacts], [(0, 0, -0.981 / 4)] * 4, atol=1e-5)
    assert_allclose([each.normal for each in contacts], [(0, 0, -1)] * 4)
    assert_allclose(np.mean([each.position for each in contacts], axis=0), (0.5, 0, 0), atol=1e-3)
    assert all(-1e-3 < each.distance < 0 for each in contacts)


def test_the_forces_are_those_of_mj_step_whatever_is_written_afterwards():
    robot = pendulum(
        '<position joint="hinge" kp="400" kv="30" timeconst="0.01"/>', command_delay=0.003
    )
    robot.path.body("link").add_geom(size=(0.05, 0, 0), pos=(0.5, 0, 0))
    env = mjkin.Env(scene(robot, objects=[cube(pos=(0.5, 0, -0.07), fixed=True)]))
    arm, rng, wrench, peak = env.create_robot(), np.random.default_rng(0), np.empty(6), 0
    for _ in range(100):
        arm.jnt_pos_cmd = [rng.uniform(0, 0.1)]
        env.update()
        twin = copy.copy(env.data)
        env.step()
        mujoco.mj_step(env.model, twin)
        env.data.qfrc_applied[0] = rng.normal()
        assert len(env.contacts()) == (twin.contact.efc_address >= 0).sum()
        for index, contact in enumerate(env.contacts()):
            mujoco.mj_contactForce(env.model, twin, index, wrench)
            assert contact.force @ contact.normal == pytest.approx(wrench[0], abs=1e-12)
            peak = max(peak, wrench[0])
    assert peak > 10


def test_a_robots_contacts_are_those_of_its_links_and_of_what_it_holds():
    env, arm = cell()
    put_gripper_around_cube(arm)
    assert (arm.contacts(), arm.held_bodies) == ([], [])
    env.run(arm.gripper.grasp())
    arm.jnt_pos_cmd = arm.ik(mjkin.pose((0.5, 0, 0.023), DOWN)).q
    env.run(duration=0.3)
    assert arm.held_bodies == ["cube"]
    assert {each.bodies for each in arm.contacts()} == {("cube", "world")}
    pressing = sum(each.force for each in arm.contacts())
    assert pressing[2] > 2
    assert_allclose(pressing, env.bind_contact("cube", "floor").force)
