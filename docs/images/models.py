"""Draws models.png, beside this file: the five embedded models in one cell."""

from pathlib import Path

import imageio.v3 as iio

import mjkin
from mjkin import assets, robots


def main():
    table = mjkin.SceneObject(name="table", path=assets.path("table"))
    cabinet = mjkin.SceneObject(
        name="cabinet", path=assets.path("cabinet"), attach_to="table_top", pos=(0.5, 0.2, 0)
    )
    gen3 = robots.kinova_gen3(
        ft_sensor=True,
        gripper=True,
        attach_to="table_top",
        pos=(-0.45, 0, 0),
        home=(0.0, 0.0, 3.14, -1.9, 0, -0.95, 0.6),
    )
    scene = mjkin.SceneSpec(
        timestep=0.001, add_floor=True, add_skybox=True, objects=[table, cabinet], robots=[gen3]
    )
    view = mjkin.FreeCamera(lookat=(0, 0, 0.98), distance=1.55, azimuth=66, elevation=-17)
    with mjkin.Env(scene) as env:
        env.data.joint("middle_drawer").qpos = 0.1
        camera = mjkin.Camera(env, view, size=(960, 540), quality="best")
        iio.imwrite(Path(__file__).with_suffix(".png"), camera.rgb())


if __name__ == "__main__":
    main()
