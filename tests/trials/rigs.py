"""Small scenes for the tests of trials."""

import mujoco
import numpy as np

import mjkin
from mjkin import robots

TINY_ARM = """
<mujoco>
  <compiler angle="radian"/>
  <worldbody>
    <body name="base" pos="0 0 0.5">
      <body name="upper">
        <joint name="shoulder" axis="0 1 0" range="-2 2" actuatorfrcrange="-20 20"/>
        <geom type="capsule" fromto="0 0 0 0.3 0 0" size="0.02" mass="1"/>
        <body name="lower" pos="0.3 0 0">
          <joint name="reach" type="slide" axis="1 0 0" actuatorfrcrange="-50 50"/>
          <geom type="sphere" size="0.03" mass="0.5"/>
          <site name="tip"/>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>
"""
RED, BLUE = (1, 0, 0, 1), (0, 0, 1, 1)


def ball(name="ball", pos=(0, 0.5, 1), rgba=RED):
    return mjkin.SceneObject(
        name=name,
        shape=mjkin.Shape.SPHERE,
        size=(0.08,),
        mass=0.1,
        friction=(1, 0.02, 0.001),
        pos=pos,
        rgba=rgba,
    )


def tiny_arm(**options):
    sensor = mjkin.ForceTorqueSensorSpec(name="wrist", frame_site="tip")
    tool = mjkin.ToolFrameSpec(tcp_site="tip", ft_sensors=[sensor])
    return mjkin.RobotSpec(path=mujoco.MjSpec.from_string(TINY_ARM), tool=tool, **options)


def scene(**options):
    """By default the tiny arm beside a ball that falls for ever."""
    defaults = {"timestep": 0.002, "robots": [tiny_arm()], "objects": [ball()]}
    return mjkin.SceneSpec(add_floor=False, add_skybox=False, **(defaults | options))


def gen3_scene(**options):
    return scene(
        timestep=0.001, robots=[robots.kinova_gen3(ft_sensor=True, gripper=True)], **options
    )


def steps(env, count):
    for _ in range(count):
        env.step()


def centre_of(frame, rgba):
    """The row and column of what has a pure colour, or None if nothing has."""
    channel = int(np.argmax(rgba[:3]))
    frame = frame.astype(int)
    mask = frame[..., channel] - np.delete(frame, channel, axis=-1).max(axis=-1) > 60
    return np.argwhere(mask).mean(axis=0) if mask.sum() > 5 else None
