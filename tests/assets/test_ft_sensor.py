import mujoco
import pytest

from tests.assets.rigs import spec_of, start


def test_it_reads_a_load_on_its_tool_face():
    spec = spec_of("ft_sensor")
    load = spec.body("sensor_body").add_body(pos=spec.site("tool_mount").pos)
    load.add_geom(type=mujoco.mjtGeom.mjGEOM_SPHERE, size=(0.01, 0, 0), pos=(0.1, 0, 0), mass=2)
    _, data = start(spec)

    assert data.site("tool_mount").xpos == pytest.approx((0, 0, 0.0415))
    assert data.sensor("force").data == pytest.approx((0, 0, 2.3 * 9.81))
    assert data.sensor("torque").data == pytest.approx((0, -0.1 * 2 * 9.81, 0))
