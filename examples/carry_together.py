"""Two arms carry a 2 kg bar round a curve. One leads, and the two keep their relative pose."""

import numpy as np
from _show import show

import mjkin
from mjkin import controllers, robots

MASS = 2.0  # kg

stand = mjkin.SceneObject(
    name="stand", shape=mjkin.Shape.BOX, size=(0.05, 0.05, 0.04), pos=(0.45, 0, 0.04),
    rgba=(0.74, 0.66, 0.55, 1), fixed=True,
)  # fmt: skip
bar = mjkin.SceneObject(
    name="bar", shape=mjkin.Shape.BOX, size=(0.02, 0.2, 0.02), pos=(0.45, 0, 0.1),
    rgba=(0.9, 0.25, 0.15, 1), mass=MASS, friction=(1.0, 0.02, 0.001),
)  # fmt: skip
scene = mjkin.SceneSpec(
    timestep=0.002,
    add_floor=True,
    add_skybox=True,
    contacts="firm",
    objects=[stand, bar],
    robots=[
        robots.kinova_gen3(gripper=True, prefix="left_", pos=(0, 0.35, 0)),
        robots.kinova_gen3(gripper=True, prefix="right_", pos=(0, -0.35, 0)),
    ],
)
env = mjkin.Env(scene)
arms = left, right = env.create_robot(prefix="left_"), env.create_robot(prefix="right_")
for arm, y in zip(arms, (0.15, -0.15), strict=True):
    arm.set_joint_pos(arm.ik(mjkin.pose((0.45, y, 0.1), z_axis=(0, 0, -1), x_axis=(0, 1, 0))).q)

lead, grip = controllers.PoseTask(left), controllers.RelativePoseTask(left, right)
law = controllers.WholeBody(arms, [lead, grip])
start, errors = env.body_pose("bar"), []


def carry():
    yield from lead.move_to(mjkin.pose((0, 0, 0.12)) * lead.target, 1.0)
    arc = controllers.Arc(lead.target, (0.3, 0.05, 0), (0, 0, 1), 0.5, 1.5, turn_tool=True)
    yield from lead.follow(arc)


def measure():
    error = mjkin.pose_error(grip.target, left.tcp_pose.actInv(right.tcp_pose))
    errors.append(np.linalg.norm(error[:3]))


with show(env, mjkin.FreeCamera((0.3, 0, 0.3), 1.5, azimuth=160, elevation=-18)):
    env.run(left.gripper.grasp(), right.gripper.grasp())
    for arm in arms:
        arm.set_payload(MASS / 2)
    env.run(carry(), measure)

travel = np.linalg.norm(env.body_pose("bar").translation - start.translation)
print(f"The bar moved: {1000 * travel:.0f} mm")
print(f"Worst relative error: {1000 * max(errors):.2f} mm")
