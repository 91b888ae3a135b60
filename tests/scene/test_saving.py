import shutil
import zipfile

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

import mjkin
from tests.scenes import cell, cube, mjcf, scene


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
