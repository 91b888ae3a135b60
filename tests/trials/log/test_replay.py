import shutil

import mujoco
import numpy as np
import pytest
import trimesh

import mjkin
from mjkin import TrialError, TrialLog, load_trial
from mjkin.view.render.edits import VISIBLE_FIELDS, read_field
from tests.trials import rigs


def test_states_are_exact_where_kept_and_close_in_between(tmp_path):
    seen = []
    with mjkin.Env(rigs.scene()) as env, TrialLog(env, tmp_path / "run.mcap"):
        env.set_body_pose("ball", (0, 2, 1))
        env.data.qvel[env.model.body("ball").dofadr[0] + 5] = 40.0
        for _ in range(101):
            seen.append((env.time, env.data.qpos.copy(), env.data.qvel.copy()))
            env.step()
        last = env.time, env.body_pose("ball")
    trial = load_trial(tmp_path / "run.mcap")
    for k, (time, qpos, qvel) in enumerate(seen):
        _, data = trial.state_at(time)
        # A chord across 10 ms of free fall is g t² / 8 = 0.12 mm off.
        np.testing.assert_allclose(data.qpos, qpos, rtol=0, atol=1.3e-4 if k % 5 else 0)
        assert k % 5 or (data.qvel == qvel).all()
    assert trial.state_at(last[0])[1].body("ball").xpos == pytest.approx(last[1].translation)
    with pytest.raises(TrialError, match=r"runs from 0 to 0\.202 s"):
        trial.state_at(0.3)


def test_nothing_is_interpolated_across_a_reset(tmp_path):
    with mjkin.Env(rigs.scene()) as env, TrialLog(env, tmp_path / "run.mcap"):
        env.run(duration=1.0)
        env.reset()
        env.step()
    trial = load_trial(tmp_path / "run.mcap")
    assert trial.state_at(0.998)[1].body("ball").xpos[2] < -3.5
    assert trial.state_at(1.0)[1].body("ball").xpos[2] == 1


def test_edits_to_the_model_are_replayed_in_any_order(tmp_path):
    with mjkin.Env(rigs.scene()) as env:
        geom = env.model.body("ball").geomadr[0]
        env.model.geom_size[geom, 0] = 0.25
        env.refresh()
        with TrialLog(env, tmp_path / "run.mcap"):
            env.run(duration=0.1)
            env.model.geom_rgba[geom] = rigs.BLUE
            env.run(duration=0.1)
    trial = load_trial(tmp_path / "run.mcap")
    for moment, colour in [(0.1, rigs.BLUE), (0.09, rigs.RED), (0.2, rigs.BLUE)]:
        model, _ = trial.state_at(moment)
        assert tuple(model.geom_rgba[geom]) == colour and model.geom_size[geom, 0] == 0.25


def test_every_field_that_live_video_shows_is_replayed(tmp_path, monkeypatch, caplog):
    def fields(model):
        return {name: read_field(model, name).tolist() for name in VISIBLE_FIELDS}

    with mjkin.Env(rigs.gen3_scene()) as env:
        env.model.light_dir[:] *= 2  # which MJCF cannot hold
        with TrialLog(env, tmp_path / "run.mcap"):
            before = fields(env.model)
            env.run(duration=0.02)
            env.model.vis.global_.fovy = 20
            env.model.vis.headlight.ambient[0] = 0.9
            env.model.mat_emission[:] = 0.5
            after = fields(env.model)
    trial = load_trial(tmp_path / "run.mcap")
    assert fields(trial.state_at(0.02)[0]) == after != before == fields(trial.state_at(0)[0])
    assert "light_dir" not in caplog.text
    trial.save_model(tmp_path / "scene.mjz")
    assert "light_dir" in caplog.text

    monkeypatch.setattr(mujoco, "__version__", "9.0.0")  # which may lay its arrays out otherwise
    model, _ = load_trial(trial.path).state_at(0.02)
    assert model.vis.global_.fovy == 20
    assert np.linalg.norm(model.light_dir[0]) == pytest.approx(1)


def test_meshes_travel_in_the_file_and_are_stored_once(tmp_path):
    source = tmp_path / "source"
    source.mkdir()
    trimesh.creation.icosphere(4, radius=0.1).export(source / "rock.stl")
    (source / "rock.xml").write_text(
        '<mujoco><asset><mesh file="rock.stl"/></asset><worldbody><body name="rock">'
        '<geom type="mesh" mesh="rock"/></body></worldbody></mujoco>'
    )
    rock = mjkin.SceneObject(name="rock", path=source / "rock.xml", pos=(2, 0, 0))
    with mjkin.Env(rigs.scene(objects=[rock])) as env, TrialLog(env, tmp_path / "run.mcap") as log:
        first_size, vertices = log.path.stat().st_size, env.model.mesh_vert.copy()
        for index in range(2):
            env.step()
            env.add_object(rigs.ball(f"ball{index}", (index, 3, 0)))
    shutil.rmtree(source)
    assert log.path.stat().st_size < 1.4 * first_size
    trial = load_trial(log.path)
    trial.save_model(tmp_path / "last.mjz", elapsed=trial.span[1])
    saved = mujoco.MjSpec.from_file(str(tmp_path / "last.mjz"))
    assert saved.body("ball1") is not None
    for model in trial.state_at(0)[0], trial.state_at(0.004)[0], saved.compile():
        assert (model.mesh_vert == vertices).all()
