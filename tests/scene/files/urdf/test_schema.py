"""Nothing in a URDF is dropped without a note."""

import logging

import pytest

from mjkin.scene.files import load_model
from tests.scene.files.samples import BOX, LIMIT, inertial, load, pendulum, write


@pytest.mark.parametrize(
    ("written", "advice"),
    [
        ('<orgin xyz="0 0 1"/>', "Did you mean <origin>?"),
        ('<origin ryp="0 0 1"/>', "Did you mean rpy=?"),
        ('<origin XYZ="0 0 1"/>', "Did you mean xyz=?"),
        ('<origin xzz="0 0 1"/>', "Did you mean xyz=?"),
        ('<Axis xyz="0 0 1"/>', "Did you mean <axis>?"),
        ('<dynamics dampening="1"/>', "Did you mean damping=?"),
        ('<limits effort="1"/>', "Did you mean <limit>?"),
        ('<mass value="1"/>', "It belongs in <inertial>, not in <joint>."),
        ('<origin/><origin xyz="0 0 1"/>', "Only the first origin of a <joint> counts."),
        ('<origin rpy="0 0 0" quat_xyzw="1 0 0 0"/>', "Give either it or rpy=."),
    ],
)
def test_a_slip_is_a_warning_with_its_line_and_the_likely_name(tmp_path, caplog, written, advice):
    load(tmp_path / "r.urdf", pendulum(joint_content=LIMIT + written))
    ((_, level, message),) = caplog.record_tuples
    assert level == logging.WARNING
    assert message.endswith(f"is ignored (r.urdf, line 4). {advice}")


def test_what_is_for_other_programs_is_listed_without_a_warning(tmp_path):
    material = '<material name="m"><texture filename="t.png"/></material>'
    content = f"{inertial()}<contact/><visual>{BOX}{material}</visual>"
    extras = f'{LIMIT}<safety_controller k_velocity="1"/><dynamics K="7"/>'
    text = pendulum(content, extras, more=["<gazebo/>", "<gazebo/>", "<transmission/>"])
    loaded = load_model(write(tmp_path / "r.urdf", text))
    assert loaded.repairs == []
    assert loaded.notes == [
        "r.urdf: Not used: <contact> (line 3), <texture> (line 3), <safety_controller> (line 4), "
        "K= of <dynamics> (line 4), <gazebo> (line 5), <transmission> (line 7).".replace(
            "(line", "(r.urdf, line"
        )
    ]


def test_no_name_in_the_vendors_files_looks_like_a_slip(models):
    for file in (models / "urdf").rglob("*.urdf"):
        assert not [repair for repair in load_model(file).repairs if "Did you mean" in repair]
