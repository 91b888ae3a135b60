import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import mjkin
from mjkin.ros import RosBridge

PATIENT = 60.0  # s; a test machine may stall
SAFETY = mjkin.SafetyLimits(command_timeout=PATIENT)
JOINTS = [f"joint_{number}" for number in range(1, 8)]


def eventually(condition, meanwhile=lambda: time.sleep(0.01)):
    deadline = time.monotonic() + PATIENT
    while not condition():
        assert time.monotonic() < deadline
        meanwhile()


@contextmanager
def serving(env, **options):
    """A bridge that runs in a thread. In lockstep the `Env` can be read between two steps."""
    is_over = threading.Event()
    with RosBridge(env, **options) as bridge, ThreadPoolExecutor(1) as pool:
        served = pool.submit(bridge.serve, until=is_over.is_set)
        try:
            yield bridge
        finally:
            is_over.set()
            served.result()
