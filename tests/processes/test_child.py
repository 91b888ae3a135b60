import os
import time

import psutil
import pytest

from mjkin.errors import RenderError
from mjkin.processes import ChildProcess
from tests.processes.waiting import has_ended, until


@pytest.fixture
def started():
    class Runner:
        def run(self, function, **options):
            return function(**options)

        def close(self):
            pass

    child = ChildProcess("The child", RenderError, {"GREETING": "hello"}, watchdog=True)
    key = child.create(Runner)
    yield child, lambda function, **options: child.call(key, "run", function, **options)
    child.kill()


def test_requests_give_results_progress_and_errors_in_order(started):
    _, run = started
    progress = []
    failing, greeting = run(lambda: 1 / 0), run(lambda: os.environ["GREETING"])
    run(lambda report: [report(1), report(2)], on_progress=progress.append).result()
    assert (greeting.done(), greeting.result(), progress) == (True, "hello", [1, 2])
    with pytest.raises(RenderError, match="ZeroDivisionError"):
        failing.result()
    with pytest.raises(TimeoutError):
        run(lambda: time.sleep(60)).result(0.01)


def test_a_death_is_reported_although_a_fork_keeps_the_socket_open(started):
    child, run = started
    orphan = run(lambda: os.fork() or time.sleep(600)).result()
    with pytest.raises(RenderError, match=r"The child exited with status 3\. last words"):
        run(lambda: (print("last words", flush=True), os._exit(3))).result()
    assert not child.running
    until(lambda: has_ended(orphan), pause=0.01)


def test_after_stop_no_process_is_left_and_a_request_fails(started):
    child, run = started
    ours = run(os.getpid).result()
    child.stop()
    assert child.exit_status == 0
    assert not [each for each in psutil.Process().children() if str(ours) in each.cmdline()]
    with pytest.raises(RenderError, match="exited with status 0"):
        run(os.getpid).result(10)
