"""Identify an arm whose file is wrong, from ten seconds of motion, and track better for it."""

import tempfile
from pathlib import Path

import numpy as np
from _show import show

import mjkin
from mjkin import controllers, robots

FRICTION = np.array([1.5, 1.5, 1.2, 1.2, 0.4, 0.4, 0.4])  # N m

drive = mjkin.DriveSpec(friction=FRICTION, encoder_resolution=2 * np.pi / 2**19)
gen3 = robots.kinova_gen3(gripper=True, drive=drive, torque_noise=mjkin.NoiseSpec(std=0.05))
env = mjkin.Env(mjkin.SceneSpec(timestep=0.002, add_floor=True, add_skybox=True, robots=[gen3]))
arm = env.create_robot()

# Like the drives' friction, this is in the plant alone: the chain does not hear of it.
env.model.body(arm.tip_body).mass += 0.4
env.refresh()

overlay = mjkin.Overlay(env)
overlay.trace(arm.tip_body)
home = arm.jnt_pos_msr


def tracking_error(arm: mjkin.Robot) -> float:
    """The TCP's RMS distance from its target, out to another pose and back."""
    law, misses = controllers.ComputedTorque(arm), []
    there_and_back = controllers.JointSpline(arm, [home + 0.4, home], times=[1.2, 2.4])
    env.run(
        law.follow(there_and_back, tolerance=0.5),
        lambda: misses.append(mjkin.pose_error(arm.fk(law.target), arm.tcp_pose)[:3]),
    )
    return np.linalg.norm(misses) / np.sqrt(len(misses))


camera = mjkin.FreeCamera((0.1, 0, 0.5), 2.4, azimuth=140, elevation=-15)
with show(env, camera), tempfile.TemporaryDirectory() as folder:
    before = tracking_error(arm)

    servo = controllers.JointServo(arm)
    with mjkin.TrialLog(env, Path(folder, "excitation.mcap")) as log:
        env.run(servo.follow(controllers.Excitation(arm, 10.0), tolerance=0.05))
    found = mjkin.identify_dynamics(log.path, arm.chain)
    env.run(servo.move_to(home, tolerance=0.05))

    after = tracking_error(env.create_robot_from_model(found.model, arm.joint_names))

miss = np.abs(found.model.upperDryFrictionLimit / FRICTION - 1).max()
print(f"Worst error in dry friction: {100 * miss:.1f} %")
print(f"Uncertainty of the torque: {found.uncertainty.torque.max():.3f} N m")
print(f"Tracking error with the file's model: {1000 * before:.2f} mm")
print(f"Tracking error with the identified model: {1000 * after:.2f} mm")
