import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

from mjkin.scene.files import load_model
from tests.scene.files.samples import (
    BOX,
    binary_stl,
    inertial,
    joint,
    link,
    load,
    pendulum,
    robot,
    write,
)

SOLID = f"<visual>{BOX}</visual><collision>{BOX}</collision>"
BOX_MOMENTS_PER_KG = np.array([0.13, 0.10, 0.05]) / 12


def tensor(body):
    turn = np.empty(9)
    mujoco.mju_quat2Mat(turn, body.iquat)
    return turn.reshape(3, 3) * body.inertia @ turn.reshape(3, 3).T


@pytest.mark.parametrize("stated", ["", inertial(0, (0, 0, 0)), inertial(-1), inertial("NaN")])
def test_a_moving_link_without_mass_gets_that_of_its_shape(tmp_path, stated):
    model, repairs = load(tmp_path / "r.urdf", pendulum(stated + SOLID))
    assert_allclose(model.body_mass, [0, 0, 6])
    assert_allclose(tensor(model.body("arm")), np.diag(6 * BOX_MOMENTS_PER_KG), atol=1e-12)
    assert "'arm' (6 kg)" in repairs


def test_a_mesh_gives_its_mass_and_centre(tmp_path):
    write(tmp_path / "m.stl", binary_stl((100, 200, 300)))
    mesh = '<geometry><mesh filename="m.stl" scale="1e-3 -1e-3 1e-3"/></geometry>'
    text = pendulum(f'<visual><origin xyz="1 0 0"/>{mesh}</visual>')
    arm = load(tmp_path / "r.urdf", text)[0].body("arm")
    assert_allclose([*arm.mass, *arm.ipos], [6, 1.05, -0.1, 0.15], rtol=1e-5)


def test_an_assumed_mass_is_one_that_the_joint_can_lift(tmp_path):
    shape = f'<collision><origin xyz="0 0.5 0"/>{BOX}</collision>'
    model, _ = load(tmp_path / "r.urdf", pendulum(shape, '<limit effort="10"/>'))
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    assert 5 < data.qfrc_bias[0] < 8


def test_fixed_links_gain_no_mass_and_those_with_a_shape_are_named(tmp_path):
    more = [link("cover", SOLID), joint("a", "arm", "cover", "fixed")]
    more += [link("tool0"), joint("b", "arm", "tool0", "fixed")]
    model, repairs = load(tmp_path / "r.urdf", pendulum(more=more))
    assert model.body_mass.sum() == 2
    assert "'cover' have a shape but no mass" in repairs
    assert "tool0" not in repairs


def test_mass_stated_on_a_fixed_child_serves_the_moving_link(tmp_path):
    more = [link("arm_inertia", inertial()), joint("a", "arm", "arm_inertia", "fixed")]
    model, repairs = load(tmp_path / "r.urdf", pendulum("", more=more))
    assert model.body_mass.tolist() == [0, 0, 0, 2]
    assert repairs == ""


def test_a_token_mass_on_a_frame_does_not_stand_for_the_link(tmp_path):
    more = [link("tool0", inertial(1e-6, [1e-9] * 3)), joint("a", "arm", "tool0", "fixed")]
    model, _ = load(tmp_path / "r.urdf", pendulum(SOLID, more=more))
    assert_allclose(model.body_mass, [0, 0, 6, 1e-6])


def test_a_link_that_only_connects_two_joints_weighs_a_gram(tmp_path):
    more = [link("b", inertial()), joint("k", "arm", "b")]
    model, repairs = load(tmp_path / "r.urdf", pendulum("", more=more))
    assert model.body("arm").mass[0] == 0.001
    assert "'arm' (0.001 kg)" in repairs


def test_a_file_of_bare_kinematics_gets_rods(tmp_path):
    elements = [link(0)]
    for i in (1, 2, 3):
        elements += [link(i), joint(f"j{i}", i - 1, i, "continuous", '<origin xyz="0 0 0.3"/>')]
    model, repairs = load(tmp_path / "r.urdf", robot(*elements))
    assert 1 < model.body("1").mass[0] < 2
    assert_allclose(model.body("1").ipos, [0, 0, 0.15])
    assert "'3' (" in repairs


@pytest.mark.parametrize("diagonal", [(0, 0, 0), (-1, 1, 1), ("nan", "nan", "nan")])
def test_a_meaningless_tensor_is_taken_from_the_shape(tmp_path, diagonal):
    model, repairs = load(tmp_path / "r.urdf", pendulum(inertial(2, diagonal) + SOLID))
    assert_allclose(tensor(model.body("arm")), np.diag(2 * BOX_MOMENTS_PER_KG), atol=1e-12)
    assert_allclose(model.body("arm").ipos, [0.5, 0, 0])
    assert "'arm' (2 kg) have an inertia that no body can have" in repairs


def test_a_tensor_that_breaks_the_triangle_inequality_moves_as_little_as_needed(tmp_path):
    model, repairs = load(tmp_path / "r.urdf", pendulum(inertial(2, (1, 2, 3.2))))
    assert_allclose(tensor(model.body("arm")), np.diag([1.1, 2.1, 3.2]), atol=1e-12)
    assert "'arm' (2 kg)" in repairs


@pytest.mark.parametrize("diagonal", [(0, 1, 1), (0.1, 0.2, 0.3000001)])
def test_thin_rods_and_plates_are_possible(tmp_path, diagonal):
    model, repairs = load(tmp_path / "r.urdf", pendulum(inertial(2, diagonal)))
    assert_allclose(tensor(model.body("arm")), np.diag(diagonal), atol=2e-7)
    assert repairs == ""


def test_a_point_mass_on_a_real_link_is_kept(tmp_path):
    more = [link("weight", inertial(1, (0, 0, 0))), joint("a", "arm", "weight", "fixed")]
    model, repairs = load(tmp_path / "r.urdf", pendulum(more=more))
    assert (model.body("weight").mass[0], model.body("weight").inertia.max()) == (1, 0)
    assert repairs == ""


def test_the_panda_without_inertias_weighs_about_what_the_one_with_them_does(models):
    loaded = load_model(next((models / "urdf/panda_no_inertia").rglob("*.urdf")))
    model = loaded.spec.compile()
    assert model.body_mass.sum() == pytest.approx(16.7, rel=0.2)
    assert model.body("panda_link3_sc").mass[0] == model.body("panda_link8").mass[0] == 0
    assert all(f"'panda_link{i}' (" in "".join(loaded.repairs) for i in range(8))
