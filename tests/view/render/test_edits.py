from operator import attrgetter

import mujoco
import numpy as np
import pytest
from PIL import Image

import mjkin
from mjkin.view.render.remote import RemoteRenderer
from tests.view.scenes import FRONT, cube, space

pytestmark = pytest.mark.usefixtures("one_renderer_process")

EVERYTHING = """
<mujoco>
  <asset>
    <texture name="checks" type="2d" builtin="checker" width="16" height="16" rgb1="1 0 0"/>
    <material name="tiles" texture="checks" texrepeat="2 2"/>
    <hfield name="hill" nrow="2" ncol="2" size="0.2 0.2 0.1 0.02" elevation="0 1 0.5 0"/>
  </asset>
  <worldbody>
    <geom type="plane" size="0.8 0.8 0.1" pos="0 0 -0.3" material="tiles"/>
    <geom type="hfield" hfield="hill" pos="-0.5 0 -0.2"/>
    <site name="hook" pos="0 0 0.5"/>
    <body>
      <joint axis="0 1 0"/>
      <geom type="box" size="0.1 0.1 0.1" pos="0.2 0 0"/>
      <site name="eye" size="0.05" pos="-0.2 0 0"/>
      <light pos="0 -1 1" dir="0 1 -1" mode="trackcom"/>
      <camera name="follower" mode="track" pos="0 -1.5 0.5" xyaxes="1 0 0 0 0.3 1"/>
    </body>
  </worldbody>
  <tendon><spatial width="0.02"><site site="hook"/><site site="eye"/></spatial></tendon>
</mujoco>"""
EDITS = {
    "qpos0": 0.5,
    "geom_size": 0.15,
    "site_type": mujoco.mjtGeom.mjGEOM_BOX.value,
    "tendon_group": 4,
    "mat_texuniform": True,
    "mat_texid": -1,
    "hfield_data": 0.1,
    "light_attenuation": 1,
    "light_dir0": (0.5, 0.5, -1),
    "cam_pos0": (0.2, -1.4, 0.5),
    "cam_projection": mujoco.mjtProjection.mjPROJ_ORTHOGRAPHIC.value,
    "vis.headlight.ambient": 0.7,
}


def test_a_camera_shows_each_edit_as_a_new_one_would():
    with space(mjkin.SceneObject(name="all", path=mujoco.MjSpec.from_string(EVERYTHING))) as env:
        settings = {"size": (80, 60), "quality": "shadows"}
        camera = mjkin.Camera(env, "follower", **settings)
        before = camera.rgb()
        for field, value in EDITS.items():
            array = attrgetter(field)(env.model)
            original, array[:] = array.copy(), value
            with mjkin.Camera(env, "follower", **settings) as new:
                assert (new.rgb() != before).any(), field
                np.testing.assert_array_equal(camera.rgb(), new.rgb(), field)
            array[:] = original
            np.testing.assert_array_equal(camera.rgb(), before, field)


@pytest.mark.parametrize("before_the_log", [False, True])
def test_a_trial_replays_each_edit_as_it_looked_live(tmp_path, before_the_log, caplog):
    box = cube(pos=(0.6, 0, 0), rgba=None, texture=[(1, 0, 0), (0, 0, 1)])
    everything = mjkin.SceneObject(name="all", path=mujoco.MjSpec.from_string(EVERYTHING))
    scene = mjkin.SceneSpec(
        timestep=0.01,
        add_floor=False,
        add_skybox=True,
        gravity=(0, 0, 0),
        options={"contact": False},
        objects=[everything, box],
        background=[(1, 1, 0), (0, 1, 1)],
    )
    settings, path = {"size": (80, 60), "quality": "shadows"}, tmp_path / "run.mcap"
    with mjkin.Env(scene) as env, RemoteRenderer(**settings) as renderer:
        if not before_the_log:
            mjkin.TrialLog(env, path)
        live = []
        for seed, (field, value) in enumerate(EDITS.items()):
            if field != "mat_texid":  # which would hide the variation
                attrgetter(field)(env.model)[:] = value
            mjkin.vary_appearance(env, seed)
            live.append((env.time, renderer.rgb(env.model, env.data, "follower")))
            env.run(duration=0.02)
        if before_the_log:
            mjkin.TrialLog(env, path)
            live = [(env.time, renderer.rgb(env.model, env.data, "follower"))]
            env.run(duration=0.02)
        env.close()
        trial = mjkin.load_trial(path)
        for moment, picture in live:
            replayed = renderer.rgb(*trial.state_at(moment + 0.01), "follower")
            np.testing.assert_array_equal(replayed, picture, f"at {moment:g} s")
    mjkin.render_trial(trial, tmp_path / "last.png", camera="follower", **settings)
    np.testing.assert_array_equal(Image.open(tmp_path / "last.png"), picture)
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_points_stay_put_when_the_field_of_view_changes():
    with space() as env:
        env.set_body_pose("cube", (0.3, 0, 0))
        camera = mjkin.Camera(env, FRONT, size=(320, 240))
        for fovy in (45, 70):
            env.model.vis.global_.fovy = fovy
            points = camera.points()[camera.segmentation()["cube"]]
            assert abs(points - (0.3, 0, 0)).max(axis=1) == pytest.approx(0.05, abs=1e-4)
