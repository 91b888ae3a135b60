"""What the presets make of their arguments, and what they refuse."""

import sys

import pytest

import mjkin
from mjkin import SceneError, robots


@pytest.fixture
def empty_menagerie(tmp_path, monkeypatch):
    monkeypatch.setenv("MENAGERIE_ROOT", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"griper": True}, "Did you mean 'gripper'"),
        ({"path": "arm.xml"}, "no robot option named 'path'"),
        ({"gripper": "hand.xml"}, "True or False.*AttachmentSpec"),
        ({"tool": "pinch"}, "must be a ToolFrameSpec"),
        ({"attachments": "hand.xml"}, "list of AttachmentSpec"),
    ],
)
def test_a_wrong_option_is_refused(options, message):
    with pytest.raises(SceneError, match=message):
        robots.kinova_gen3(**options)


@pytest.mark.usefixtures("empty_menagerie")
@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("ur5e", {}, "Did you mean 'universal_robots_ur5e'"),
        ("agility_cassie", {}, "not a single arm"),
        ("kuka_iiwa_14", {"entry": "iiwa7"}, "Did you mean 'iiwa14'"),
        ("kuka_iiwa_14", {}, "cannot be had.*MENAGERIE_ROOT"),
    ],
)
def test_a_model_that_cannot_be_used_is_refused(name, options, message):
    with pytest.raises(SceneError, match=message):
        robots.menagerie(name, **options)


def test_a_partial_or_damaged_folder_is_named(empty_menagerie):
    folder = empty_menagerie / "kuka_iiwa_14"
    folder.mkdir()
    with pytest.raises(SceneError, match=r"lacks its file .*iiwa14\.xml"):
        robots.iiwa14()
    (folder / "iiwa14.xml").write_text("<mujoco><worldbody>")
    with pytest.raises(SceneError, match=r"iiwa14\.xml is damaged"):
        robots.iiwa14()


def test_the_missing_package_is_met_with_its_install_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco_menagerie", None)
    with pytest.raises(SceneError, match=r'pip install "\.\[menagerie\]"'):
        robots.kinova_gen3(menagerie=True)


@pytest.mark.usefixtures("models")
def test_no_sensor_fits_behind_a_built_in_gripper():
    with pytest.raises(SceneError, match=r"built into tidybot\.xml"):
        robots.menagerie("stanford_tidybot", ft_sensor=True)


@pytest.mark.usefixtures("models")
def test_an_offset_counts_from_the_presets_tcp():
    tool = mjkin.ToolFrameSpec(tcp_offset=mjkin.pose((0, 0, 0.01)))
    offset = robots.panda(gripper=True, tool=tool).tool.tcp_offset
    assert offset.translation == pytest.approx((0, 0, 0.1134))


@pytest.mark.usefixtures("models")
def test_ones_own_armature_wins():
    assert robots.kinova_gen3(menagerie=True, armature=0.1).armature == 0.1
