"""Odd files that ROS's parser accepts load too. Pinocchio calls that parser."""

import mujoco
import numpy as np
import pinocchio as pin
import pytest
from numpy.testing import assert_allclose

from tests.scene.files.samples import (
    BOX,
    LIMIT,
    binary_stl,
    inertial,
    joint,
    link,
    load,
    meshed,
    pendulum,
    write,
)

HAND = link("hand", inertial())
PLANE = '<collision><geometry><plane normal="0 0 1"/></geometry></collision>'
ODD = {
    "zero axis": (pendulum(None, f'{LIMIT}<axis xyz="0 0 0"/>'), 0, "made fixed"),
    "negative damping": (pendulum(None, f'{LIMIT}<dynamics damping="-1"/>'), 1, "taken as 0"),
    "mimics itself": (pendulum(None, f'{LIMIT}<mimic joint="j"/>'), 1, "mimic themselves"),
    "unknown shape": (pendulum(inertial() + PLANE), 1, "no shape named 'plane'"),
    "no file name": (meshed(""), 1, "no extent"),
    "vanishing mesh": (meshed("m.stl", attributes='scale="1e-9 1e-9 1e-9"'), 1, "no extent"),
    "floats on a link": (pendulum(more=[HAND, joint("k", "arm", "hand", "floating", "")]), 7, ""),
    "detached loop": (pendulum(more=[HAND, joint("k", "hand", "hand")]), 1, "'hand', so they"),
    "name of a planar axis": (
        pendulum(None, "", "planar", [HAND, joint("j_x", "arm", "hand")]),
        4,
        "",
    ),
    "unknown option": (pendulum(more=['<mujoco><option mpr="1"/></mujoco>']), 1, "mpr="),
}


@pytest.mark.parametrize("name", ODD)
def test_it_loads_with_a_note(tmp_path, name):
    text, dofs, note = ODD[name]
    write(tmp_path / "m.stl", binary_stl())
    pin.buildModelFromXML(text)
    model, repairs = load(tmp_path / "r.urdf", text)
    assert model.nv == dofs
    assert note in repairs if note else not repairs


def test_of_two_joints_to_one_link_the_last_by_name_counts(tmp_path):
    second = joint("k", "base", "arm", content=f'{LIMIT}<origin xyz="0 0 1"/>')
    model, repairs = load(tmp_path / "r.urdf", pendulum(more=[second]))
    assert (model.joint(0).name, model.body("arm").pos[2]) == ("k", 1)
    assert "'j' close a loop" in repairs


def test_a_loop_is_cut_where_the_rest_stays_attached(tmp_path):
    more = [HAND, joint("k", "arm", "hand"), joint("z", "hand", "arm")]
    model, repairs = load(tmp_path / "r.urdf", pendulum(more=more))
    assert [model.joint(j).name for j in range(model.njnt)] == ["j", "k"]
    assert "'z' close a loop" in repairs


def test_a_planar_joint_keeps_its_damping_friction_and_limits(tmp_path):
    content = '<limit effort="9" velocity="2"/><dynamics damping="0.5" friction="0.25"/>'
    model, repairs = load(tmp_path / "r.urdf", pendulum(None, content, "planar"))
    found = (
        model.dof_damping,
        model.dof_frictionloss,
        model.jnt_actfrcrange[:, 1],
        model.numeric_data,
    )
    assert np.transpose(found).tolist() == [[0.5, 0.25, 9, 2]] * 3
    assert repairs == ""


def test_inertiafromgeom_and_options_act_as_in_mujoco(tmp_path):
    write(tmp_path / "m.stl", binary_stl())
    mesh = '<origin xyz="1 0 0" rpy="1 2 3"/><geometry><mesh filename="m.stl"/></geometry>'
    content = f"{inertial()}<collision>{BOX}</collision><collision>{mesh}</collision>"
    extension = """<mujoco><compiler inertiafromgeom="true"/>
        <option unknown="1" impratio="3"><flag gravity="disable"/></option></mujoco>"""
    ours, _ = load(tmp_path / "r.urdf", pendulum(content, more=[extension]))
    theirs = mujoco.MjModel.from_xml_path(str(tmp_path / "r.urdf"))
    assert ours.body("arm").mass[0] == pytest.approx(12)
    assert_allclose(ours.body("arm").ipos, theirs.body("arm").ipos, atol=1e-7)
    assert_allclose(ours.dof_M0, theirs.dof_M0, rtol=1e-5)
    assert (ours.opt.impratio, ours.opt.disableflags) == (3, theirs.opt.disableflags)
