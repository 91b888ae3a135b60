import numpy as np
import pinocchio as pin
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import mjkin
from mjkin.errors import unknown_name
from mjkin.spatial import checked_pose


def test_a_quaternion_is_xyzw():
    yaw = mjkin.pose((1, 2, 3), (0, 0, 0.7071, 0.7071))
    assert_allclose(yaw.rotation @ (1, 0, 0), (0, 1, 0), atol=1e-12)
    assert_allclose(mjkin.quat_of(yaw), (0, 0, 0.5**0.5, 0.5**0.5))


def test_pose_error_is_in_world_axes():
    for seed in range(20):
        first, second = Rotation.random(2, random_state=seed)
        error = mjkin.pose_error(
            mjkin.pose((1, 2, 3), first.as_quat()), mjkin.pose((0, 1, 5), second.as_quat())
        )
        assert_allclose(error, [1, 1, -2, *(first * second.inv()).as_rotvec()], atol=1e-9)


@pytest.mark.parametrize("angle", [0, 1e-12, 1e-8, 1e-4, 1, 3, np.pi - 1e-4, np.pi - 1e-9, np.pi])
def test_pose_error_is_exact_from_no_turn_to_half_a_turn(angle):
    rng = np.random.default_rng(0)
    for axis in [*np.eye(3), *-np.eye(3), *rng.normal(size=(30, 3))]:
        turn = angle * axis / np.linalg.norm(axis)
        current = mjkin.pose((0, 0, 0), rng.normal(size=4))
        target = pin.SE3(pin.exp3(turn), np.zeros(3)) * current
        error = mjkin.pose_error(target, current)[3:]
        logarithm = pin.log3(target.rotation @ current.rotation.T)
        for expected, atol in (turn, 1e-14), (logarithm, 1e-7):
            either_way = np.sign(error @ expected) if angle == np.pi else 1
            assert_allclose(either_way * error, expected, rtol=0, atol=atol)


@pytest.mark.parametrize(
    ("pos", "quat", "message"),
    [
        ((0, 0, 0), (0, 0, 0, 0), "zero quaternion"),
        ((0, 0, 0), (np.nan, 0, 0, 1), "finite"),
        ((0, 0), (0, 0, 0, 1), "3 numbers"),
        ("abc", (0, 0, 0, 1), "3 numbers"),
    ],
)
def test_bad_poses_are_refused(pos, quat, message):
    with pytest.raises(mjkin.SceneError, match=message):
        mjkin.pose(pos, quat)


def test_an_unknown_name_offers_close_ones_or_lists_all():
    assert "Did you mean 'r2_g_pinch'" in str(unknown_name("site", "pinch", ["r2_g_pinch", "x"]))
    assert "Choose from 'a', 'b'" in str(unknown_name("site", "pinch", ["a", "b"]))


def test_rpy_turns_about_the_fixed_axes_as_in_urdf():
    for rpy in np.random.default_rng(0).uniform(-4, 4, (20, 3)):
        expected = Rotation.from_euler("xyz", rpy).as_matrix()
        assert_allclose(mjkin.pose((1, 2, 3), rpy=rpy).rotation, expected, atol=1e-14)


def test_z_axis_is_exact_and_x_axis_is_as_near_as_it_can_be():
    for z, x in np.random.default_rng(0).normal(size=(20, 2, 3)):
        expected, _ = Rotation.align_vectors([z, x], [(0, 0, 1), (1, 0, 0)], weights=[np.inf, 1])
        rotation = mjkin.pose((0, 0, 0), z_axis=z, x_axis=x).rotation
        assert_allclose(rotation, expected.as_matrix(), atol=1e-12)


@pytest.mark.parametrize(
    ("z", "x"), [((0, 0, -1), (1, 0, 0)), ((0, 0, 1), (1, 0, 0)), ((1, 0, 0), (0, 0, 1))]
)
def test_the_default_x_axis(z, x):
    expected = np.column_stack([x, np.cross(z, x), z])
    assert_allclose(mjkin.pose((0, 0, 0), z_axis=z).rotation, expected, atol=1e-15)


@pytest.mark.parametrize(
    ("orientation", "message"),
    [
        ({"quat": (0, 0, 0, 1), "rpy": (0, 0, 0)}, "only one"),
        ({"z_axis": (0, 0, 1), "rpy": (0, 0, 0)}, "only one"),
        ({"x_axis": (1, 0, 0)}, "Give z_axis"),
        ({"z_axis": (0, 0, 0)}, "is zero"),
        ({"z_axis": (0, 0, 1), "x_axis": (0, 0, -2)}, "parallel"),
        ({"rpy": (0, np.nan, 0)}, "finite"),
    ],
)
def test_unclear_orientations_are_refused(orientation, message):
    with pytest.raises(mjkin.SceneError, match=message):
        mjkin.pose((0, 0, 0), **orientation)


@pytest.mark.parametrize(
    "matrix", [np.diag([2, 0.5, 1]), [[1, 0.1, 0], [0, 1, 0], [0, 0, 1]], np.diag([1, 1, -1])]
)
def test_a_matrix_that_is_no_rotation_is_refused_whatever_its_determinant(matrix):
    bad = pin.SE3(np.array(matrix, dtype=float), np.zeros(3))
    scene = mjkin.SceneSpec(
        timestep=0.002, add_floor=False, add_skybox=False, robots=[mjkin.robots.kinova_gen3()]
    )
    with mjkin.Env(scene) as env, pytest.raises(mjkin.ControlError, match="rotation matrix"):
        env.create_robot().ik(bad)


def test_a_rotation_typed_by_hand_becomes_the_nearest_proper_one():
    for rotation in Rotation.random(50, random_state=0).as_matrix():
        proper = checked_pose(pin.SE3(rotation.round(2), np.zeros(3)), "it").rotation
        assert_allclose(proper.T @ proper, np.eye(3), atol=1e-14)
        assert_allclose(proper, rotation, atol=0.01)


def test_what_is_no_pose_is_named():
    for call in (mjkin.quat_of, lambda value: mjkin.pose_error(mjkin.pose((0, 0, 0)), value)):
        with pytest.raises(mjkin.SceneError, match="must be a pose"):
            call(np.eye(4))
