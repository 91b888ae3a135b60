"""The sensor of the contributor's guide is added as it says, and follows the whole life cycle."""

import re
from pathlib import Path

import pytest

import mjkin
from mjkin.sim import devices
from tests.scenes import cube, pendulum, scene

GUIDE = Path(__file__).parents[3] / "docs" / "architecture.md"


def test_a_new_sensor_is_one_file_and_one_registration(monkeypatch):
    (source,) = re.findall(r"```python\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL)
    exec(source, file := {})
    monkeypatch.setattr(devices, "FINDERS", [*devices.FINDERS, file["find_gyros"]])

    gyro_in_file = '<sensor><gyro name="gyro" site="end"/></sensor>'
    env = mjkin.Env(scene(pendulum(rest=gyro_in_file)))
    arm = env.create_robot()
    (gyro,) = arm.devices
    arm.set_control_mode(mjkin.CtrlMode.VELOCITY)
    arm.jnt_vel_cmd = [1.0]
    env.run(duration=0.1)
    env.add_object(cube(pos=(0, 5, 0)))
    snapshot = env.snapshot()
    for _ in range(2):
        env.restore(snapshot)
        env.run(duration=0.1)
        assert gyro.angle == pytest.approx([0, arm.jnt_pos_msr[0], 0])
    assert gyro.angle[1] > 0.19
    env.reset()
    assert not gyro.angle.any()
