"""No robot: a ball, a cylinder and a block race down a ramp, as the textbook says they should."""

import numpy as np
from _show import show

import mjkin

SLOPE, RADIUS, G = np.radians(12), 0.04, 9.81
GRIPPY, SLIPPERY = 0.8, 0.12
TILT = (0, np.sin(SLOPE / 2), 0, np.cos(SLOPE / 2))

ramp = mjkin.SceneObject(
    name="ramp", shape=mjkin.Shape.BOX, size=(0.6, 0.25, 0.01), rgba=(0.74, 0.66, 0.55, 1),
    pos=(0, 0, 0.6 * np.sin(SLOPE)), quat=TILT, fixed=True,
)  # fmt: skip


def racer(name, shape, size, lane, friction, rgba):
    start = mjkin.pose(ramp.pos, TILT) * mjkin.pose((-0.52, lane, 0.01 + RADIUS), (1, 0, 0, 1))
    return mjkin.SceneObject(
        name=name, shape=shape, size=size, rgba=rgba, mass=0.2,
        pos=start.translation, quat=mjkin.quat_of(start),
        friction=(friction, 0.005, 0.0001), priority=1,  # its friction counts, not the ramp's
    )  # fmt: skip


racers = [
    racer("ball", mjkin.Shape.SPHERE, (RADIUS,), 0.15, GRIPPY, (0.9, 0.25, 0.15, 1)),
    racer("cylinder", mjkin.Shape.CYLINDER, (RADIUS, 0.04), 0, GRIPPY, (0.2, 0.5, 0.8, 1)),
    racer("block", mjkin.Shape.BOX, (RADIUS,) * 3, -0.15, SLIPPERY, (0.95, 0.8, 0.15, 1)),
]
theory = {
    "ball": 5 / 7 * G * np.sin(SLOPE),
    "cylinder": 2 / 3 * G * np.sin(SLOPE),
    "block": G * (np.sin(SLOPE) - SLIPPERY * np.cos(SLOPE)),
}
env = mjkin.Env(
    mjkin.SceneSpec(timestep=0.001, add_floor=True, add_skybox=True, objects=[ramp, *racers])
)
bodies = [env.bind_free_body(name) for name in theory]

with show(env, mjkin.FreeCamera((0, 0, 0.12), 1.35, azimuth=115, elevation=-25)):
    env.run(duration=1.1)

for body in bodies:
    measured = np.linalg.norm(body.twist[:3]) / env.time
    print(f"Acceleration of the {body.name}: {measured:.3f} m/s^2 (theory {theory[body.name]:.3f})")
