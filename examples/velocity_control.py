"""Draw a circle with joint velocity commands, from DifferentialIK at 100 Hz."""

import numpy as np
from _show import show

import mjkin
from mjkin import controllers, robots

RADIUS = 0.1  # m

gen3 = robots.kinova_gen3(gripper=True)
env = mjkin.Env(mjkin.SceneSpec(timestep=0.002, add_floor=True, add_skybox=True, robots=[gen3]))
arm = env.create_robot()
mjkin.Overlay(env).trace(arm)

ik = controllers.DifferentialIK(arm, mjkin.CtrlMode.VELOCITY)
center = arm.tcp_pose.translation - (0, 0, RADIUS)
circle = controllers.Arc(arm.tcp_pose, center, axis=(1, 0, 0), angle=2 * np.pi, duration=4.0)
errors, speeds = [], []


def measure():
    errors.append(np.linalg.norm(ik.target.translation - arm.tcp_pose.translation))
    speeds.append(np.abs(arm.jnt_vel_msr) / arm.joint_velocity_limits)


with show(env, mjkin.FreeCamera((0.35, 0, 0.33), 1.3, azimuth=145, elevation=-12)):
    env.run(ik.follow(circle), measure, rate=100)

print(f"Worst TCP error: {1000 * max(errors):.2f} mm")
print(f"Top joint speed: {100 * np.max(speeds):.0f} % of its limit")
