"""The motors carry only the arm's weight: it floats, yields to a light push and stays there."""

import numpy as np
from _show import show

import mjkin
from mjkin import controllers, robots

gen3 = robots.kinova_gen3(gripper=True)
env = mjkin.Env(mjkin.SceneSpec(timestep=0.002, add_floor=True, add_skybox=True, robots=[gen3]))
arm = env.create_robot()
hand = env.bind_wrench(arm.tip_body)

overlay = mjkin.Overlay(env)
overlay.trace(arm)
overlay.arrow(arm.tip_body, lambda: hand.wrench[:3], scale=0.05)


def travel(seconds: float) -> float:
    """Run for a while, and return how far the TCP has moved in mm."""
    start = arm.tcp_pose.translation
    env.run(duration=seconds)
    return 1000 * np.linalg.norm(arm.tcp_pose.translation - start)


controllers.GravityCompensation(arm, damping=6.0).activate()
with show(env, mjkin.FreeCamera((0.3, 0, 0.36), 1.3, azimuth=130, elevation=-15)):
    drift = travel(1.0)
    hand.wrench = (0, 3, 3, 0, 0, 0)
    pushed = travel(0.6)
    hand.wrench = np.zeros(6)
    coasted = travel(1.2)
    settled = travel(0.5)

print(f"Drift in 1 s, untouched: {drift:.3f} mm")
print(f"Moved by a light push: {pushed + coasted:.0f} mm")
print(f"Drift afterwards: {settled:.3f} mm")
