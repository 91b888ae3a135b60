"""A mesh file as a `SceneObject`."""

import mujoco
import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose

import mjkin
from tests.scene.files.samples import FACES, binary_stl, corners, dae, obj, write
from tests.scene.files.solids.shapes import (
    WALL,
    ball_above,
    bowl,
    box,
    channel,
    env_with,
    resting_height,
)

FORMS = {
    "m.STL": binary_stl(),
    "m.obj": obj(),
    "m.ply": trimesh.Trimesh(corners(), FACES).export(file_type="ply"),
    "m.glb": trimesh.Trimesh(corners((0.1, 0.3, -0.2)), FACES).export(file_type="glb"),
    "m.dae": dae(looks=["<color>1 0 0 1</color>", "<color>0 0 1 1</color>"]),
}


def fixed(folder, mesh, **fields):
    mesh.export(folder / "m.stl")
    return mjkin.SceneObject(name="m", path=folder / "m.stl", fixed=True, **fields)


@pytest.fixture
def no_coacd(monkeypatch):
    return lambda: monkeypatch.setattr("subprocess.run", lambda *_, **__: pytest.fail("CoACD ran"))


@pytest.mark.parametrize("name", FORMS)
def test_each_format_gives_a_free_body_in_the_meshs_frame(tmp_path, name, no_coacd):
    no_coacd()
    path = write(tmp_path / name, FORMS[name])
    twins = [
        mjkin.SceneObject(
            name=f"m{k}", path=path, mass=0.3, scale=0.5, friction=0.4, pos=(k, 0, 0.01)
        )
        for k in range(2)
    ]
    with env_with(*twins) as env:
        env.run(duration=0.3)
        assert_allclose(env.body_pose("m1").translation, (1, 0, 0), atol=2e-4)
        assert_allclose(env.model.body("m1").ipos, (0.025, 0.05, 0.075), atol=1e-7)
        assert env.model.body("m1").mass[0] == pytest.approx(0.3)
        assert env.model.geom("m1").friction[0] == 0.4


def test_a_ball_rests_on_the_bottom_of_a_bowl(tmp_path):
    with env_with(fixed(tmp_path, bowl()), ball_above(0.015, 0.005, 0.06)) as env:
        assert resting_height(env, 2.5) == pytest.approx(WALL, abs=0.002)
        assert not any("hull" in note for note in env.notes)


def test_a_hull_is_a_lid_and_is_warned_of(tmp_path, caplog):
    with env_with(fixed(tmp_path, channel(), collision="hull"), ball_above()) as env:
        assert resting_height(env) == pytest.approx(0.1, abs=5e-4)
    assert 'collision="convex"' in caplog.text


def test_an_open_surface_holds_a_ball_too(tmp_path):
    tray = box((0.1, 0.1, 0.02), (0, 0, 0.03))
    tray.update_faces((tray.face_normals[:, 2] < 0.5) & (tray.face_normals[:, 1] == 0))
    with env_with(fixed(tmp_path, tray), ball_above()) as env:
        assert resting_height(env) == pytest.approx(0.02, abs=0.002)


def test_parts_that_are_convex_are_kept_as_they_are(tmp_path, no_coacd):
    no_coacd()
    ell = box((0.1, 0.1, 0.02), (0, 0, 0.01)) + box((0.02, 0.08, 0.1), (0.04, 0, 0.05))
    with env_with(fixed(tmp_path, ell), ball_above()) as env:
        assert env.model.body("m").geomnum[0] == 3
        assert resting_height(env) == pytest.approx(0.02, abs=2e-4)


def test_pieces_are_cached_and_come_out_the_same_if_the_cache_is_damaged(
    tmp_path, monkeypatch, no_coacd
):
    def vertices():
        with env_with(fixed(tmp_path, channel())) as env:
            return env.model.mesh_vert.copy()

    monkeypatch.setattr("mjkin.scene.files.solids.coacd_runner.cache_folder", lambda: tmp_path)
    first = vertices()
    (file,) = tmp_path.rglob("*.npz")
    file.write_bytes(file.read_bytes()[:100])
    assert np.array_equal(vertices(), first)
    no_coacd()
    assert np.array_equal(vertices(), first)


def test_a_cache_that_cannot_be_written_costs_only_a_warning(tmp_path, monkeypatch, caplog):
    blocked = write(tmp_path / "a file", "")
    monkeypatch.setattr("mjkin.scene.files.solids.coacd_runner.cache_folder", lambda: blocked)
    with env_with(fixed(tmp_path, channel())) as env:
        assert env.model.body("m").geomnum[0] > 3
    assert "cannot be cached" in caplog.text


def test_saved_models_and_trials_keep_the_pieces(tmp_path):
    with env_with(fixed(tmp_path, channel()), ball_above()) as env:
        (tmp_path / "m.stl").unlink()
        env.save_model(tmp_path / "saved.xml")
        with mjkin.TrialLog(env, tmp_path / "t.mcap"):
            env.run(duration=0.01)
    mjkin.load_trial(tmp_path / "t.mcap").save_model(tmp_path / "logged.mjz")
    for name in ("saved.xml", "logged.mjz"):
        model = mujoco.MjSpec.from_file(str(tmp_path / name)).compile()
        data = mujoco.MjData(model)
        mujoco.mj_step(model, data, 500)
        assert data.qpos[2] - 0.01 == pytest.approx(0.02, abs=0.002)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"collision": "concave"}, '"auto", "hull" or "convex"'),
        ({"scale": 0}, "scale of object 'm' must not be zero"),
        ({"scale": (1, 2)}, "scale of object 'm'"),
        ({"scale": "mm"}, "scale of object 'm'"),
        ({"mass": -1}, "mass of object 'm'"),
        ({"path": "gone.stl"}, "does not exist.*'m.stl'"),
        ({"path": "empty.stl"}, "holds no triangles"),
        ({"path": mjkin.assets.path("table"), "scale": 2}, "only to a mesh file"),
    ],
)
def test_bad_input_is_named(tmp_path, monkeypatch, fields, message):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "m.stl", binary_stl())
    write(tmp_path / "empty.stl", "solid\nendsolid")
    with pytest.raises(mjkin.SceneError, match=message):
        env_with(mjkin.SceneObject(**{"name": "m", "path": "m.stl", "mass": 1} | fields))


def test_millimetres_and_a_missing_mass_are_warned_of(tmp_path, caplog):
    path = write(tmp_path / "m.stl", binary_stl((100, 200, 300)))
    env_with(mjkin.SceneObject(name="m", path=path)).close()
    assert "scale=0.001" in caplog.text
    assert "6e+09 kg was assumed" in caplog.text


def test_triangles_that_form_no_solid_are_remeshed_with_a_warning(tmp_path, caplog):
    corners = box((0.1, 0.1, 0.02), (0, 0, 0.03)).subdivide().subdivide().subdivide().triangles
    corners = corners + np.random.default_rng(0).uniform(-1e-5, 1e-5, corners.shape)
    soup = trimesh.Trimesh(**trimesh.triangles.to_kwargs(corners), process=False)
    with env_with(fixed(tmp_path, soup), ball_above()) as env:
        assert resting_height(env) == pytest.approx(0.04, abs=0.003)
    assert "may be off by 3 mm" in caplog.text


def test_a_failure_of_coacd_names_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setattr("mjkin.scene.files.solids.coacd_runner._OPTIONS", {"unknown": 1})
    with pytest.raises(mjkin.SceneError, match=r'unknown.*collision="hull"'):
        env_with(fixed(tmp_path, channel()))
