"""Two arms from one file, in position and in torque mode, make one move and meet one load."""

import numpy as np
from _show import show

import mjkin
from mjkin import controllers, robots

LOAD = 20.0  # N

scene = mjkin.SceneSpec(
    timestep=0.002,
    add_floor=True,
    add_skybox=True,
    robots=[
        robots.kinova_gen3(prefix="left_", pos=(0, 0.35, 0), modes=[mjkin.CtrlMode.POSITION]),
        robots.kinova_gen3(prefix="right_", pos=(0, -0.35, 0), modes=[mjkin.CtrlMode.TORQUE]),
    ],
)
env = mjkin.Env(scene)
arms = left, right = env.create_robot(prefix="left_"), env.create_robot(prefix="right_")
servo = controllers.JointServo(left)
spring = controllers.JointImpedance(right, stiffness=100.0)
goal = left.jnt_pos_msr + np.array([0, 0.2, 0, 0.6, 0, -0.4, 0])
overlay = mjkin.Overlay(env)


def errors():
    return [
        1000 * np.linalg.norm(arm.fk(goal).translation - arm.tcp_pose.translation) for arm in arms
    ]


with show(env, mjkin.FreeCamera((0.25, 0, 0.34), 1.45, azimuth=155, elevation=-12)):
    env.run(servo.move_to(goal, 1.5), spring.move_to(goal, 1.5))
    arrived = errors()
    for arm in arms:
        env.bind_wrench(arm.tip_body).wrench = (0, 0, -LOAD, 0, 0, 0)
        overlay.arrow(arm.tip_body, (0, 0, -LOAD), scale=0.01)
    env.run(duration=1.2)
    loaded = errors()

for arm, error, sag in zip(arms, arrived, loaded, strict=True):
    print(f"Arrival in {arm.ctrl_mode.value} mode: {error:.2f} mm off")
    print(f"Sag in {arm.ctrl_mode.value} mode: {sag:.1f} mm under {LOAD:.0f} N")
