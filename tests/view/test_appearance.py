"""Exposure, lights, textures and their variation, judged by the pictures."""

import mujoco
import numpy as np
import pytest
from PIL import Image

import mjkin
from tests.view.scenes import FRONT, SMALL, cell, coloured, cube

pytestmark = pytest.mark.usefixtures("one_renderer_process")

RED, GREEN, BLUE, WHITE = (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1)
ABOVE = mjkin.FreeCamera((0, 0, 0), 2.0, 90, -90)
LAMPS = "<mujoco><worldbody>" + '<light pos="0 0 2"/>' * 3 + "</worldbody></mujoco>"


def studio(**options):
    return mjkin.Env(mjkin.SceneSpec(timestep=0.002, add_floor=True, add_skybox=True, **options))


def picture(env, viewpoint, quality="plain"):
    with mjkin.Camera(env, viewpoint, size=SMALL["size"], quality=quality) as camera:
        return camera.rgb()


def halves(left, right):
    return np.repeat(np.repeat([[left, right]], 32, axis=0), 16, axis=1).astype(float)


def clipped(pixels):
    return (pixels.max(axis=2) == 255).mean()


@pytest.mark.parametrize(
    ("file", "count"), [("franka_emika_panda/scene.xml", 1), ("kuka_iiwa_14/iiwa14.xml", 2)]
)
def test_exposure_is_the_same_at_every_quality_and_with_any_robots(models, file, count):
    robots = [
        mjkin.RobotSpec(path=models / "menagerie" / file, prefix=f"r{n}_", pos=(0, n - 0.5, 0))
        for n in range(count)
    ]
    view = mjkin.FreeCamera((0, 0, 0.3), 3.0, 110, -70)
    with studio() as empty, studio(robots=robots) as env:
        expected = np.median(picture(empty, view))
        assert any("is off" in note for note in env.notes)
        for quality in ("plain", "shadows", "best"):
            pixels = picture(env, view, quality)
            assert clipped(pixels) < 0.01
            assert np.median(pixels) == pytest.approx(expected, abs=3)


def test_the_lights_of_an_object_share_the_exposure_of_a_white_floor():
    lamps = mjkin.SceneObject(name="lamps", path=mujoco.MjSpec.from_string(LAMPS))
    with studio(floor_texture=WHITE, objects=[lamps]) as env:
        assert env.model.light_active.all()
        plain, shadows = (picture(env, ABOVE, quality) for quality in ("plain", "shadows"))
    assert clipped(shadows) == 0 and shadows.mean() > 200
    assert abs(plain.astype(int) - shadows).max() <= 3


def test_a_light_has_its_colour_and_casts_its_shadow_away_from_itself():
    light = mjkin.LightSpec(pos=(-3, 0, 3), color=RED)
    block = cube(pos=(0, 0, 0.4), rgba=(0, 0, 1, 1), half=0.1, fixed=True)
    with studio(lights=[light], floor_texture=WHITE, objects=[block]) as env:
        camera = mjkin.Camera(env, ABOVE, size=SMALL["size"], quality="shadows")
        pixels, points = camera.rgb().astype(int), camera.points()
        floor = camera.segmentation()["world"]
    redness = pixels[..., 0] - pixels[..., 1]
    assert np.median(redness) == pytest.approx(255 * 0.4 * np.cos(np.pi / 4), abs=4)
    shadow = points[floor & (redness < 10)].mean(axis=0)
    np.testing.assert_allclose(shadow, (0.4 * 3 / 2.6, 0, 0), atol=0.04)


def test_a_floor_texture_repeats_each_metre_and_outlives_its_file(tmp_path):
    file = tmp_path / "floor.jpg"
    Image.fromarray((255 * halves(RED, BLUE)).astype(np.uint8)).save(file)
    with studio(floor_texture=file) as env:
        file.unlink()
        env.add_object(cube(pos=(5, 5, 1)))
        camera = mjkin.Camera(env, ABOVE, **SMALL)
        red, x = coloured(camera.rgb(), 0)[60], camera.points()[60, :, 0]
    assert np.diff(x[1:][red[1:] & ~red[:-1]]) == pytest.approx([1.0, 1.0], abs=0.03)


@pytest.mark.parametrize(
    ("azimuth", "elevation"), [(10, 0), (80, 20), (-100, -20), (150, 30), (60, 70), (-40, -70)]
)
def test_a_background_is_a_panorama_whose_middle_is_along_x(azimuth, elevation):
    down, across = np.meshgrid(np.linspace(0, 1, 128), np.linspace(0, 1, 256), indexing="ij")
    panorama = np.dstack([across, down, 0 * down])
    spec = mjkin.SceneSpec(timestep=0.002, add_floor=False, add_skybox=True, background=panorama)
    with mjkin.Env(spec) as env:
        seen = picture(env, mjkin.FreeCamera((0, 0, 0), 0.01, azimuth, elevation))[60, 80] / 255
    np.testing.assert_allclose(seen, (0.5 - azimuth / 360, 0.5 - elevation / 180, 0), atol=0.02)


def test_an_objects_texture_covers_each_side_or_follows_a_meshs_coordinates(tmp_path):
    mesh = """<mujoco>
      <asset><mesh name="m" vertex="0 0 0  0.4 0 0  0 0 0.4  0 0.4 0"
                   face="0 1 2  0 3 1  0 2 3  1 3 2"
                   texcoord="0.7 0.5  0.8 0.5  0.7 0.6  0.8 0.6"/></asset>
      <worldbody><body><geom type="mesh" mesh="m" rgba="0 1 0 1"/></body></worldbody></mujoco>"""
    image = halves(RED, BLUE)
    box = cube(pos=(-0.5, 0, 0.3), half=0.2, rgba=None, texture=image)
    wedge = mjkin.SceneObject(
        name="wedge", path=mujoco.MjSpec.from_string(mesh), pos=(0.2, 0, 0.1), texture=image
    )
    with studio(objects=[box, wedge], floor_z=-1) as env:
        camera = mjkin.Camera(env, FRONT, **SMALL)
        pixels, seen = camera.rgb(), camera.segmentation()
        env.save_model(tmp_path / "scene.mjz")
        saved = mujoco.MjSpec.from_file(str(tmp_path / "scene.mjz")).compile()
        np.testing.assert_array_equal(saved.tex_data, env.model.tex_data)
    red, blue = coloured(pixels, 0), coloured(pixels, 2)
    assert min(red[seen["cube"]].mean(), blue[seen["cube"]].mean()) > 0.35
    assert blue[~(seen["cube"] | seen["world"] | (seen.ids < 0))].mean() > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"floor_texture": "missing.png"}, "Cannot read 'missing.png'.*No such file"),
        ({"background": __file__}, "not an image"),
        ({"background": (255, 0, 0)}, "RGB colour from 0 to 1"),
        ({"floor_texture": np.zeros((4, 4))}, r"\(height, width, 3\)"),
        ({"floor_texture": RED, "add_floor": False}, "Set add_floor=True"),
        ({"objects": [cube(texture=[RED, None])]}, "texture of object 'cube' must be"),
        ({"lights": mjkin.LightSpec(pos=(0, 0, 1))}, "must be a list"),
        ({"lights": [mjkin.LightSpec(pos=(0, 0, 0))]}, "its own pos"),
        ({"lights": [mjkin.LightSpec(pos=(0, 0, 1), intensity=-1)]}, "intensity"),
        ({"lights": [mjkin.LightSpec(pos=(0, 0, 1))] * 8}, "up to 7 lights"),
    ],
)
def test_a_bad_look_is_refused(options, message):
    spec = {"timestep": 0.002, "add_floor": True, "add_skybox": True} | options
    with pytest.raises(mjkin.SceneError, match=message):
        mjkin.Env(mjkin.SceneSpec(**spec))


def test_a_seed_gives_one_look_whatever_came_before_and_lists_are_chosen_from():
    box = cube(pos=(0, 0, 0.2), half=0.2, rgba=None, texture=[RED, GREEN, BLUE])
    choices = {"floor_texture": [RED, BLUE], "background": [GREEN, BLUE]}
    with studio(objects=[box], **choices) as env:
        camera = mjkin.Camera(env, mjkin.FreeCamera((0, 0, 0.2), 2, 90, -5), **SMALL)
        pictures = []
        for seed in range(8):
            mjkin.vary_appearance(env, seed)
            pictures.append(camera.rgb())
        for row, channels in ((0, {1, 2}), (60, {0, 1, 2}), (119, {0, 2})):
            assert {each[row, 80].argmax() for each in pictures} == channels
        assert len({each.tobytes() for each in pictures}) == 8
        mjkin.vary_appearance(env.model, 3)
        np.testing.assert_array_equal(camera.rgb(), pictures[3])
        env.add_object(cube("behind the camera", (0, -5, 0), texture=[RED, BLUE]))
        env.reset()
        assert abs(camera.rgb().astype(int) - pictures[3]).mean() < 0.1


def test_variation_changes_only_what_is_asked_and_never_the_physics():
    with cell() as env, cell() as varied:
        nothing = {"lights": False, "floor": False, "background": False}
        mjkin.vary_appearance(varied, 1, colors=["table"], **nothing)
        camera = mjkin.Camera(env, **SMALL)
        changed = (camera.rgb() != picture(varied, None)).any(axis=2)
        table = camera.segmentation()["table"]
        assert changed[table].mean() > 0.95 and changed[~table].mean() < 0.005
        for seed in range(3):
            mjkin.vary_appearance(varied, seed)
            assert clipped(picture(varied, ABOVE, "shadows")) < 0.01
        env.run(duration=0.05)
        varied.run(duration=0.05)
        assert env.data.qpos.tobytes() == varied.data.qpos.tobytes()
        with pytest.raises(mjkin.SceneError, match="Did you mean 'table'"):
            mjkin.vary_appearance(env, 0, colors=["tabel"])
        with pytest.raises(mjkin.SceneError, match="whole number"):
            mjkin.vary_appearance(env, None)
