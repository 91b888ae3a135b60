import contextlib

import pytest

import mjkin
from tests.sim.hardware.drivers import Ideal, limits, two_links


@pytest.fixture
def connect():
    """Makes (env, arm, driver) for two links on an ideal driver, and closes the Env at the end."""
    with contextlib.ExitStack() as stack:

        def make(driver=None, spec=None, **safety):
            driver = driver or Ideal(["shoulder", "wrist"], [0.1, 0.2])
            env = mjkin.Env(spec or two_links(), driver=driver, safety=limits(**safety))
            return stack.enter_context(env), env.create_robot(), driver

        yield make
