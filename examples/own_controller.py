"""A task-space torque law written from scratch, in a plain loop, draws a figure of eight."""

import numpy as np
from _show import show

import mjkin
from mjkin import robots

KP, KD = 400.0, 40.0  # 1/s², 1/s
PERIOD = 5.0  # s
AMPLITUDE = np.array([0, 0.15, 0.06, 0, 0, 0])  # m; the orientation is held
OMEGA = np.array([0, 1, 2, 0, 0, 0]) * 2 * np.pi / PERIOD

gen3 = robots.kinova_gen3(gripper=True)
env = mjkin.Env(mjkin.SceneSpec(timestep=0.002, add_floor=True, add_skybox=True, robots=[gen3]))
arm = env.create_robot()
mjkin.Overlay(env).trace(arm)
center, home = arm.tcp_pose, arm.jnt_pos_msr


def figure_of_eight(t):
    """The target's pose, twist and acceleration, in the world frame."""
    offset = AMPLITUDE * np.sin(OMEGA * t)
    twist = AMPLITUDE * OMEGA * np.cos(OMEGA * t)
    return mjkin.pose(offset[:3]) * center, twist, -(OMEGA**2) * offset


def torque(x_d, v_d, a_d):
    """Choose the TCP's acceleration, find joint accelerations that give it, and their torques."""
    q, v = arm.jnt_pos_msr, arm.jnt_vel_msr
    J = arm.jacobian(q)
    a_tcp = a_d + KD * (v_d - J @ v) + KP * mjkin.pose_error(x_d, arm.fk(q))
    a_posture = 25 * (home - q) - 10 * v  # settles the seventh degree of freedom
    a = a_posture + np.linalg.pinv(J) @ (a_tcp - arm.jacobian_dot_v() - J @ a_posture)
    return arm.chain.inverse_dynamics(q, v, a) - arm.chain.passive_torque(q, v)


errors = []
arm.set_control_mode(mjkin.CtrlMode.TORQUE)
with show(env, mjkin.FreeCamera((0.35, 0, 0.36), 1.3, azimuth=150, elevation=-12)):
    while env.time < PERIOD + 0.5 and env.step():
        x_d, v_d, a_d = figure_of_eight(env.time)
        arm.jnt_trq_cmd = torque(x_d, v_d, a_d)
        if env.time > 0.5:  # the target starts at full speed, and the arm at rest
            errors.append(np.linalg.norm(x_d.translation - arm.tcp_pose.translation))

print(f"RMS error over one lap: {1000 * np.sqrt(np.mean(np.square(errors))):.3f} mm")
