"""These files start ROS, so only `test_over_dds.py` runs them, through scripts/isolated-ros.sh."""

import os
import subprocess

import pytest


@pytest.fixture(autouse=True, scope="session")
def only_loopback():
    assert os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST", __doc__
    links = subprocess.check_output(["ip", "-brief", "link", "show", "up"], text=True)
    assert [line.split()[0] for line in links.splitlines()] == ["lo"], __doc__
