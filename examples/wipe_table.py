"""Pick up a wet sponge, press it on the table with 10 N, and wipe a stroke and a half circle."""

import numpy as np
from _show import show

import mjkin
from mjkin import assets, controllers, robots

FORCE = 10.0  # N
DOWN = (0, 1, 0, 0)
TOOL_DOWN = (0, 0.45, np.pi, -1.7, 0, -0.99, np.pi / 2)

table = mjkin.SceneObject(name="table", path=assets.path("table"))
sponge = mjkin.SceneObject(
    name="sponge", shape=mjkin.Shape.BOX, size=(0.04, 0.025, 0.02), rgba=(0.95, 0.8, 0.15, 1),
    mass=0.15, friction=(1.0, 0.02, 0.001), pos=(0.1, -0.1, 0.77),
)  # fmt: skip
gen3 = robots.kinova_gen3(
    ft_sensor=True, gripper=True, home=TOOL_DOWN, attach_to="table_top", pos=(-0.4, 0, 0)
)
scene = mjkin.SceneSpec(
    timestep=0.002,
    add_floor=True,
    add_skybox=True,
    objects=[table, sponge],
    robots=[gen3],
    contacts="firm",
)
env = mjkin.Env(scene)
arm = env.create_robot()
osc = controllers.OperationalSpace(arm)
hybrid = controllers.HybridForceMotion(arm, arm.ft_sensor(), force_axes=(0, 0, 1, 0, 0, 0))

contact = env.bind_contact("sponge", "top")  # with the table's top; the law never sees it
forces, path = [], []
overlay = mjkin.Overlay(env)
overlay.text(lambda: f"Force on the table: {contact.force[2]:4.1f} N")


def take_the_sponge():
    grip = env.body_pose("sponge") * mjkin.pose((0, 0, 0.01), DOWN)
    yield from osc.move_to(mjkin.pose((0, 0, 0.06)) * grip)
    yield from osc.move_to(grip)
    yield from arm.gripper.grasp()
    arm.set_payload(sponge.mass, com=(0, 0, 0.01))
    hybrid.wrench_on_world = (0, 0, -FORCE, 0, 0, 0)
    hybrid.activate()
    yield from env.wait(0.5)


def wipe():
    overlay.trace("sponge")
    yield from hybrid.move_to(mjkin.pose((0, 0.2, 0)) * hybrid.target, 1.5)
    center = hybrid.target.translation - (0, 0.1, 0)
    yield from hybrid.follow(controllers.Arc(hybrid.target, center, (0, 0, 1), np.pi, 2.0))


def measure():
    forces.append(contact.force[2])
    path.append(env.body_pose("sponge").translation)


with show(env, mjkin.FreeCamera((-0.1, 0, 1.02), 1.35, azimuth=135, elevation=-22)):
    env.run(take_the_sponge())
    env.run(wipe(), measure)

print(f"Distance wiped: {np.linalg.norm(np.diff(path, axis=0), axis=1).sum():.3f} m")
print(f"Mean force: {np.mean(forces):.2f} N")
print(f"RMS ripple: {np.std(forces):.2f} N")
print(f"Least force: {min(forces):.2f} N")
