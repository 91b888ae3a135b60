"""Run-time edits of the model, through a rebuild that changes every id."""

import pytest
from numpy.testing import assert_allclose

import mjkin
from tests.scene.features import catalogue
from tests.scenes import cube, scene

ASSETS = """<asset><texture name="wood" type="2d" builtin="flat" width="2" height="2"/>
    <mesh name="tetra" vertex="0 0 0 1 0 0 0 1 0 0 0 1"/><material name="paint"/></asset>"""
WELD = '<equality><weld name="hold" body1="hand" body2="box" active="false"/></equality>'


def two_alike():
    xml = catalogue.driven(
        '<intvelocity name="servo" tendon="t" actrange="-1 1"/>',
        catalogue.BELT.format("") + catalogue.CUSTOM + catalogue.TERRAIN + ASSETS + WELD,
        world=catalogue.ON_SLAB + catalogue.MOCAP + catalogue.CLOTH.format("0 0.4 0.4", ""),
    )
    objects = [
        mjkin.SceneObject(name=name, prefix=f"{name}_", path=catalogue.spec_of(xml), pos=(x, 0, 0))
        for x, name in enumerate("ab")
    ]
    return mjkin.Env(scene(objects=[*objects, cube(pos=(5, 5, 5))]))


@pytest.mark.parametrize(
    "field",
    ["flex_friction", "wrap_prm", "numeric_data", "mesh_vert", "tex_data", "hfield_data",
     "hfield_size", "actuator_gear", "key_ctrl", "key_act", "key_mpos"],
)  # fmt: skip
def test_an_edit_stays_with_its_element(field):
    env = two_alike()
    values = getattr(env.model, field).reshape(2, -1)[1]  # those of the second object
    values += 1
    edited = values.copy()
    env.remove_object("a")
    assert_allclose(getattr(env.model, field).ravel(), edited)


def test_an_edit_that_refers_to_another_element_follows_it():
    env = two_alike()
    env.model.equality("b_hold").obj2id = env.model.body("cube").id
    env.model.site("b_tip").matid = env.model.mat("b_paint").id
    env.remove_object("a")
    assert env.model.equality("b_hold").obj2id == env.model.body("cube").id
    assert env.model.site("b_tip").matid == env.model.mat("b_paint").id
    with pytest.raises(mjkin.SceneError, match="eq_obj2id refers to what is being removed"):
        env.remove_object("cube")
