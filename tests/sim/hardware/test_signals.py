"""Ctrl-C, SIGTERM and the end of the program."""

import os
import signal
import subprocess
import sys
import threading

import pytest

import mjkin
from mjkin.interrupts import uninterrupted
from tests.sim.hardware.drivers import VELOCITY


@pytest.mark.parametrize("where", ["task", "read", "write"])
def test_ctrl_c_stops_at_once_although_the_interrupt_waits(connect, where):
    env, arm, driver = connect()
    arm.set_control_mode(VELOCITY)
    env.step()
    seen, write = [], driver.write

    def press(value=None):
        signal.raise_signal(signal.SIGINT)
        seen.append(driver.is_stopped)
        return value

    if where == "read":
        driver.edit = press
    if where == "write":
        driver.write = lambda command: write(press(command))
    with pytest.raises(KeyboardInterrupt):
        env.run(press if where == "task" else lambda: None, duration=1)
    assert seen == [True]
    assert driver.is_stopped
    assert len(driver.commands) == (1 if where == "task" else 2)
    with pytest.raises(mjkin.DriverError, match="Ctrl-C"):
        env.step()


def test_ctrl_c_stops_at_once_in_work_that_cannot_be_interrupted(connect):
    env, _, driver = connect()
    env.step()
    with pytest.raises(KeyboardInterrupt), uninterrupted():
        signal.raise_signal(signal.SIGINT)
        was_stopped = driver.is_stopped
    assert was_stopped


def test_ctrl_c_stops_a_loop_in_another_thread(connect):
    env, _, driver = connect()
    running, errors = threading.Event(), []

    def loop():
        try:
            env.run(running.set, duration=1e3)
        except mjkin.DriverError as error:
            errors.append(error)

    thread = threading.Thread(target=loop)
    thread.start()
    running.wait()
    with pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    thread.join()
    assert "Ctrl-C" in str(errors[0])
    assert driver.is_stopped


def test_sigterm_stops_and_exits_and_the_handlers_are_put_back(connect):
    def handlers():
        return [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]

    with mjkin.interrupts.deferral:  # takes off what an earlier test's step has left
        pass
    before = handlers()
    env, _, driver = connect()
    env.step()
    with pytest.raises(SystemExit, match="143"):
        signal.raise_signal(signal.SIGTERM)
    assert driver.is_stopped
    env.close()
    assert handlers() == before


def test_a_forked_child_leaves_the_robot_alone(connect):
    env, _, driver = connect()
    env.step()
    if not (child := os.fork()):
        try:
            env.close()
        finally:
            os._exit(len(driver.calls))
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 1


def test_the_end_of_the_program_stops_and_closes():
    program = """
import atexit, mjkin
from tests.sim.hardware.drivers import *
driver = Ideal(["shoulder", "wrist"], [0, 0])
atexit.register(lambda: print(driver.calls))
env = mjkin.Env(two_links(), driver=driver, safety=limits())
env.create_robot()
env.step()
del env
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert ended.stdout.strip() == "['write', 'stop', 'close']", ended.stderr
