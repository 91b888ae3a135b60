"""Adhesion, flexes and a file's sensor options, as F/T sensors and contact slots read them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mjkin
from tests.scenes import cube, mjcf, scene

WEIGHT = 0.5 * 9.81
SENSORS = """<sensor><force name="ft_force" site="s" {0}/>
    <torque name="ft_torque" site="s" {0}/></sensor>"""
SUCTION = '<actuator><adhesion name="suck" body="plate" ctrlrange="0 1" gain="30"/></actuator>'
JELLY = """<flexcomp name="jelly" type="grid" dim="3" count="3 3 3" spacing=".03 .03 .03"
    radius=".005" mass=".5"><edge equality="true"/><contact selfcollide="none"/></flexcomp>"""


def plate(*objects, geom="", rest="", sensor="", **fields):
    """A 1 kg plate at a height of 1 m, on a vertical slide, with a sensor at its centre."""
    file = mjcf(
        f"""<body name="plate" pos="0 0 1"><joint type="slide"/><site name="s" euler="90 0 0"/>
        <geom type="box" size=".2 .2 .02" mass="1" {geom}/></body>""",
        SENSORS.format(sensor) + rest,
    )
    env = mjkin.Env(scene(mjkin.RobotSpec(path=file), objects=list(objects), **fields))
    arm = env.create_robot()
    return env, arm, arm.ft_sensor()


def jelly(pos):
    return mjkin.SceneObject(name="soft", path=mjcf(f'<body name="lump">{JELLY}</body>'), pos=pos)


@pytest.mark.parametrize("is_actuator", [True, False])
def test_what_hangs_by_adhesion_reads_as_its_weight(is_actuator):
    box = cube(pos=(0.1, 0, 0.959), mass=0.5)
    if is_actuator:
        env, arm, sensor = plate(box, geom='gap=".005"', rest=SUCTION)
        env.bind_actuator("suck").command = 1
    else:
        env, arm, sensor = plate(box, geom='gap=".005" adhesion="5"')
    env.run(duration=1)
    assert_allclose(sensor.external, (0, 0, -WEIGHT, 0, 0.1 * WEIGHT, 0), atol=0.01)
    assert_allclose(sensor.pose.rotation @ sensor.wrench[:3], (0, 0, 9.81 + WEIGHT), atol=0.01)
    assert_allclose(env.bind_contact("plate", "cube").force, (0, 0, -WEIGHT), atol=0.01)
    assert_allclose(sum(each.force for each in arm.contacts()), (0, 0, -WEIGHT), atol=0.01)


def test_adhesion_pulls_across_a_gap_without_touching():
    env, _, sensor = plate(cube(pos=(0, 0, 0.957), mass=0.5), geom='gap=".005"', rest=SUCTION)
    env.bind_actuator("suck").command = 1
    env.step()
    slot = env.bind_contact("cube")
    assert not slot.touching
    assert_allclose([slot.force, -sensor.external[:3]], [(0, 0, 30)] * 2, atol=1e-9)
    assert env.bind_free_body("cube").twist[2] == pytest.approx((30 / 0.5 - 9.81) * env.timestep)


def test_a_flex_on_the_floor_touches_with_its_weight():
    env = mjkin.Env(scene(objects=[jelly((0, 0, 0.035))], add_floor=True))
    env.run(duration=0.4)
    for names, sign in [(("soft",), 1), (("jelly", "floor"), 1), (("floor", "soft"), -1)]:
        slot = env.bind_contact(*names)
        assert slot.touching
        assert_allclose(slot.force, (0, 0, sign * WEIGHT), atol=0.01)
    assert {frozenset(each.geoms) for each in env.contacts()} == {frozenset({"floor", "jelly"})}


def test_a_sensor_feels_a_flex():
    env, _, sensor = plate(jelly((0.1, 0, 1.055)))
    env.run(duration=0.7)
    assert_allclose(sensor.external, (0, 0, -WEIGHT, 0, 0.1 * WEIGHT, 0), atol=0.02)
    assert_allclose(sensor.pose.rotation @ sensor.wrench[:3], (0, 0, 9.81 + WEIGHT), atol=0.02)


@pytest.mark.parametrize(
    "options",
    [
        'delay=".005" nsample="5"',
        'delay=".0035" nsample="6" interp="linear"',
        'interval=".004" nsample="1"',
        'interval=".004" delay=".003" nsample="3"',
        'nsample="4"',
    ],
)
def test_a_files_late_sensor_reads_a_push_as_late_as_mujoco_does(options):
    env, arm, sensor = plate(sensor=options)
    for _ in range(100):
        arm.jnt_pos_cmd = [0.05 * np.sin(60 * env.time)]
        env.step()
        assert_allclose(sensor.external, 0, atol=1e-9)

    env.reset()
    arm.set_control_mode(mjkin.CtrlMode.TORQUE)
    env.run(duration=0.02)
    for k in range(30):
        # The drive balances the push, so the raw reading is the weight less the push.
        env.bind_wrench("plate").wrench[2], arm.jnt_trq_cmd[0] = k, 9.81 - k
        env.step()
        assert sensor.external[2] == pytest.approx(9.81 - sensor.wrench[1], abs=1e-9)
        if k == 10:
            snapshot, reading = env.snapshot(), sensor.external
    assert sensor.external[2] > 20
    env.restore(snapshot)
    assert np.array_equal(sensor.external, reading)


def test_a_files_sensor_range_bounds_the_reading():
    env, arm, sensor = plate(sensor='cutoff="20"')
    arm.set_control_mode(mjkin.CtrlMode.TORQUE)
    env.bind_wrench("plate").wrench[2], arm.jnt_trq_cmd[0] = -50, 59.81
    env.step()
    assert (sensor.wrench[1], sensor.external[2]) == pytest.approx((20, 9.81 - 20))
