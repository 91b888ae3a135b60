"""An arm on a mobile base reaches for a cube on a far table. The base stops short of the table."""

import mujoco
import numpy as np
from _show import show

import mjkin
from mjkin import controllers, robots

BASE = """
<mujoco><worldbody><body name="cart">
  <joint name="x" type="slide" axis="1 0 0"/>
  <joint name="y" type="slide" axis="0 1 0"/>
  <joint name="yaw"/>
  <geom type="box" size="0.3 0.25 0.14" pos="0 0 0.16" mass="40" rgba="0.25 0.3 0.35 1"/>
  <site name="deck" pos="0 0 0.3" rgba="0 0 0 0"/>
</body></worldbody></mujoco>
"""

table = mjkin.SceneObject(
    name="table", shape=mjkin.Shape.BOX, size=(0.3, 0.5, 0.2), pos=(1.7, 0.5, 0.2),
    rgba=(0.74, 0.66, 0.55, 1), fixed=True,
)  # fmt: skip
cube = mjkin.SceneObject(
    name="cube", shape=mjkin.Shape.BOX, size=(0.02, 0.02, 0.02), pos=(1.72, 0.5, 0.42),
    rgba=(0.9, 0.25, 0.15, 1), mass=0.1, friction=(1.0, 0.02, 0.001),
)  # fmt: skip
scene = mjkin.SceneSpec(
    timestep=0.002,
    add_floor=True,
    add_skybox=True,
    objects=[table, cube],
    robots=[
        mjkin.RobotSpec(path=mujoco.MjSpec.from_string(BASE), prefix="base_"),
        robots.kinova_gen3(gripper=True, prefix="arm_", attach_to="base_deck"),
    ],
)
env = mjkin.Env(scene)
base, arm = env.create_robot(prefix="base_"), env.create_robot(prefix="arm_")
reach = controllers.PoseTask(arm)
law = controllers.WholeBody([base, arm], [reach], clearance=0.03, ignore=["cube"])
goal = mjkin.pose((1.72, 0.5, 0.45), z_axis=(0, 0, -1), x_axis=(0, 1, 0))
touches = []

with show(env, mjkin.FreeCamera((1.0, 0.3, 0.4), 2.6, azimuth=70, elevation=-18)):
    env.run(reach.move_to(goal, 4.5), lambda: touches.extend(base.contacts()))

print(f"The base drove: {np.linalg.norm(base.jnt_pos_msr[:2]):.2f} m")
print(f"TCP error: {1000 * np.linalg.norm(goal.translation - arm.tcp_pose.translation):.2f} mm")
print(f"Contacts: {len(touches)}")
