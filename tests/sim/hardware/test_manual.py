"""The manual's driver moves a stand-in for a vendor's SDK."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import mjkin
from tests.scenes import GEN3_HOME
from tests.sim.hardware.drivers import PATIENT, gen3_scene

PAGE = Path(__file__).parents[3] / "docs" / "hardware.md"


class Sdk:
    def __init__(self):
        self.time, self.angles, self.speeds = 0.0, np.degrees(GEN3_HOME), np.zeros(7)
        self.is_connected = True

    def wait_for_newest_state(self, timeout):
        self.time, self.angles = self.time + 0.004, self.angles + 0.004 * self.speeds
        tool = {"load_on_sensor": [0] * 6, "gap": 85, "is_halted": False}
        angles = self.angles % 360
        return SimpleNamespace(timestamp=self.time, angles=angles, speeds=self.speeds, **tool)

    def servo_to(self, angles):
        self.speeds = ((angles - self.angles + 180) % 360 - 180) / 0.004

    def servo_at(self, speeds):
        self.speeds = speeds

    def brake_and_hold(self):
        self.speeds = np.zeros(7)

    def disconnect(self):
        self.is_connected = False


def test_the_manual_s_driver_lifts_the_tool():
    code = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[0]
    names, sdk = {}, Sdk()
    exec(code.replace("speed=0.5", f"speed=0.5, command_timeout={PATIENT}"), names)
    names["lift"](sdk)
    chain = mjkin.load_chain(gen3_scene().robots[0])
    before, after = (chain.fk_in_base(q).translation for q in (GEN3_HOME, np.radians(sdk.angles)))
    assert after - before == pytest.approx((0, 0, 0.05), abs=5e-4)
    assert not sdk.is_connected
