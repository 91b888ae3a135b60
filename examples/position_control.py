"""One joint path in position mode, twice: written straight to the port, then through JointServo."""

import numpy as np
from _show import show

import mjkin
from mjkin import controllers, robots

gen3 = robots.kinova_gen3(gripper=True)
env = mjkin.Env(mjkin.SceneSpec(timestep=0.002, add_floor=True, add_skybox=True, robots=[gen3]))
arm = env.create_robot()
mjkin.Overlay(env).trace(arm)

home = arm.jnt_pos_msr
swing = np.array([0.4, -0.2, 0, 0.2, 0, 0.3, 0.4])
path = controllers.JointSpline(arm, [home + swing, home], times=[1.0, 2.0])
port_errors, servo_errors = [], []


def through_the_port():
    """A position servo trails a moving command."""
    arm.set_control_mode(mjkin.CtrlMode.POSITION)
    for t in np.arange(0, path.duration + 0.5, env.control_period):
        arm.jnt_pos_cmd, _, _ = path(t)
        port_errors.append(arm.jnt_pos_cmd - arm.jnt_pos_msr)
        yield


def through_the_servo():
    """JointServo leads the command by the path's velocity and acceleration."""
    servo = controllers.JointServo(arm)
    for _ in servo.follow(path):
        servo_errors.append(servo.target - arm.jnt_pos_msr)
        yield


with show(env, mjkin.FreeCamera((0.3, -0.05, 0.4), 1.4, azimuth=130, elevation=-15)):
    env.run(through_the_port())
    env.run(through_the_servo())

print(f"Worst joint error, port: {1000 * np.abs(port_errors).max():.1f} mrad")
print(f"Worst joint error, JointServo: {1000 * np.abs(servo_errors).max():.1f} mrad")
