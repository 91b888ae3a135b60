"""Cubes are added to the scene, and one is removed, while the arm keeps drawing a circle."""

import numpy as np
from _show import show

import mjkin
from mjkin import controllers, robots

COLOURS = [(0.9, 0.25, 0.15, 1), (0.95, 0.8, 0.15, 1), (0.2, 0.65, 0.3, 1), (0.2, 0.5, 0.8, 1)]

gen3 = robots.kinova_gen3(gripper=True)
scene = mjkin.SceneSpec(
    timestep=0.002, add_floor=True, add_skybox=True, robots=[gen3], contacts="firm"
)
env = mjkin.Env(scene)
arm = env.create_robot()
mjkin.Overlay(env).trace(arm)

osc = controllers.OperationalSpace(arm)
center = arm.tcp_pose.translation - (0, 0, 0.1)
circle = controllers.Arc(arm.tcp_pose, center, axis=(1, 0, 0), angle=2 * np.pi, duration=3.5)
cubes, errors = [], []


def drop_cubes():
    for index, rgba in enumerate(COLOURS):
        yield from env.wait(0.5)
        cube = mjkin.SceneObject(
            name=f"cube{index}", shape=mjkin.Shape.BOX, size=(0.03, 0.03, 0.03), rgba=rgba,
            mass=0.1, friction=(1.0, 0.02, 0.001), pos=(0.75, 0.12 * index - 0.18, 0.12),
        )  # fmt: skip
        env.add_object(cube)  # a new model: time, state, controller and slots carry over
        cubes.append(env.bind_free_body(cube.name))
    yield from env.wait(0.5)
    env.remove_object("cube0")  # its slot becomes unbound


def measure():
    errors.append(np.linalg.norm(osc.target.translation - arm.tcp_pose.translation))


with show(env, mjkin.FreeCamera((0.45, 0, 0.28), 1.5, azimuth=145, elevation=-15)):
    env.run(osc.follow(circle), drop_cubes(), measure)

at_rest = [cube for cube in cubes if cube.bound and np.linalg.norm(cube.twist) < 1e-3]
print(f"Cubes added: {len(cubes)}")
print(f"Cubes left, at rest: {len(at_rest)}")
print(f"Worst TCP error: {1000 * max(errors):.3f} mm")
