"""One arm hands a baton to another. Their F/T sensors show its weight changing hands."""

import numpy as np
from _show import show

import mjkin
from mjkin import controllers, robots

MEETING = np.array([0.0, 0.0, 0.45])  # where the middle of the baton is to be handed over
EAST, WEST = (0, 1, 0, 1), (-1, 0, 1, 0)  # the tool points along +x, or -x
LOW_GRIP, HIGH_GRIP = mjkin.pose((0, 0, -0.04), EAST), mjkin.pose((0, 0, 0.04), WEST)
BACK_OFF = mjkin.pose((0, 0, -0.08))  # along the tool's own z


def gen3(prefix, **place):
    return robots.kinova_gen3(ft_sensor=True, gripper=True, prefix=prefix, **place)


stand = mjkin.SceneObject(
    name="stand", shape=mjkin.Shape.BOX, size=(0.04, 0.04, 0.125), pos=(-0.05, -0.2, 0.125),
    rgba=(0.74, 0.66, 0.55, 1), fixed=True,
)  # fmt: skip
baton = mjkin.SceneObject(
    name="baton", shape=mjkin.Shape.BOX, size=(0.015, 0.015, 0.1), pos=(-0.05, -0.2, 0.35),
    rgba=(0.9, 0.25, 0.15, 1), mass=0.2, friction=(1.0, 0.02, 0.001),
)  # fmt: skip
scene = mjkin.SceneSpec(
    timestep=0.002,
    add_floor=True,
    add_skybox=True,
    objects=[stand, baton],
    robots=[gen3("giver_", pos=(-0.78, 0, 0)), gen3("taker_", pos=(0.78, 0, 0), quat=(0, 0, 1, 0))],
)
env = mjkin.Env(scene)
giver, taker = env.create_robot(prefix="giver_"), env.create_robot(prefix="taker_")
# Two stiff laws would fight through the baton while both hold it, so one arm is a spring.
giving, taking = controllers.OperationalSpace(giver), controllers.CartesianImpedance(taker)


def offer():
    grip = env.body_pose("baton") * LOW_GRIP
    yield from giving.move_to(grip * BACK_OFF)
    yield from giving.move_to(grip)
    yield from giver.gripper.grasp()
    yield from giving.move_to(mjkin.pose((0, 0, 0.03)) * grip)
    yield from giving.move_to(mjkin.pose(MEETING) * LOW_GRIP)
    yield from env.wait(0.2)


def take():
    yield from taking.move_to(mjkin.pose(MEETING) * HIGH_GRIP)
    yield from taker.gripper.grasp()


def part():
    yield from giver.gripper.release()
    yield from mjkin.together(
        giving.move_to(giving.target * BACK_OFF), taking.move_to(taking.target * BACK_OFF)
    )
    yield from env.wait(0.4)


def baton_in_hand():
    return taker.tcp_pose.actInv(env.body_pose("baton")).translation


def loads():
    return [-arm.ft_sensor().external[2] for arm in (giver, taker)]


with show(env, mjkin.FreeCamera((0, 0, 0.36), 1.65, azimuth=80, elevation=-16)):
    env.run(offer())
    before = loads()
    env.run(take())
    taken_at = baton_in_hand()
    env.run(part())
    after = loads()

slip = np.linalg.norm(baton_in_hand() - taken_at)
print(f"Giver's load before: {before[0]:.2f} N (the baton weighs {9.81 * baton.mass:.2f})")
print(f"Giver's load after: {after[0]:z.2f} N")
print(f"Taker's load after: {after[1]:.2f} N")
print(f"Slip in the taker's grip: {1000 * slip:.2f} mm")
