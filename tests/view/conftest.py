import pytest

import mjkin
from tests.view.scenes import SMALL, space


@pytest.fixture(scope="module")
def one_renderer_process():
    """Keeps the process that cameras share alive from one test to the next."""
    with space() as env, mjkin.Camera(env, **SMALL):
        yield
