"""Grasp a beaker of small balls, and pour them into a cup by turning it about its lip."""

import itertools

import mujoco
import numpy as np
from _show import show

import mjkin
from mjkin import controllers, robots

BENCH, BALL = 0.25, 0.007  # m: its height, and their radius
BEAKER_RADIUS, BEAKER_HEIGHT = 0.025, 0.11
CUP_RADIUS, CUP_HEIGHT = 0.045, 0.07
FORWARD = (0, 1, 0, 1)  # the tool points along x, and its fingers close along y


def vessel(name, radius, height, **options):
    """A floor and twelve walls, because MuJoCo collides convex shapes."""
    mjcf = f"""
    <mujoco><worldbody><body>
      <geom type="cylinder" size="{radius + 0.002} 0.003" pos="0 0 0.003"/>
      <replicate count="12" euler="0 0 30">
        <geom type="box" size="0.002 {(radius + 0.004) * np.tan(np.pi / 12)} {height / 2 - 0.003}"
              pos="{radius + 0.002} 0 {height / 2 + 0.003}"/>
      </replicate>
    </body></worldbody></mujoco>"""
    spec = mujoco.MjSpec.from_string(mjcf)
    return mjkin.SceneObject(name=name, path=spec, fixed=False, **options)


bench = mjkin.SceneObject(
    name="bench", shape=mjkin.Shape.BOX, size=(0.1, 0.25, BENCH / 2), pos=(0.74, 0, BENCH / 2),
    rgba=(0.74, 0.66, 0.55, 1), fixed=True,
)  # fmt: skip
beaker = vessel(
    "beaker", BEAKER_RADIUS, BEAKER_HEIGHT, pos=(0.74, -0.1, BENCH), mass=0.08,
    rgba=(0.8, 0.9, 1, 0.2),
)  # fmt: skip
cup = vessel(
    "cup", CUP_RADIUS, CUP_HEIGHT, pos=(0.74, 0.08, BENCH), mass=0.2, rgba=(0.5, 0.7, 0.9, 0.25)
)
places = itertools.product((-0.008, 0.008), (-0.008, 0.008), (0.014, 0.029, 0.044))
balls = [
    mjkin.SceneObject(
        name=f"ball{index}", shape=mjkin.Shape.SPHERE, size=(BALL,), pos=np.add(beaker.pos, place),
        rgba=(0.95, 0.35, 0.1, 1), mass=0.003, friction=(0.3, 0.005, 0.0001),
    )
    for index, place in enumerate(places)
]  # fmt: skip
scene = mjkin.SceneSpec(
    timestep=0.002,
    add_floor=True,
    add_skybox=True,
    objects=[bench, beaker, cup, *balls],
    robots=[robots.kinova_gen3(gripper=True)],
    contacts="firm",
)
env = mjkin.Env(scene)
arm = env.create_robot()
osc = controllers.OperationalSpace(arm)


def pour():
    grip = env.body_pose("beaker") * mjkin.pose((0, 0, 0.055), FORWARD)
    lip = env.body_pose("beaker").act(np.array([0, BEAKER_RADIUS, BEAKER_HEIGHT]))
    yield from osc.move_to(grip * mjkin.pose((0, 0, -0.07)))
    yield from osc.move_to(grip)
    yield from arm.gripper.grasp()
    arm.set_payload(beaker.mass)

    spout = env.body_pose("cup").act(np.array([0, -0.02, CUP_HEIGHT + 0.055]))

    def tilted(degrees):
        """The TCP's pose with the lip at the spout, and the beaker tilted toward the cup."""
        half = np.radians(degrees) / 2
        return mjkin.pose(spout, (-np.sin(half), 0, 0, np.cos(half))) * mjkin.pose(-lip) * grip

    yield from osc.move_to(mjkin.pose((0, 0, 0.06)) * grip)
    yield from osc.move_to(tilted(70))
    yield from osc.move_to(tilted(105), 1.5)
    yield from env.wait(0.5)


def is_in_the_cup(ball):
    x, y, z = env.body_pose("cup").actInv(env.body_pose(ball.name)).translation
    return np.hypot(x, y) < CUP_RADIUS and 0 < z < CUP_HEIGHT


with show(env, mjkin.FreeCamera((0.68, 0, 0.37), 0.7, azimuth=160, elevation=-18)):
    env.run(pour())

print(f"Balls in the cup: {sum(map(is_in_the_cup, balls))} of {len(balls)}")
