import numpy as np
import pytest
from numpy.testing import assert_allclose

import mjkin
from mjkin import Shape
from tests.scenes import cube, mjcf, scene


@pytest.mark.parametrize(
    ("shape", "size", "height"),
    [
        (Shape.BOX, (0.03, 0.02, 0.01), 0.01),
        (Shape.SPHERE, 0.02, 0.02),
        (Shape.SPHERE, (0.02, 0, 0), 0.02),
        (Shape.CYLINDER, (0.03, 0.01), 0.01),
        (Shape.CAPSULE, (0.03, 0.001), 0.031),
        (Shape.ELLIPSOID, (0.04, 0.03, 0.02), 0.02),
    ],
)
def test_a_primitive_comes_to_rest_at_its_half_height(shape, size, height):
    obj = cube(shape=shape, size=size, pos=(0, 0, 0.05), mass=0.3)
    env = mjkin.Env(scene(objects=[obj], add_floor=True))
    env.run(duration=0.6)
    assert env.body_pose("cube").translation[2] == pytest.approx(height, abs=5e-4)
    assert env.model.body("cube").mass == pytest.approx(0.3)


def test_surface_settings_reach_the_geom():
    settings = {"condim": 6, "solref": (0.01, 0.9), "solimp": (0, 0.95, 0.001), "priority": 2}
    model, _ = mjkin.build_scene(scene(objects=[cube(rgba=(0, 1, 0, 0.5), **settings)]))
    geom = model.geom("cube")
    assert_allclose(
        [*geom.condim, *geom.solref, *geom.solimp[:3], *geom.priority, *geom.rgba, *geom.friction],
        [6, 0.01, 0.9, 0, 0.95, 0.001, 2, 0, 1, 0, 0.5, 1, 0.02, 0.001],
    )


@pytest.mark.parametrize("root", ["mug", "thing"])
@pytest.mark.parametrize("joint", ["", "<freejoint/>"])
@pytest.mark.parametrize("fixed", [None, True, False])
def test_a_file_is_free_or_fixed_as_asked_else_as_written(root, joint, fixed):
    file = mjcf(f'<body name="{root}" pos="0 0 .1" euler="0 0 90">{joint}<geom size=".1"/></body>')
    obj = mjkin.SceneObject(name="thing", path=file, pos=(1, 0, 0), fixed=fixed, mass=2.0)
    env = mjkin.Env(scene(objects=[obj]))
    assert_allclose(
        env.body_pose(root).homogeneous,
        mjkin.pose((1, 0, 0.1), (0, 0, 1, 1)).homogeneous,
        atol=1e-12,
    )
    assert env.model.body("thing").subtreemass == pytest.approx(2.0)
    env.run(duration=0.1)
    falls = bool(joint) if fixed is None else not fixed
    assert (env.body_pose(root).translation[2] < 0.09) == falls
    if falls:
        assert env.bind_free_body("thing").twist[2] == pytest.approx(-0.981)


def test_rgba_recolours_a_file_and_prefixes_let_it_be_used_twice():
    path = mjkin.assets.path("cabinet")
    red = mjkin.SceneObject(name="red", path=path, prefix="a_", rgba=(1, 0, 0, 1))
    plain = mjkin.SceneObject(name="plain", path=path, prefix="b_", pos=(1, 0, 0))
    model, _ = mjkin.build_scene(scene(objects=[red, plain]))
    is_red = (model.geom_rgba == (1, 0, 0, 1)).all(axis=1) & (model.geom_matid < 0)
    assert np.array_equal(is_red, model.body_rootid[model.geom_bodyid] == model.body("red").id)


@pytest.mark.parametrize("friction", [0.2, 0.6])
def test_an_object_slides_on_the_floor_with_its_own_friction(friction):
    flat = cube(size=(0.1, 0.1, 0.01), pos=(0, 0, 0.01), friction=friction)
    env = mjkin.Env(scene(objects=[flat], add_floor=True, options={"cone": "elliptic"}))
    env.data.qvel[0] = 1.0
    env.run(duration=0.8)
    assert env.data.qpos[0] == pytest.approx(1 / (2 * friction * 9.81), rel=0.03)


def test_a_centre_of_mass_and_the_home_keyframe_can_be_edited():
    env = mjkin.Env(scene(objects=[cube()]))
    env.model.body("cube").ipos[0] = 0.01
    env.model.key("home").qpos[2] = 3.0
    env.refresh()
    env.add_object(cube("b"))
    env.reset()
    assert_allclose(env.data.body("cube").xipos, (0.51, 0, 3))


def place(body, rest="", **fields):
    obj = mjkin.SceneObject(name="thing", path=mjcf(body, rest), pos=(2, 0, 1), **fields)
    return mjkin.Env(scene(objects=[obj], add_floor=True))


def test_a_files_floor_is_dropped_but_its_wall_is_not():
    planes = '<geom name="floor" type="plane" size="1 1 1"/>'
    planes += '<geom type="plane" size="1 1 1" zaxis="1 0 0"/>'
    env = place(planes + '<body><geom size=".1"/></body>')
    normals = env.data.geom_xmat[env.model.geom_type == 0][:, 2::3]
    assert_allclose(normals, [(0, 0, 1), (1, 0, 0)], atol=1e-12)


def test_a_mocap_body_and_bare_geoms_make_objects():
    env = place('<body name="m" mocap="true" pos="0 0 1"><geom size=".1"/></body>')
    assert_allclose(env.body_pose("m").translation, (2, 0, 2))
    env.set_body_pose("thing", (0, 1, 0))
    assert_allclose(env.body_pose("m").translation, (0, 1, 0))
    assert place('<geom size=".1"/>', mass=3, fixed=False).model.body_mass.sum() == pytest.approx(3)


def test_a_weld_to_the_world_follows_the_placement():
    weld = '<equality><weld body1="b" relpose="0 0 0 1 0 0 0"/></equality>'
    env = place('<body name="b"><freejoint/><geom size=".1"/></body>', weld)
    env.run(duration=0.3)
    assert_allclose(env.body_pose("b").translation, (2, 0, 1), atol=1e-3)


def test_an_actuator_that_its_file_disables_stays_off():
    env = place(
        '<body><joint name="x" axis="0 0 1"/><geom size=".1"/></body>',
        '<option actuatorgroupdisable="2"/>'
        '<actuator><motor name="m" joint="x" group="2"/></actuator>',
    )
    env.bind_actuator("m").command = 1
    env.run(duration=0.05)
    assert env.bind_joint("x").position == 0
