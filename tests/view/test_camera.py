import gc
import io

import mujoco
import numpy as np
import psutil
import pytest
from PIL import Image

import mjkin
from mjkin.view.render import renderer
from mjkin.view.render.backends import start_renderer
from mjkin.view.render.drawing import Drawing
from mjkin.view.render.frame import FrameSource
from tests.processes.waiting import until
from tests.view.scenes import BLUE, FRONT, SMALL, cell, centre, coloured, cube, space

pytestmark = pytest.mark.usefixtures("one_renderer_process")

TILT = (0.2, -0.3, 0.1, 0.9)
OFF_CENTRE_LENS = """
<mujoco><worldbody><body name="rig">
  <camera name="lens" pos="0 -0.8 0.1" xyaxes="1 0 0 0 0 1" resolution="320 240"
          sensorsize="0.004 0.003" focalpixel="300 340" principalpixel="20 -10"/>
  <camera name="fish" pos="0 -0.8 0.1" xyaxes="1 0 0 0 0 1" projection="fisheye" distortion="0.1"/>
  <camera name="flat" pos="0 -0.8 0.1" xyaxes="1 0 0 0 0 1" projection="orthographic" fovy="1"/>
</body></worldbody></mujoco>"""


def rig():
    return mjkin.SceneObject(name="rig", path=mujoco.MjSpec.from_string(OFF_CENTRE_LENS))


def back_projected(camera, mask):
    """As a user of OpenCV would do it."""
    rows, columns = np.nonzero(mask)
    rays = np.linalg.inv(camera.intrinsics) @ [columns, rows, np.ones_like(rows)]
    in_camera = (rays * camera.depth()[mask]).T * (1, -1, -1)
    return in_camera @ camera.pose.rotation.T + camera.pose.translation


def off_the_cube(points, world_T_cube, half):
    local = (points - world_T_cube.translation) @ world_T_cube.rotation
    return abs(abs(local).max(axis=1) - half).max()


@pytest.mark.parametrize(
    "viewpoint",
    [
        "side",
        "lens",
        "fish",
        mjkin.FreeCamera((0, 0.1, 0), 1.2, 200, -35),
        mjkin.TrackingCamera("cube", 0.6, 30, -90),
        None,
    ],
    ids=str,
)
def test_depth_back_projects_onto_the_cube(viewpoint):
    side = mjkin.CameraSpec(name="side", pos=(0.7, 0.2, 0.5), look_at=(0, 0, 0), fovy=60)
    with space(cube(pos=(0.1, -0.05, 0.12), quat=TILT), rig(), cameras=[side]) as env:
        camera = mjkin.Camera(env, viewpoint, size=(320, 240))
        mask = camera.segmentation()["cube"]
        points = back_projected(camera, mask)
        assert mask.sum() > 500
        assert off_the_cube(points, env.body_pose("cube"), 0.05) < 1e-4  # a pixel is over 2 mm
        np.testing.assert_allclose(camera.points()[mask], points, atol=1e-9)
        assert np.isinf(camera.depth()[~mask]).all()
        assert np.isnan(camera.points()[~mask]).all()


def test_intrinsics_are_those_of_the_lens():
    with space(cube(), rig()) as env:
        camera = mjkin.Camera(env, FRONT, size=(640, 480))
        focal = 240 / np.tan(np.radians(22.5))
        expected = [[focal, 0, 319.5], [0, focal, 239.5], [0, 0, 1]]
        np.testing.assert_allclose(camera.intrinsics, expected, rtol=1e-6)
        camera.camera = "lens"
        np.testing.assert_allclose(np.diag(camera.intrinsics), (600, 680, 1), rtol=1e-6)
        camera.camera = "flat"
        assert camera.depth().min() == pytest.approx(0.75, abs=1e-4)
        with pytest.raises(mjkin.RenderError, match="orthographic"):
            _ = camera.intrinsics


def test_a_ball_is_round_to_a_quarter_of_a_percent():
    ball = mjkin.SceneObject(
        name="ball", shape=mjkin.Shape.SPHERE, size=(0.4,), mass=1, friction=(1, 0.02, 0.001)
    )
    with space(ball) as env:
        camera = mjkin.Camera(env, FRONT, **SMALL)
        radii = np.linalg.norm(camera.points()[camera.segmentation()["ball"]], axis=1)
    assert radii == pytest.approx(0.4, rel=0.0025)


@pytest.mark.filterwarnings("ignore:flex .jelly. is not rigid")
@pytest.mark.parametrize("dof", ["full", "trilinear"])
def test_a_flex_belongs_to_the_body_that_holds_it(dof):
    jelly = f"""<mujoco><worldbody><body name="plate">
      <flexcomp name="jelly" dim="3" count="3 3 3" spacing="0.2 0.2 0.2" dof="{dof}">
        <contact selfcollide="none"/>
      </flexcomp></body></worldbody></mujoco>"""
    with space(mjkin.SceneObject(name="dessert", path=mujoco.MjSpec.from_string(jelly))) as env:
        camera = mjkin.Camera(env, FRONT, **SMALL)
        seen = camera.segmentation()
        assert seen.names == ["plate"]
        np.testing.assert_array_equal(seen["plate"], np.isfinite(camera.depth()))


def test_a_skin_belongs_to_the_body_that_holds_its_bones():
    binding = 'bindpos="0 0 0" bindquat="1 0 0 0" vertid="0 1 2" vertweight="1 1 1"'
    bones = f'<bone body="left" {binding}/><bone body="right" {binding}/>'
    sail = f"""<mujoco>
      <deformable><skin vertex="0 0 0  0.5 0 0  0 0 0.5" face="0 1 2">{bones}</skin></deformable>
      <worldbody><body name="mast"><body name="left"/><body name="right"/></body></worldbody>
    </mujoco>"""
    with space(mjkin.SceneObject(name="boat", path=mujoco.MjSpec.from_string(sail))) as env:
        assert mjkin.Camera(env, FRONT, **SMALL).segmentation().names == ["mast"]


def test_a_picture_has_its_top_row_first_and_follows_the_env(tmp_path):
    with space(cube(pos=(0.3, 0, 0.4))) as env:
        camera = mjkin.Camera(env, FRONT, size=(1280, 720))
        picture = camera.rgb()
        assert (picture.shape, picture.dtype) == ((720, 1280, 3), np.uint8)
        focal = 360 / np.tan(np.radians(22.5))
        expected = (639.5 + focal * 0.15, 359.5 - focal * 0.2)
        np.testing.assert_allclose(centre(camera.segmentation()["cube"]), expected, atol=2)
        np.testing.assert_allclose(centre(coloured(picture, 0)), expected, atol=6)
        env.data.qpos[:3] = 0
        assert camera.depth()[360, 640] == pytest.approx(1.95, abs=1e-4)
        env.model.geom_size[0] = 0.1
        assert camera.depth()[360, 640] == pytest.approx(1.9, abs=1e-4)
        env.add_object(cube("other", (0, -1, 0), BLUE, half=0.2))
        seen = camera.segmentation()
        assert (seen.names, "cube" in seen, seen["cube"].any()) == (["other"], False, False)
        assert (seen.ids[0, 0], list(seen)) == (-1, ["other"])
        with pytest.raises(mjkin.SceneError, match="Did you mean 'other'"):
            seen["othr"]
        camera.save(tmp_path / "still.png")
        np.testing.assert_array_equal(Image.open(tmp_path / "still.png"), camera.rgb())
        with pytest.raises(mjkin.RenderError, match="Make its folder"):
            camera.save(tmp_path / "missing" / "still.png")
    with pytest.raises(mjkin.MjkinError, match="closed"):
        camera.rgb()


def test_a_wrist_camera_moves_with_the_arm():
    wrist = mjkin.CameraSpec(
        name="hand", attach_to="g_pinch", pos=(0, 0, 0.03), quat=(1, 0, 0, 0), fovy=90
    )
    with cell(cameras=[wrist]) as env:
        arm = env.create_robot()
        camera = mjkin.Camera(env, "hand", size=(160, 120))
        above = env.body_pose("cube").translation + np.array([0.01, 0.02, 0.2])
        arm.set_joint_pos(arm.ik(mjkin.pose(above, (1, 0, 0, 0))).q)
        np.testing.assert_allclose(camera.pose.translation, above - (0, 0, 0.03), atol=1e-5)
        points = back_projected(camera, camera.segmentation()["cube"])
        assert len(points) > 100
        assert off_the_cube(points, env.body_pose("cube"), 0.02) < 1e-4


@pytest.mark.parametrize("size", [(320, 180), (120, 200)])
def test_the_overview_is_filled_by_the_robot_and_objects(size):
    with cell() as env:
        seen = mjkin.Camera(env, size=size).segmentation()
        scenery = seen["world"] | seen["table"] | (seen.ids < 0)
        assert {"cube", "base_link", "bracelet_link"} <= set(seen.names)
    rows, columns = np.nonzero(~scenery)
    assert min(rows.min(), columns.min(), size[1] - 1 - rows.max(), size[0] - 1 - columns.max()) > 1
    assert max(np.ptp(rows) / size[1], np.ptp(columns) / size[0]) > 0.5


def test_auto_quality_keeps_real_meshes_true_in_depth_and_close_in_colour(models):
    with cell(menagerie=True) as env:
        auto, plain, smooth = (
            mjkin.Camera(env, size=(320, 240), quality=name) for name in ("auto", "plain", "smooth")
        )
        pictures = [camera.rgb().astype(int) for camera in (auto, plain, smooth)]
        np.testing.assert_array_equal(auto.depth(), plain.depth())
        seen = auto.segmentation()
    robot = ~(seen["world"] | seen["table"] | (seen.ids < 0))
    assert min(abs(pictures[0] - exact)[robot].mean() for exact in pictures[1:]) < 8


def test_a_cameras_default_picture_is_the_same_on_a_gpu():
    def on_a_gpu():
        renderer._driver = lambda: "NVIDIA H100"

    with cell() as env:
        camera = mjkin.Camera(env, size=(160, 120))
        in_software = camera.rgb()
        child, _ = start_renderer()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("mjkin.view.render.remote._shared", {child})
            child.create(lambda: on_a_gpu() or io.BytesIO())
            np.testing.assert_array_equal(mjkin.Camera(env, size=(160, 120)).rgb(), in_software)
            best = mjkin.Camera(env, size=(160, 120), quality="best").rgb()
        for_video = child.create(renderer.Renderer, (160, 120), "auto")
        frame = FrameSource().make(env.model, env.data.qpos, None, None, Drawing())
        np.testing.assert_array_equal(child.call(for_video, "rgb", frame, None).result(), best)
    assert (best != in_software).any()


def test_cameras_share_a_process_and_leave_none_behind(tmp_path):
    before = set(psutil.Process().children())
    with space() as env:
        for _ in range(3):
            mjkin.Camera(env, **SMALL).rgb()
        gc.collect()
        assert env.step()
        until(lambda: set(psutil.Process().children()) <= before)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mjkin.FreeCamera((0, 0), 1), "lookat must be 3 numbers"),
        (lambda: mjkin.FreeCamera((0, 0, 0), -1), "distance must be a positive"),
        (lambda: mjkin.TrackingCamera("cube", azimuth=np.nan), "must be finite"),
    ],
)
def test_a_bad_viewpoint_is_refused(make, message):
    with pytest.raises(mjkin.SceneError, match=message):
        make()
