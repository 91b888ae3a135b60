import shutil
import zipfile

import mujoco
import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose

import mjkin
from tests.scene.features import catalogue
from tests.scenes import cell, cube, mjcf, pendulum, scene


def moved_and_loaded(env, tmp_path, name):
    (tmp_path / "here").mkdir()
    env.save_model(tmp_path / "here" / name)
    shutil.move(tmp_path / "here", tmp_path / "there")
    return mujoco.MjSpec.from_file(str(tmp_path / "there" / name)).compile()


@pytest.mark.parametrize("name", ["scène 1.mjz", "scène 1.xml"])
def test_a_moved_file_gives_the_same_dynamics_with_run_time_edits(menagerie, tmp_path, name):
    env, arm = cell(menagerie)
    env.model.body("forearm_link").mass *= 1.2345678912
    env.model.geom("cube").friction[0] = 0.3
    env.model.geom("cube").condim = 4
    env.model.opt.gravity[0] = 0.5
    env.model.body_gravcomp[env.model.body("cube").id] = 1.5
    env.refresh()
    arm.set_control_mode(mjkin.CtrlMode.VELOCITY)
    env.run(arm.gripper.move_to(0.05))
    model = moved_and_loaded(env, tmp_path, name)
    assert (model.geom("cube").friction[0], model.geom("cube").condim) == (0.3, 4)
    assert_allclose(model.key("home").qpos, env.model.key("home").qpos)
    ends = []
    for each in (env.model, model):
        data = mujoco.MjData(each)
        data.qpos, data.ctrl = env.data.qpos, env.data.ctrl
        mujoco.mj_step(each, data, 200)
        ends.append(data.qpos)
    assert_allclose(*ends, atol=1e-9)


def test_files_that_share_a_class_name_save_without_prefixes(tmp_path):
    def thing(name, size):
        classes = f"""<default><default class="shell"><geom size="{size}"/>
            <default class="inner"><geom mass="{size}"/></default></default></default>"""
        file = mjcf(f'<body name="{name}" childclass="inner"><geom name="{name}"/></body>', classes)
        return mjkin.SceneObject(name=name, path=file)

    env = mjkin.Env(scene(objects=[thing("a", 0.1), thing("b", 0.2)]))
    model = moved_and_loaded(env, tmp_path, "two.xml")
    assert_allclose([model.geom_size[:, 0], model.body_mass[1:]], [(0.1, 0.2)] * 2)


def test_an_archive_names_no_folder_of_this_machine(models, tmp_path):
    env, _ = cell(menagerie=True)
    env.save_model(tmp_path / "m.mjz")
    with zipfile.ZipFile(tmp_path / "m.mjz") as archive:
        text = "".join(archive.read(n).decode() for n in archive.namelist() if n.endswith(".xml"))
        assert "<mesh" in text
        assert str(models).strip("/") not in text + "".join(archive.namelist())


def test_a_failed_save_leaves_the_old_file(tmp_path):
    env = mjkin.Env(scene(objects=[cube()]))
    env.save_model(tmp_path / "m.xml")
    before = (tmp_path / "m.xml").read_bytes()
    env.model.body("cube").mass = -np.inf
    with pytest.raises(mjkin.SceneError, match=r"save 'm\.xml'"):
        env.save_model(tmp_path / "m.xml")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]
    with pytest.raises(mjkin.SceneError, match=r"\.mjz or \.xml"):
        env.save_model(tmp_path / "m.mjb")
    with pytest.raises(mjkin.SceneError, match="Cannot write"):
        env.save_model(tmp_path / "missing" / "m.xml")


EVERYTHING = catalogue.driven(
    """<position name="servo" joint="elbow" kp="20" ctrlrange="-1 1" forcerange="-5 5"
        delay="0.002" nsample="3"/><intvelocity tendon="t" kp="3" actrange="-1 1"/>""",
    catalogue.BELT.format('range="-1 1" actuatorfrcrange="-1 1"')
    + catalogue.SENSORS
    + catalogue.TERRAIN
    + catalogue.CUSTOM
    + """<contact><pair geom1="box" geom2="slab"/></contact><asset><material name="paint"/></asset>
        <equality><weld body1="box" body2="hand" active="false"/></equality>""",
    joint='range="-1 1" actuatorfrcrange="-4 4"',
    tool="<camera/><light/>",
    world=catalogue.ON_SLAB + catalogue.MOCAP + catalogue.CLOTH.format("0 0.4 0.4", ""),
)


def everything():
    thing = mjkin.SceneObject(name="thing", path=catalogue.spec_of(EVERYTHING))
    return mjkin.Env(scene(objects=[cube("first"), thing]))


def saved(env, tmp_path):
    env.save_model(tmp_path / "m.xml")
    return mujoco.MjSpec.from_file(str(tmp_path / "m.xml")).compile()


def test_halving_a_joints_force_range_is_saved(tmp_path, caplog):
    env = everything()
    elbow = env.model.joint("elbow").id
    env.model.jnt_actfrcrange[elbow] /= 2
    env.model.geom("slab").matid = env.model.mat("paint").id
    env.refresh()
    model = saved(env, tmp_path)
    assert_allclose(model.jnt_actfrcrange[elbow], (-2, 2))
    assert model.geom("slab").matid == model.mat("paint").id
    assert not caplog.text


def test_every_edit_is_saved_or_named_in_a_warning(tmp_path, caplog):
    env = everything()
    model = env.model
    flags = ("limited", "actearly", "active", "castshadow", "actgravcomp", "contype", "_group")
    derived = ("0", "aabb", "rbound", "subtreemass", "dof_length", "body_margin", "body_contype")
    kept = set()
    for field in dir(model):
        values = getattr(model, field)
        if not isinstance(values, np.ndarray) or field.endswith(derived) or not values.any():
            continue
        before = values.copy()
        if values.dtype.kind == "f" and not field.endswith(("quat", "axis", "dir", "key_qpos")):
            values *= 0.75
        elif field.endswith(flags):
            values[:] = 0
        else:
            continue
        caplog.clear()
        is_saved = np.allclose(getattr(saved(env, tmp_path), field), values)
        assert is_saved != (f"'{field}'" in caplog.text), field
        kept |= {field} if is_saved else set()
        values[:] = before
    assert {"flex_friction", "actuator_delay", "actuator_ctrllimited", "tendon_limited"} <= kept


def test_an_edit_that_mjcf_cannot_express_does_not_cost_the_others(tmp_path, caplog):
    env = everything()
    env.model.joint("box").pos = (0.1, 0, 0)  # a free joint has no anchor
    env.model.body("box").mass = 7
    assert saved(env, tmp_path).body("box").mass == 7
    assert "'jnt_pos'" in caplog.text


def test_a_saved_robot_loads_as_a_robot_again(tmp_path):
    mjkin.Env(scene(pendulum())).save_model(tmp_path / "m.xml")
    arm = mjkin.Env(scene(mjkin.RobotSpec(path=tmp_path / "m.xml", prefix="again_"))).create_robot()
    arm.set_control_mode(mjkin.CtrlMode.TORQUE)
    arm.jnt_trq_cmd = [2]
    arm.env.step()
    assert_allclose(arm.env.data.qfrc_actuator, 2)


def test_edited_options_are_saved(tmp_path):
    env = mjkin.Env(scene(pendulum()))
    edits = {"timestep": 0.004, "integrator": 1, "impratio": 3, "viscosity": 0.1, "enableflags": 2}
    for name, value in edits.items():
        setattr(env.model.opt, name, value)
    option = saved(env, tmp_path).opt
    assert {name: getattr(option, name) for name in edits} == edits


@pytest.mark.parametrize("path", [3, None, b"m.xml", ["m.xml"], "m\0.xml"])
def test_a_path_must_be_a_file_name(path):
    with pytest.raises(mjkin.SceneError, match="must be a file name"):
        mjkin.Env(scene()).save_model(path)


@pytest.mark.parametrize("then", ["overwritten", "deleted"])
def test_the_scene_keeps_the_mesh_that_it_was_built_from(tmp_path, then):
    def write_cube(side):
        trimesh.creation.box(extents=(side,) * 3).export(tmp_path / "part.stl")

    write_cube(0.1)
    (tmp_path / "part.xml").write_text("""<mujoco><asset><mesh file="part.stl"/></asset><worldbody>
        <body name="part"><freejoint/><geom type="mesh" mesh="part"/></body>
        </worldbody></mujoco>""")
    spec = scene(objects=[mjkin.SceneObject(name="part", path=tmp_path / "part.xml")])
    env = mjkin.Env(spec)
    if then == "deleted":
        (tmp_path / "part.stl").unlink()
    else:
        write_cube(0.2)
        assert mjkin.Env(spec).model.body("part").mass == pytest.approx(8)
    env.add_object(cube())
    assert env.model.body("part").mass == pytest.approx(1)
    assert saved(env, tmp_path).body("part").mass == pytest.approx(1)
