"""An arm with no force sensor swings its forearm into a post, feels it, and backs away."""

import numpy as np
from _show import show

import mjkin
from mjkin import controllers, robots

THRESHOLD = 2.0  # N m
TOOL_DOWN = (0, 0.45, np.pi, -1.7, 0, -0.99, np.pi / 2)

post = mjkin.SceneObject(
    name="post", shape=mjkin.Shape.BOX, size=(0.03, 0.03, 0.35), pos=(0.33, -0.2, 0.35),
    rgba=(0.85, 0.35, 0.1, 1), fixed=True,
)  # fmt: skip
gen3 = robots.kinova_gen3(home=TOOL_DOWN, velocity_noise=mjkin.NoiseSpec(std=0.002))
env = mjkin.Env(
    mjkin.SceneSpec(
        timestep=0.002,
        add_floor=True,
        add_skybox=True,
        robots=[gen3],
        objects=[post],
        contacts="firm",
    )
)
arm = env.create_robot()
law, observer = controllers.ComputedTorque(arm), controllers.ContactObserver(arm)

contact = env.bind_contact("post")  # the truth, which neither the law nor the observer sees
free_torques, touching_times = [], []


def measure():
    if contact.force.any():
        touching_times.append(env.time)
    elif not touching_times:
        free_torques.append(np.abs(observer.joint_torque).max())


def is_hit():
    return np.abs(observer.joint_torque).max() > THRESHOLD


with show(env, mjkin.FreeCamera((0.25, -0.05, 0.35), 1.5, azimuth=160, elevation=-25)):
    start = arm.jnt_pos_msr
    env.run(law.move_to(start + np.eye(7)[0], 4.0, until=is_hit), measure)
    felt_at = env.time
    env.run(law.move_to(start))

print(f"Largest reading in free motion: {max(free_torques):.2f} N m")
print(f"Felt after: {1000 * (felt_at - touching_times[0]):.0f} ms")
print(f"Force on the post at the end: {np.linalg.norm(contact.force):.1f} N")
