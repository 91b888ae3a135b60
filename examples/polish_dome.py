"""Polish a dome that the law knows nothing of, with 10 N along its normal and a late drive."""

import mujoco
import numpy as np
from _show import show

import mjkin
from mjkin import controllers, robots

FORCE, RADIUS = 10.0, 0.15  # N, m
TOOL_DOWN = (0, 0.45, np.pi, -1.7, 0, -0.99, np.pi / 2)
PAD = """<mujoco><worldbody><body name="pad">
  <geom type="capsule" fromto="0 0 0.01 0 0 0.04" size="0.006" mass="0.03"/>
  <geom size="0.015" pos="0 0 0.05" mass="0.05" friction="0.3" rgba="0.95 0.8 0.15 1"/>
  <site name="tip" pos="0 0 0.05"/>
</body></worldbody></mujoco>"""

dome = mjkin.SceneObject(
    name="dome", shape=mjkin.Shape.SPHERE, size=(RADIUS,), pos=(0.45, 0, 0.055), fixed=True,
    friction=(0.3, 0.005, 0.0001), rgba=(0.4, 0.55, 0.75, 1),
)  # fmt: skip
gen3 = robots.kinova_gen3(
    ft_sensor=True,
    attachments=[mjkin.AttachmentSpec(path=mujoco.MjSpec.from_string(PAD))],
    tool=mjkin.ToolFrameSpec(tcp_site="tip"),
    home=TOOL_DOWN,
    command_delay=0.004,
)
scene = mjkin.SceneSpec(
    timestep=0.002, add_floor=True, add_skybox=True, robots=[gen3], objects=[dome], contacts="firm"
)
env = mjkin.Env(scene)
arm = env.create_robot()
law = controllers.HybridForceMotion(arm, arm.ft_sensor(), (0, 0, 1, 0, 0, 0), follow_surface=True)
law.wrench_on_world = (0, 0, -FORCE, 0, 0, 0)

contact = env.bind_contact("pad", "dome")  # the truth, which the law never sees
forces, slopes, misses = [], [], []
overlay = mjkin.Overlay(env)
overlay.trace(arm)


def polish():
    """A path in the plane is enough: the law finds the height."""
    yield from law.move_to(mjkin.pose((0.03, 0, 0)) * law.target, 1.0)
    center = law.target.translation - (0.05, 0, 0)
    yield from law.follow(controllers.Arc(law.target, center, (0, 0, 1), 2 * np.pi, 6.0))


def measure():
    normal = arm.tcp_pose.translation - dome.pos
    normal /= np.linalg.norm(normal)
    forces.append(contact.force @ normal)
    slopes.append(np.arccos(normal[2]))
    misses.append(np.arccos(min(normal @ law.surface_normal, 1.0)))


with show(env, mjkin.FreeCamera((0.35, 0, 0.28), 1.1, azimuth=140, elevation=-20)):
    env.run(law, duration=2.0)
    env.run(polish(), measure)

print(f"Steepest slope: {np.degrees(max(slopes)):.1f} degrees")
print(f"Mean error of the estimated normal: {np.degrees(np.mean(misses)):.1f} degrees")
print(f"Mean normal force: {np.mean(forces):.2f} N")
print(f"RMS ripple: {np.std(forces):.2f} N")
