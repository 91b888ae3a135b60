import numpy as np
import pytest

import mjkin
from mjkin import controllers, robots
from tests.scenes import DOWN, cell, cube, mjcf, put_gripper_around_cube, scene

TABLE = mjkin.SceneObject(name="table", path=mjkin.assets.path("table"))
TOP = 0.75
FIRM = (0.0, 0.99, 0.0001)
CARD = {"size": (0.04, 0.025, 0.001), "mass": 0.002}
steps = pytest.mark.parametrize("timestep", [0.0005, 0.002])


def heights_after_a_second(objects, **fields):
    with mjkin.Env(scene(objects=[TABLE, *objects], **fields)) as env:
        env.run(duration=1.0)
        return np.array([env.body_pose(each.name).translation[2] - TOP for each in objects])


@steps
def test_dropped_cards_stay_on_the_table(timestep):
    cards = [
        cube(f"card{k}", (0.2 * k - 0.4, 0, TOP + 0.5), quat=(0.1 * k, 0.05 * k, 0, 1), **CARD)
        for k in range(5)
    ]
    assert heights_after_a_second(cards, timestep=timestep).min() < -0.1
    firm = heights_after_a_second(cards, timestep=timestep, contacts="firm")
    assert firm == pytest.approx(0.001, abs=1e-4)


@steps
def test_a_cube_rests_on_the_table_and_bears_a_thousand_times_its_mass(timestep):
    alone = cube("alone", (0.3, 0, TOP + 0.02))
    light = cube("light", (0, 0, TOP + 0.02), mass=0.01)
    heavy = cube("heavy", (0, 0, TOP + 0.09), size=(0.05,) * 3, mass=10)
    heights = heights_after_a_second([alone, light, heavy], timestep=timestep, contacts="firm")
    assert heights[0] == pytest.approx(0.02, abs=1e-4)
    assert heights[2] == pytest.approx(0.09, abs=1.5e-3)


@pytest.mark.parametrize("wipes_with", ["a light block", "its pads"])
def test_a_tool_slides_without_sinking_or_hopping(wipes_with):
    plate = cube("plate", (0.5, 0, 0.01), size=(0.2, 0.2, 0.01), fixed=True, friction=0.5)
    block = [cube(pos=(0.5, 0, 0.04), mass=0.01, friction=0.5)] * (wipes_with == "a light block")
    robot = robots.kinova_gen3(ft_sensor=True, gripper=True)
    with mjkin.Env(scene(robot, objects=[plate, *block], contacts="firm")) as env:
        arm, forces = env.create_robot(), []
        arm.set_joint_pos(arm.ik(mjkin.pose((0.5, 0, 0.05), DOWN)).q)
        env.run(arm.gripper.grasp() if block else arm.gripper.move_to(0))
        sensor = arm.ft_sensor()
        law = controllers.HybridForceMotion(arm, sensor, force_axes=(0, 0, 1, 0, 0, 0))
        law.wrench_on_world = (0, 0, -10, 0, 0, 0)
        env.run(law, duration=1.5)
        slide = law.move_to(mjkin.pose((0.5, 0.05, 0.05), DOWN), 1.5)
        env.run(slide, lambda: forces.append(sensor.external[2]))
        assert np.mean(forces) == pytest.approx(10, abs=0.05)
        assert np.std(forces) < 0.15
        assert min(forces) > 9
        if block:
            assert env.body_pose("cube").translation[2] == pytest.approx(0.04, abs=2e-4)


def test_a_firm_grip_has_its_force_and_does_not_creep():
    env, arm = cell(scene_fields={"contacts": "firm"})
    put_gripper_around_cube(arm)
    env.run(arm.gripper.grasp(force=40))
    env.run(controllers.OperationalSpace(arm).move_to(mjkin.pose((0.5, 0, 0.1), DOWN)))
    before = arm.tcp_pose.actInv(env.body_pose("cube")).translation
    env.run(duration=2.0)
    assert arm.tcp_pose.actInv(env.body_pose("cube")).translation == pytest.approx(before, abs=5e-5)
    assert arm.gripper.measured_force == pytest.approx(40, rel=0.03)
    assert arm.gripper.width == pytest.approx(0.04, abs=3e-4)


@pytest.mark.parametrize("shape", [mjkin.Shape.SPHERE, mjkin.Shape.CYLINDER])
@pytest.mark.parametrize("force", [20, None])
def test_pads_come_to_rest_on_a_round_object_at_a_long_step(shape, force):
    size = (0.02,) if shape is mjkin.Shape.SPHERE else (0.025, 0.02)
    fields = {"objects": [cube(shape=shape, size=size, mass=0.08)], "timestep": 0.002}
    robot = robots.kinova_gen3(gripper=True)
    with mjkin.Env(scene(robot, add_floor=True, contacts="firm", **fields)) as env:
        arm = env.create_robot()
        put_gripper_around_cube(arm)
        env.run(arm.gripper.grasp(force=force))
        assert env.time < 1.5
        assert arm.gripper.width == pytest.approx(2 * size[0], abs=5e-4)


def test_only_what_sets_no_contact_changes_and_friction_never_does():
    file = mjcf(
        """<geom name="plain" size="0.1"/><geom name="rubber" size="0.1" solref="0.05 1"/>
        <body pos="1 0 0"><freejoint/><geom name="ball" size="0.1"/></body>
        <flexcomp name="cloth" count="2 2 1" spacing="0.1 0.1 0.1" dim="2" pos="0 2 0">
          <edge equality="true"/></flexcomp>""",
        '<contact><pair name="pair" geom1="plain" geom2="ball"/></contact>',
    )
    objects = [TABLE, mjkin.SceneObject(name="file", path=file), cube("own", solref=(0.02, 1))]
    models = []
    for contacts in "soft", "firm":
        robot = robots.kinova_gen3(gripper=True)
        env = mjkin.Env(scene(robot, objects=objects, add_floor=True, contacts=contacts))
        env.add_object(cube("added", (2, 0, 1)))
        models.append(env.model)
    soft, firm = models
    kept = [firm.geom(k).name for k in np.flatnonzero((firm.geom_solimp[:, :3] != FIRM).any(1))]
    assert kept == ["rubber", "own"]
    assert (*firm.flex_solimp[0, :3], *firm.pair_solimp[0, :3]) == 2 * FIRM
    assert (firm.geom("rubber").solref[0], firm.geom("own").solref[0]) == (0.05, 0.02)
    assert not (soft.geom_solimp[:, :3] == FIRM).all(axis=1).any()
    for field in "geom_friction", "geom_priority", "geom_condim":
        assert np.array_equal(getattr(soft, field), getattr(firm, field))


def test_pads_that_set_no_contact_keep_the_priority_of_their_friction(models):
    hand = mjkin.RobotSpec(
        path=models / "urdf/panda/example-robot-data/robots/panda_description/urdf/panda.urdf"
    )
    soft, firm = (mjkin.build_scene(scene(hand, contacts=kind))[0] for kind in ("soft", "firm"))
    assert firm.geom_priority.any()
    assert np.array_equal(firm.geom_priority, soft.geom_priority)
    assert (firm.geom_solimp[:, :3] == FIRM).all()


@pytest.mark.parametrize(
    ("objects", "word"),
    [
        ([cube("card", **CARD)], "thin 'card'"),
        ([cube("a", mass=0.05), cube("b", (1, 0, 0), mass=5)], "heavy 'b'"),
        ([cube("a", mass=0.01)], "light 'a'"),
        ([cube("a"), cube("b", (1, 0, 0), mass=1), cube("c", fixed=True, **CARD)], None),
    ],
)
def test_a_note_names_the_option_where_soft_contact_fails(objects, word):
    for contacts in "soft", "firm":
        env = mjkin.Env(scene(robots.kinova_gen3(), contacts=contacts))
        for each in objects:
            env.add_object(each)
        advice = [note for note in env.notes if 'contacts="firm"' in note]
        assert word in advice[0] if word and contacts == "soft" else advice == []
        assert len(set(advice)) == len(advice)


def test_an_unknown_kind_of_contacts_is_refused():
    with pytest.raises(mjkin.SceneError, match="'soft', 'firm'"):
        mjkin.Env(scene(contacts="hard"))
