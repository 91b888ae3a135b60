"""Meshes whose volume, inertia and hollows are known, and scenes with them."""

import numpy as np
import trimesh

import mjkin

WALL = 0.005


def box(size, centre=(0, 0, 0)):
    return trimesh.creation.box(size).apply_translation(centre)


def bowl(radius=0.06):
    """Its outside touches the origin, so the bottom of its inside is at z = WALL."""
    angles = np.linspace(0, 1.1, 5)
    outside, inside = (
        np.c_[r * np.sin(angles), radius - r * np.cos(angles)] for r in (radius, radius - WALL)
    )
    return trimesh.creation.revolve(np.r_[outside, inside[::-1]], sections=12)


def channel():
    """A U of 10 cm with a floor of 2 cm, open to +z, in one piece."""
    outline = np.array([(0, 0), (5, 0), (5, 5), (4, 5), (4, 1), (1, 1), (1, 5), (0, 5)]) * 0.02
    faces = [(0, 1, 4), (0, 4, 5), (1, 2, 3), (1, 3, 4), (0, 5, 6), (0, 6, 7)]
    prism = trimesh.creation.extrude_triangulation(outline, faces, 0.1)
    return trimesh.Trimesh(prism.vertices[:, [0, 2, 1]] - (0.05, 0.05, 0), prism.faces[:, ::-1])


def env_with(*objects):
    scene = mjkin.SceneSpec(
        timestep=0.002, add_floor=True, add_skybox=False, contacts="firm", objects=objects
    )
    return mjkin.Env(scene)


def ball_above(x=0.0, y=0.0, z=0.15):
    return mjkin.SceneObject(
        name="ball",
        shape=mjkin.Shape.SPHERE,
        size=0.01,
        mass=0.02,
        friction=(1, 0.005, 0.0003),
        condim=6,
        pos=(x, y, z),
    )


def resting_height(env, seconds=1.0):
    """Of the ball's lowest point."""
    env.run(duration=seconds)
    return env.body_pose("ball").translation[2] - 0.01
