import logging

import mujoco
import numpy as np
import pytest

import mjkin
from mjkin.chain.regressor import parameters_of, with_parameters
from tests.controllers.rigs import make_env, small_arm

JOINTS = ['axis="0 0 1"', 'axis="0 1 0"', 'type="slide" axis="1 0 1"']


@pytest.fixture
def arm():
    return make_env(small_arm(JOINTS, extra='damping="0.4" frictionloss="0.3"')).create_robot()


def test_the_regressor_times_the_parameters_is_mujocos_inverse_dynamics(arm):
    model, data = arm.env.model, mujoco.MjData(arm.env.model)
    q, v, a = np.random.default_rng(0).uniform(0.5, 1.5, (3, 5, 3)) * [1, -1, 1]
    torques = arm.chain.torque_regressor(q, v, a) @ parameters_of(arm.chain.model).ravel()
    for torque, *state in zip(torques, q, v, a, strict=True):
        data.qpos, data.qvel, data.qacc = state
        mujoco.mj_inverse(model, data)
        assert torque == pytest.approx(data.qfrc_inverse, abs=1e-10)
    assert arm.chain.torque_regressor(q[0], v[0], a[0]).shape == (3, 39)
    for bad in (q[:2], q[:, :2], q * np.nan, None):
        with pytest.raises(mjkin.ControlError, match="3 finite numbers"):
            arm.chain.torque_regressor(bad, v, a)


@pytest.mark.parametrize(("link", "warns"), [(0, False), (2, True)])
def test_only_a_mass_that_changes_the_gravity_torque_is_reported(arm, caplog, link, warns):
    parameters = parameters_of(arm.chain.model)
    parameters[link, :10] *= 2  # the first link turns about the vertical
    with caplog.at_level(logging.WARNING):
        arm.env.create_robot_from_model(
            with_parameters(arm.chain.model, parameters), arm.joint_names
        )
    assert ("sag or rise" in caplog.text) == warns
