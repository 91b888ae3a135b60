import logging

import mujoco
import numpy as np
import pinocchio as pin
import pytest
from numpy.testing import assert_allclose

from mjkin.errors import SceneError
from mjkin.scene.files import load_model
from tests.scene.files.samples import (
    BOX,
    LIMIT,
    inertial,
    joint,
    link,
    load,
    pendulum,
    robot,
    write,
)


def assert_agrees_with_pinocchio(file):
    """Pinocchio's own URDF parser shares no code with ours."""
    model, oracle = load_model(file).spec.compile(), pin.buildModelFromUrdf(str(file))
    data, oracle_data = mujoco.MjData(model), oracle.createData()
    order = [model.joint(name).dofadr[0] for name in oracle.names[1:]]
    data.qpos, data.qvel = np.random.default_rng(0).uniform(-1, 1, (2, model.nv))
    mujoco.mj_forward(model, data)
    q = pin.integrate(oracle, pin.neutral(oracle), data.qpos[order])
    pin.framesForwardKinematics(oracle, oracle_data, q)
    for frame, pose in zip(oracle.frames, oracle_data.oMf, strict=True):
        if frame.type == pin.FrameType.BODY:
            assert_allclose(data.body(frame.name).xpos, pose.translation, atol=1e-12)
            assert_allclose(data.body(frame.name).xmat, pose.rotation.ravel(), atol=1e-12)
    mass_matrix = np.empty((model.nv, model.nv))
    mujoco.mj_fullM(model, data, mass_matrix)
    assert_allclose(mass_matrix[np.ix_(order, order)], pin.crba(oracle, oracle_data, q), atol=1e-11)
    bias = pin.nonLinearEffects(oracle, oracle_data, q, data.qvel[order])
    assert_allclose(data.qfrc_bias[order], bias, atol=1e-10)
    assert_allclose(model.jnt_actfrcrange[order, 1], oracle.effortLimit)
    speeds = [model.numeric(f"{name}:velocity_limit").data[0] for name in oracle.names[1:]]
    assert_allclose(speeds, oracle.velocityLimit)


@pytest.mark.parametrize("vendor", ["kinova_gen3", "ur5", "panda"])
def test_vendor_arm_agrees_with_pinocchio(models, vendor):
    assert_agrees_with_pinocchio(next((models / "urdf" / vendor).rglob("*.urdf")))


@pytest.mark.parametrize("seed", range(5))
def test_random_tree_agrees_with_pinocchio(tmp_path, seed):
    rng = np.random.default_rng(seed)

    def three():
        return " ".join(map(str, rng.uniform(-2, 2, 3)))

    elements = [link("0")]
    for i in range(1, 10):
        pose = f'xyz="{three()}" rpy="{three()}"'
        mass = inertial(rng.uniform(0.1, 3), rng.uniform(2, 3, 3), pose, rng.uniform(0, 0.1, 3))
        kind = ["fixed", "revolute", "continuous", "prismatic"][i % 4]
        content = f'<origin xyz="{three()}" rpy="{three()}"/><axis xyz="{three()}"/>{LIMIT}'
        elements += [link(i, mass), joint(f"j{i}", rng.integers(i), i, kind, content)]
    assert_agrees_with_pinocchio(write(tmp_path / "r.urdf", robot(*rng.permutation(elements))))


def test_a_sound_file_needs_no_repair_and_ros_tags_are_passed_over(tmp_path):
    more = [
        '<transmission name="t"><joint name="j"><hardwareInterface/></joint></transmission>',
        '<gazebo reference="arm"><sensor:camera/><plugin>$(find x)/y.yaml</plugin></gazebo>',
        '<ros2_control name="c"><joint name="j"/></ros2_control>',
    ]
    content = f'{LIMIT}<dynamics damping="0.5" friction="0.25" K="7000"/>'
    model, repairs = load(tmp_path / "r.urdf", pendulum(joint_content=content, more=more))
    assert repairs == ""
    assert (model.njnt, model.dof_damping[0], model.dof_frictionloss[0]) == (1, 0.5, 0.25)
    assert model.jnt_range.tolist() == [[-1, 2]]
    assert model.jnt_axis.tolist() == [[1, 0, 0]]


@pytest.mark.parametrize(
    ("kind", "limit", "expected", "note"),
    [
        ("continuous", 'lower="-1" upper="1"', None, ""),
        ("revolute", 'lower="0" upper="0"', None, "without limit"),
        ("revolute", 'lower="-1e16" upper="inf"', None, ""),
        ("revolute", 'lower="0" upper="-1"', (-1, 0), "swapped"),
        ("prismatic", 'upper="0.04"', (0, 0.04), ""),
        ("revolute", 'lower="0.5" upper="0.5"', (0.5, 0.5), ""),
    ],
)
def test_ranges(tmp_path, kind, limit, expected, note):
    content = f'<limit {limit} effort="1" velocity="1"/>'
    model, repairs = load(tmp_path / "r.urdf", pendulum(joint_content=content, kind=kind))
    assert model.jnt_limited[0] == (expected is not None)
    assert_allclose(model.jnt_range[0], expected or 0, atol=2e-6)
    assert note in repairs if note else not repairs


@pytest.mark.parametrize("limit", ["", '<limit effort="0" velocity="0"/>', '<limit effort="-1"/>'])
def test_zero_or_missing_effort_and_velocity_mean_unlimited(tmp_path, caplog, limit):
    model, repairs = load(tmp_path / "r.urdf", pendulum(joint_content=limit, kind="continuous"))
    assert not model.jnt_actfrclimited[0]
    assert model.nnumeric == 0
    assert "'j' have no effort limit" in repairs
    assert caplog.record_tuples == [("mjkin", logging.WARNING, r) for r in repairs.split("\n")]


@pytest.mark.parametrize("declared", [link("world"), ""])
def test_a_root_named_world_is_the_world(tmp_path, declared):
    fixed = joint("mount", "world", "base", "fixed", '<origin xyz="0 0 1"/>')
    model, _ = load(tmp_path / "r.urdf", pendulum(more=[declared, fixed]))
    assert model.nbody == 3
    assert (model.body("base").parentid[0], model.body("base").pos[2]) == (0, 1)


def test_a_world_that_is_not_the_root_is_renamed(tmp_path):
    more = [link("world"), joint("w", "base", "world", "fixed")]
    model, repairs = load(tmp_path / "r.urdf", pendulum(more=more))
    assert model.body("world_link").parentid[0] == model.body("base").id
    assert "renamed" in repairs


def test_floating_joint_below_fixed_links_keeps_its_pose(tmp_path):
    fixed = joint("m", "map", "base", "fixed", f'<origin xyz="1 0 0" rpy="0 0 {np.pi / 2}"/>')
    text = pendulum(None, '<origin xyz="2 0 0"/>', "floating", [link("map"), fixed])
    model, _ = load(tmp_path / "r.urdf", text)
    assert_allclose(model.qpos0, [1, 2, 0, 0.5**0.5, 0, 0, 0.5**0.5], atol=1e-12)


def test_planar_joint_moves_in_the_plane_of_its_normal(tmp_path):
    model, _ = load(tmp_path / "r.urdf", pendulum(None, '<axis xyz="0 0 1"/>', "planar"))
    assert_allclose(model.jnt_axis, np.eye(3))
    assert model.jnt_type.tolist() == [2, 2, 3]


def test_mimics_follow_through_each_other_despite_wrong_limits(tmp_path):
    tight = '<limit lower="0" upper="0.1"/><mimic joint="j" multiplier="-2" offset="0.1"/>'
    second = '<mimic joint="k" multiplier="0.5" offset="0.3"/>'
    more = [link("b", inertial()), joint("k", "base", "b", "revolute", tight)]
    more += [link("c", inertial()), joint("l", "base", "c", "continuous", second)]
    model, repairs = load(tmp_path / "r.urdf", pendulum(more=more))
    model.opt.gravity, model.dof_damping[:] = 0, 0.5
    data = mujoco.MjData(model)
    data.qfrc_applied[0] = 0.2
    mujoco.mj_step(model, data, 1000)
    leader = data.qpos[0]
    assert leader > 0.1
    assert_allclose(data.qpos[1:], [0.1 - 2 * leader, 0.35 - leader], atol=2e-3)
    assert "'k' forbade" in repairs


def test_a_mimic_without_a_leader_is_reported(tmp_path):
    model, repairs = load(tmp_path / "r.urdf", pendulum(joint_content='<mimic joint="gone"/>'))
    assert model.neq == 0
    assert "'j' mimic one that does not exist" in repairs


def test_colours_by_name_and_groups(tmp_path):
    visual = f'<visual>{BOX}<material name="teal"/></visual><collision>{BOX}</collision>'
    more = [
        '<material name="teal"><color rgba="0 127.5 255 1"/></material>',
        link("bare", f"{inertial()}<collision>{BOX}</collision>"),
        joint("k", "arm", "bare"),
    ]
    model, _ = load(tmp_path / "r.urdf", pendulum(inertial() + visual, more=more))
    assert_allclose(model.geom_rgba[0], [0, 0.5, 1, 1])
    assert model.geom_group.tolist() == [2, 3, 0]
    assert model.geom_contype.tolist() == [0, 1, 1]
    assert_allclose(model.geom_size[0], [0.05, 0.1, 0.15])


def test_cylinder_length_is_halved(tmp_path):
    shape = '<collision><geometry><cylinder radius="0.1" length="0.6"/></geometry></collision>'
    model, _ = load(tmp_path / "r.urdf", pendulum(inertial() + shape))
    assert_allclose(model.geom_size[0], [0.1, 0.3, 0])


def test_mujoco_extension_gives_options_but_removes_nothing(tmp_path):
    extension = """<mujoco><compiler fusestatic="true" discardvisual="true"/>
        <option impratio="7"/></mujoco>"""
    text = pendulum(f"{inertial()}<visual>{BOX}</visual>", more=[extension])
    model, _ = load(tmp_path / "r.urdf", text)
    assert (model.opt.impratio, model.nbody, model.ngeom) == (7, 3, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (pendulum(kind="revolut"), "line 4: .*Did you mean 'revolute'"),
        (pendulum(joint_content='<origin xyz="0 0"/>'), "line 4: .*3 finite numbers"),
        (pendulum(joint_content='<origin xyz="0 0 nan"/>'), "line 4: .*3 finite numbers"),
        (pendulum(joint_content='<origin xyz="0 0 0,5"/>'), "line 4: .*decimal mark"),
        (pendulum(inertial("2 kg")), "line 3: .*not numeric"),
        (pendulum(more=[link("arm")]), "line 5: There is already a link named 'arm'"),
        (pendulum(more=[link("spare")]), "line 5: .*'base', 'spare'"),
        (pendulum(more=[joint("k", "arm", "amr")]), "line 5: .*Did you mean 'arm'"),
        (pendulum(more=[joint("k", "arm", "base")]), "line 2: .*form a loop"),
        (robot('<group name="manipulator"/>'), "line 1: .*SRDF"),
    ],
    ids=lambda value: "" if value.startswith("<") else value,
)
def test_faults_are_named_with_file_and_line(tmp_path, text, message):
    with pytest.raises(SceneError, match=f"r.urdf, {message}"):
        load(tmp_path / "r.urdf", text)
