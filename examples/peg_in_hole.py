"""Put a 20 mm peg into a 20.5 mm hole with no chamfer, which is 2 mm from where the robot thinks.

The robot presses the peg on the rim and slides it along a spiral until it drops in.
"""

import mujoco
import numpy as np
from _show import show

import mjkin
from mjkin import controllers, robots

RADIUS, CLEARANCE, LENGTH, DEPTH = 0.01, 0.0005, 0.08, 0.03  # m; the clearance is on the diameter
BELIEVED = np.array([0.5, 0.05, 0.0])
MISPLACED = np.array([0.0012, -0.0016, 0.0])  # only the scene knows this
PITCH, SPEED = 0.0003, 0.015  # of the spiral: m per turn, m/s
DOWN = (0, 1, 0, 0)
TOOL_DOWN = (0, 0.45, np.pi, -1.7, 0, -0.99, np.pi / 2)

# MuJoCo collides convex shapes, so the hole is a ring of boxes.
RING = f"""
<mujoco><worldbody><body><replicate count="24" euler="0 0 15">
  <geom type="box" size="0.01 0.004 {DEPTH / 2}"
        pos="{RADIUS + CLEARANCE / 2 + 0.01} 0 {DEPTH / 2}"/>
</replicate></body></worldbody></mujoco>"""
socket = mjkin.SceneObject(
    name="socket", path=mujoco.MjSpec.from_string(RING), pos=BELIEVED + MISPLACED,
    rgba=(0.2, 0.45, 0.7, 1), friction=(0.2, 0.005, 0.0001),
    priority=2,  # its friction counts, not the peg's
)  # fmt: skip
peg = mjkin.SceneObject(
    name="peg", shape=mjkin.Shape.CYLINDER, size=(RADIUS, LENGTH / 2), rgba=(0.85, 0.6, 0.2, 1),
    mass=0.05, friction=(1.0, 0.02, 0.001), pos=(0.5, -0.05, LENGTH / 2),
)  # fmt: skip
gen3 = robots.kinova_gen3(ft_sensor=True, gripper=True, home=TOOL_DOWN)
scene = mjkin.SceneSpec(
    timestep=0.002,
    add_floor=True,
    add_skybox=True,
    objects=[socket, peg],
    robots=[gen3],
    contacts="firm",
)
env = mjkin.Env(scene)
arm = env.create_robot()
sensor = arm.ft_sensor()
osc = controllers.OperationalSpace(arm)
hybrid = controllers.HybridForceMotion(
    arm, sensor, force_axes=(0, 0, 1, 0, 0, 0), approach_speed=0.008
)
spring = controllers.CartesianImpedance(arm, stiffness=(500, 500, 1500, 20, 20, 20))


def lifted(pose, height):
    return mjkin.pose((0, 0, height)) * pose


def fetch_the_peg():
    grip = env.body_pose("peg") * mjkin.pose((0, 0, 0.025), DOWN)
    yield from mjkin.together(osc.move_to(lifted(grip, 0.05)), arm.gripper.move_to(0.04))
    yield from osc.move_to(grip)
    yield from arm.gripper.grasp()
    arm.set_payload(peg.mass, com=(0, 0, 0.025))
    yield from osc.move_to(lifted(grip, DEPTH + 0.005))
    yield from osc.move_to(mjkin.pose((*BELIEVED[:2], osc.target.translation[2]), DOWN))


def insert():
    hybrid.wrench_on_world = (0, 0, -4, 0, 0, 0)
    hybrid.activate()
    yield from env.wait_until(lambda: sensor.external[2] > 3, timeout=2)
    rim = arm.tcp_pose

    def spiral(t):
        angle = np.sqrt(4 * np.pi * SPEED * t / PITCH + 1) - 1
        radius = PITCH * angle / (2 * np.pi)
        return mjkin.pose((radius * np.cos(angle), radius * np.sin(angle), 0)) * rim

    def has_dropped():
        return arm.tcp_pose.translation[2] < rim.translation[2] - 0.001

    search = controllers.FunctionTrajectory(spiral, duration=6.0)
    if not (yield from hybrid.follow(search, until=has_dropped)):
        raise SystemExit("The search ended without finding the hole.")
    yield from spring.move_to(lifted(arm.tcp_pose, 0.001 - DEPTH), 1.0)
    yield from arm.gripper.move_to(0.04)
    yield from osc.move_to(lifted(arm.tcp_pose, 0.06))


forces = []
with show(env, mjkin.FreeCamera((0.5, 0, 0.08), 0.42, azimuth=140, elevation=-22)):
    env.run(fetch_the_peg())
    env.run(insert(), lambda: forces.append(np.linalg.norm(sensor.external[:3])))

tip = env.body_pose("socket").actInv(env.body_pose("peg")).act(np.array([0, 0, -LENGTH / 2]))
print(f"Depth in the hole: {1000 * (DEPTH - tip[2]):.1f} mm of {1000 * DEPTH:.0f}")
print(f"Off the hole's axis: {1000 * np.hypot(*tip[:2]):.2f} mm")
print(f"Peak force: {max(forces):.1f} N")
