"""Plain MuJoCo set-ups, so that the models are judged without the rest of the library."""

import mujoco

from mjkin import assets


def spec_of(name):
    return mujoco.MjSpec.from_file(str(assets.path(name)))


def start(spec):
    model = spec.compile()
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    return model, data


def run(model, data, seconds):
    mujoco.mj_step(model, data, round(seconds / model.opt.timestep))
    mujoco.mj_forward(model, data)


def add_cube(spec, pos, half_width=0.02):
    cube = spec.worldbody.add_body(name="cube", pos=pos)
    cube.add_freejoint()
    cube.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=(half_width, 0.02, 0.02), mass=0.1)
