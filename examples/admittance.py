"""Lead a stiff, position-controlled arm by its gripper. The F/T sensor makes it follow."""

import numpy as np
from _show import show

import mjkin
from mjkin import controllers, robots

FORCE, DAMPING = 10.0, 100.0  # N, N s/m

gen3 = robots.kinova_gen3(ft_sensor=True, gripper=True)
env = mjkin.Env(mjkin.SceneSpec(timestep=0.002, add_floor=True, add_skybox=True, robots=[gen3]))
arm = env.create_robot()
hand = env.bind_wrench("g_base")  # beyond the sensor, or it would feel nothing

follower = controllers.Admittance(
    controllers.DifferentialIK(arm, mjkin.CtrlMode.POSITION),
    arm.ft_sensor(),
    damping=(DAMPING, DAMPING, DAMPING, 8, 8, 8),
    stiffness=(0, 0, 0, 100, 100, 100),  # free to shift, but it keeps its orientation
)

overlay = mjkin.Overlay(env)
overlay.trace(arm)
overlay.wrench(arm, force_scale=0.015)

with show(env, mjkin.FreeCamera((0.35, 0.05, 0.42), 1.4, azimuth=150, elevation=-15)):
    hand.wrench = (0, FORCE, 0, 0, 0, 0)
    env.run(follower, duration=1.2)
    sideways = arm.tcp_twist[1]

    hand.wrench = (0, 0, FORCE, 0, 0, 0)
    env.run(duration=1.2)
    upwards = arm.tcp_twist[2]

    hand.wrench = np.zeros(6)
    env.run(duration=0.6)
    left_at = arm.tcp_pose.translation
    env.run(duration=0.5)

print(f"Speed sideways: {1000 * sideways:.1f} mm/s (F / d is {1000 * FORCE / DAMPING:.1f})")
print(f"Speed upwards: {1000 * upwards:.1f} mm/s")
print(f"Drift once let go: {1000 * np.linalg.norm(arm.tcp_pose.translation - left_at):.3f} mm")
