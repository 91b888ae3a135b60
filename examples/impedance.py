"""Push a Cartesian spring that is soft sideways and stiff upwards. It gives way by F / k."""

import numpy as np
from _show import show

import mjkin
from mjkin import controllers, robots

STIFFNESS = np.array([1500, 400, 1500, 150, 150, 150])  # N/m, N m/rad
PUSH = np.array([0, 20, -20, 0, 0, 0])  # N

gen3 = robots.kinova_gen3(gripper=True)
env = mjkin.Env(mjkin.SceneSpec(timestep=0.002, add_floor=True, add_skybox=True, robots=[gen3]))
arm = env.create_robot()
hand = env.bind_wrench(arm.tip_body)
spring = controllers.CartesianImpedance(arm, STIFFNESS)

overlay = mjkin.Overlay(env)
overlay.axes(arm.tcp_pose, length=0.06)
overlay.arrow(arm.tip_body, lambda: hand.wrench[:3], scale=0.01)


def deflection_after(seconds: float) -> np.ndarray:
    env.run(spring, duration=seconds)
    return arm.tcp_pose.translation - spring.target.translation


with show(env, mjkin.FreeCamera((0.45, 0, 0.38), 1.1, azimuth=155, elevation=-20)):
    env.run(spring, duration=0.3)
    hand.wrench = PUSH
    pushed = deflection_after(1.5)
    hand.wrench = np.zeros(6)
    released = deflection_after(1.5)

expected = PUSH / STIFFNESS
print(f"Deflection in y: {1000 * pushed[1]:.2f} mm (F / k is {1000 * expected[1]:.2f})")
print(f"Deflection in z: {1000 * pushed[2]:.2f} mm (F / k is {1000 * expected[2]:.2f})")
print(f"Offset after release: {1000 * np.linalg.norm(released):.3f} mm")
