import numpy as np
import pinocchio as pin
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import mjkin
from mjkin.errors import unknown_name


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
