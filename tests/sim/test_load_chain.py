import numpy as np
import pytest
from numpy.testing import assert_allclose

import mjkin
from mjkin import robots
from tests.scenes import GEN3_HOME, cell, pendulum


def test_a_file_gives_its_chain(tmp_path):
    file = tmp_path / "pendulum.xml"
    file.write_text(pendulum().path.to_xml())
    chain = mjkin.load_chain(file)
    assert chain.inverse_dynamics([0], [0], [1]) == pytest.approx([0.51 - 9.81])


def test_a_spec_gives_the_chain_of_its_robot_with_the_tool():
    spec = robots.kinova_gen3(ft_sensor=True, gripper=True, prefix="a_", attach_to="a table")
    chain, (_, arm) = mjkin.load_chain(spec), cell()
    assert_allclose(chain.gravity(GEN3_HOME), arm.chain.gravity(GEN3_HOME), atol=1e-9)
    assert chain.ik_in_base(arm.chain.fk_in_base(GEN3_HOME), np.ones(7)).success
    assert mjkin.load_chain(spec, "base_link", "forearm_link").n_joints == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["nowhere.urdf"], "nowhere"), ([3], "path"), ([pendulum(), None, "lnk"], "'link'")],
)
def test_a_wrong_source_or_body_is_refused(arguments, message):
    with pytest.raises(mjkin.SceneError, match=message):
        mjkin.load_chain(*arguments)
