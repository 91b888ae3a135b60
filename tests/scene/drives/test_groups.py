import numpy as np
import pytest
from numpy.testing import assert_allclose

import mjkin
from mjkin import CtrlMode, robots
from tests.scenes import pendulum, scene


def test_the_eleventh_robot_with_modes_is_refused():
    ten = [pendulum(prefix=f"r{k}_") for k in range(10)]
    env = mjkin.Env(scene(*ten, pendulum('<motor joint="hinge"/>', prefix="m_", modes=())))
    arms = [env.create_robot(prefix=robot.prefix) for robot in env.spec.robots]
    arms[9].set_control_mode(CtrlMode.TORQUE)
    arms[9].jnt_trq_cmd = [0]
    env.run(duration=0.1)
    assert [abs(arm.jnt_pos_msr[0]) > 0.05 for arm in arms] == [False] * 9 + [True, False]
    with pytest.raises(mjkin.SceneError, match=r"'r10_'.*10 robots"):
        mjkin.Env(scene(*ten, pendulum(prefix="r10_")))


def test_any_number_of_robots_can_have_one_mode_that_is_not_their_files():
    single = [
        robots.kinova_gen3(prefix=f"r{k}_", pos=(k, 0, 0), modes=[CtrlMode.TORQUE])
        for k in range(11)
    ]
    env = mjkin.Env(scene(*single, pendulum(prefix="all_", pos=(-2, 0, 0))))
    arms = [env.create_robot(prefix=robot.prefix) for robot in env.spec.robots]
    assert [len(arm.modes) for arm in arms] == [2] * 9 + [1, 1, 3]
    assert sum("only the mode that was asked for" in note for note in env.notes) == 2
    for arm in arms[:11]:
        arm.jnt_trq_cmd = np.arange(7)
    env.step()
    assert_allclose(env.data.qfrc_actuator[:77], np.tile(np.arange(7), 11), atol=1e-9)
