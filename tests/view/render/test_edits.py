from operator import attrgetter

import mujoco
import numpy as np
import pytest

import mjkin
from tests.view.scenes import FRONT, space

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


def test_points_stay_put_when_the_field_of_view_changes():
    with space() as env:
        env.set_body_pose("cube", (0.3, 0, 0))
        camera = mjkin.Camera(env, FRONT, size=(320, 240))
        for fovy in (45, 70):
            env.model.vis.global_.fovy = fovy
            points = camera.points()[camera.segmentation()["cube"]]
            assert abs(points - (0.3, 0, 0)).max(axis=1) == pytest.approx(0.05, abs=1e-4)
