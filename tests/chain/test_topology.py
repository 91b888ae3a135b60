import mujoco
import pytest

from mjkin.chain import chain_joints
from mjkin.errors import SceneError
from tests.chain.rig import AWKWARD


def joints(base, tip, xml=AWKWARD):
    model = mujoco.MjModel.from_xml_string(xml)
    ids = chain_joints(model, model.body(base).id, model.body(tip).id)
    return [model.joint(joint).name for joint in ids]


def test_joints_run_from_base_to_tip_without_those_of_the_base():
    assert joints("a", "c") == ["j2", "j3", "j4", "j5"]


@pytest.mark.parametrize(
    ("base", "tip", "words"),
    [
        ("tip", "a", "'a' is not below the base body 'tip'"),
        ("camera", "tip", "not below"),
        ("base", "plinth", "no joint from 'base' to 'plinth'"),
        ("a", "a", "no joint"),
        ("base", "lens", "ball joint 'pan'.*end the chain before"),
    ],
)
def test_what_is_no_chain_is_refused(base, tip, words):
    with pytest.raises(SceneError, match=words):
        joints(base, tip)


def test_a_free_joint_is_refused_with_a_base_that_works():
    xml = AWKWARD.replace("<!--base joint-->", '<freejoint name="float"/>')
    with pytest.raises(SceneError, match=r"free joint 'float'.*base_body='base'"):
        joints("world", "tip", xml)
    assert len(joints("base", "tip", xml)) == 6
