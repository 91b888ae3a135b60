"""Ctrl-C takes effect between steps, and leaves the Env unchanged or whole."""

import itertools
import signal
import sys

import numpy as np
import pytest

import mjkin
from tests.scenes import cube, pendulum, scene, state_of


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


@pytest.fixture(autouse=True)
def default_handler():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


class Counter(mjkin.Observer):
    def __init__(self):
        self.begun, self.times, self.resets, self.restores, self.rebuilds = 0, [], 0, 0, 0

    def before_step(self, env):
        self.begun += 1

    def stepped(self, env):
        self.times.append(env.time)

    def reset(self, env):
        self.resets += 1

    def restored(self, env):
        self.restores += 1

    def rebuilt(self, env):
        self.rebuilds += 1


def moving_arm():
    env = mjkin.Env(scene(pendulum(command_delay=0.002), objects=[cube(pos=(2, 0, 0))]))
    arm, counter = env.create_robot(), Counter()
    arm.jnt_pos_cmd = [1.0]
    env.add_observer(counter)
    return env, arm, counter


def interrupted_at(call, work):
    """Press Ctrl-C at the nth call or return inside `work`. False if `work` ends before that."""
    events = itertools.count()
    try:
        sys.setprofile(lambda *_: next(events) == call and ctrl_c())
        work()
        sys.setprofile(None)
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
    assert next(events) <= call, "the interrupt was lost"
    return False


@pytest.mark.parametrize("loop", ["run", "step"])
def test_at_any_instant_observers_see_every_step_once(loop):
    env, _, counter = moving_arm()
    work = {"run": lambda: env.run(duration=0.002), "step": lambda: (env.step(), env.step())}[loop]
    call = 0
    while interrupted_at(call, work):
        call += 1
    assert call > 50
    steps = round(env.time / env.timestep)
    assert counter.begun == steps
    assert counter.times == pytest.approx(env.timestep * np.arange(1, steps + 1))
    undisturbed, _, _ = moving_arm()
    undisturbed.run(duration=steps * env.timestep)
    assert state_of(env) == state_of(undisturbed)


@pytest.mark.parametrize("name", ["reset", "restore"])
def test_at_any_instant_a_jump_is_whole_or_not_made(name):
    env, arm, counter = moving_arm()
    env.on_reset = lambda env: arm.set_joint_pos([0.5])
    early = env.snapshot()
    env.run(duration=0.01)
    late, jump = env.snapshot(), {"reset": env.reset, "restore": lambda: env.restore(early)}[name]

    def outcome():
        return state_of(env), arm.jnt_pos_cmd[0], counter.resets + counter.restores - told

    told = 0
    unchanged = outcome()
    jump()
    whole, seen = outcome(), set()
    for call in itertools.count(step=3):
        env.restore(late)
        told = counter.resets + counter.restores
        if not interrupted_at(call, jump):
            break
        seen.add(outcome())
    assert seen == {unchanged, whole}


def test_at_any_instant_a_rebuild_is_whole_or_not_made():
    env, arm, counter = moving_arm()
    slot, outcomes = env.bind_free_body("cube"), []
    for call in itertools.count(step=211):
        if not interrupted_at(call, lambda: env.add_object(cube("new", (3, 0, 0)))):
            break
        added = len(env.spec.objects) == 2
        assert (env.model.nbody, counter.rebuilds) == (3 + added, added)
        env.step()
        assert (arm.jnt_pos_msr, slot.pose) == (env.data.joint("hinge").qpos, env.body_pose("cube"))
        outcomes.append(added)
        if added:
            env.remove_object("new")
            counter.rebuilds = 0
    assert set(outcomes) == {False, True}


def test_an_interrupted_motion_can_go_on():
    env, _, _ = moving_arm()

    def motion():
        yield
        ctrl_c()
        yield
        yield
        return "done"

    task = motion()
    with pytest.raises(KeyboardInterrupt):
        env.run(task)
    assert (env.run(task), env.time) == ("done", pytest.approx(0.003))


def test_a_second_ctrl_c_breaks_a_task_that_hangs():
    env, _, _ = moving_arm()
    presses = []

    def hang():
        while len(presses) < 5:
            presses.append(None)
            ctrl_c()

    with pytest.raises(KeyboardInterrupt):
        env.run(hang, duration=1)
    assert (len(presses), env.time) == (2, 0)
    env.run(duration=0.01)


def test_between_steps_the_users_handler_is_called_at_once_and_it_is_put_back():
    env, _, _ = moving_arm()
    env.step()
    with pytest.raises(KeyboardInterrupt):
        ctrl_c()
    calls = []

    def handler(*arguments):
        calls.append(env.time)
        replaced(*arguments)

    replaced = signal.signal(signal.SIGINT, handler)
    with pytest.raises(KeyboardInterrupt):
        env.run(ctrl_c, duration=1)
    assert (calls, signal.getsignal(signal.SIGINT)) == ([0.002], handler)
    env.step()
    env.close()
    assert signal.getsignal(signal.SIGINT) is handler
