import copy
import gc
from concurrent.futures import ThreadPoolExecutor

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

import mjkin
from mjkin import CtrlMode, controllers
from tests.scenes import GEN3_HOME, MODES, cell, cube, mjcf, pendulum, scene, state_of, tcp_travel


@pytest.fixture
def env():
    return mjkin.Env(scene(pendulum(), objects=[cube(pos=(2, 0, 0))]))


class Diary(mjkin.Observer):
    def __init__(self):
        self.events = []
        for event in ("before_step", "stepped", "reset", "restored", "rebuilt", "closed"):
            setattr(self, event, lambda env, event=event: self.events.append((event, env.time)))


@pytest.mark.parametrize("integrator", ["Euler", "RK4", "implicit", "implicitfast", "discrete"])
def test_step_is_mj_step_bit_for_bit(integrator):
    env, arm = cell(scene_fields={"options": {"integrator": integrator}})
    env.set_body_pose("cube", (0.5, 0, 0.04), (0.1, 0.2, 0, 1))
    twin, rng = copy.copy(env.data), np.random.default_rng(0)
    for k in range(300):
        if k % 100 == 0:
            arm.set_control_mode(MODES[k // 100])
        for port in (arm.jnt_pos_cmd, arm.jnt_vel_cmd, arm.jnt_trq_cmd):
            port += 1e-3 * rng.normal(size=7)
        env.step()
        twin.ctrl = env.data.ctrl
        mujoco.mj_step(env.model, twin)
    assert np.array_equal(np.r_[twin.qpos, twin.qvel], np.r_[env.data.qpos, env.data.qvel])


def test_a_direct_write_to_the_state_is_picked_up(env):
    arm = env.create_robot()
    arm.set_control_mode(CtrlMode.TORQUE)
    arm.jnt_trq_cmd = [0]
    env.data.joint("hinge").qpos = np.pi / 2
    assert_allclose(env.site_pose("end").translation, (0, 0, -0.5), atol=1e-12)
    env.data.joint("hinge").qpos = np.pi
    env.step()
    assert arm.jnt_vel_msr == pytest.approx([-0.001 * 9.81 / 0.51])


def test_update_writes_commands_while_time_stands_still(env):
    arm = env.create_robot()
    arm.jnt_trq_cmd, arm.ctrl_mode = [2.5], CtrlMode.TORQUE
    env.update()
    assert (env.time, env.data.actuator("hinge:torque").ctrl) == (0, [2.5])


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("qvel", 1e30, "cube"),
        ("qfrc_applied", 1e30, "cube"),
        ("ctrl", np.nan, "ctrl"),
        ("qpos", np.nan, "qpos"),
    ],
)
def test_divergence_raises_every_time_and_never_resets_silently(env, field, value, message):
    for _ in range(2):
        env.run(duration=0.01)
        getattr(env.data, field)[0] = value
        with pytest.raises(mjkin.SimulationError, match=message):
            env.step()
        assert env.time >= 0.01
        env.reset()
    assert env.step()


def test_a_tick_runs_tasks_in_order_then_the_controller(env):
    arm, calls = env.create_robot(), []

    def motion():
        for _ in range(2):
            calls.append(f"motion {env.time:.3f} {env.control_period}")
            yield
        return "done"

    arm.controller = lambda: calls.append("controller")
    assert env.run(lambda: calls.append("call"), motion(), rate=200) == "done"
    assert calls == [
        "call", "motion 0.000 0.005", "controller",
        "call", "motion 0.005 0.005", "controller",
        "call",
    ]  # fmt: skip
    assert (env.time, env.control_period) == (pytest.approx(0.01), 0.001)
    arm.set_control_mode(CtrlMode.POSITION)
    assert arm.controller is None


def test_waits_and_durations_are_exact(env):
    def elapsed(*tasks, **options):
        start = env.time
        env.run(*tasks, **options)
        return round((env.time - start) / env.timestep)

    assert elapsed(env.wait(0.3)) == elapsed(duration=0.3) == 300
    assert elapsed(env.wait(0.3), rate=100) == 300
    assert elapsed(env.wait(0.3), duration=0.025, rate=100) == 25
    assert elapsed(mjkin.together(env.wait(0.1), env.wait(0.2))) == 200
    env.reset()
    assert elapsed(env.wait_until(lambda: env.time > 0.0495, 1)) == 50
    with pytest.raises(mjkin.ControlError, match=r"still false after 0\.1 s"):
        env.run(env.wait_until(lambda: False, 0.1))


def test_mistakes_with_motions_are_caught(env):
    def pick():
        yield

    for call, message in [
        (lambda: env.run(pick), r"Pass pick\(\.\.\.\)"),
        (lambda: env.run(lambda: pick(), duration=1), "returns a motion"),
        (lambda: env.run(3), "motions and callables"),
        (lambda: env.run(print), "never end"),
        (lambda: env.run(duration=1, rate=300), "250 or 333.333 Hz"),
        (lambda: env.run(duration=-1), "duration"),
        (lambda: env.run(pick() for _ in range(1)), "yield from"),
    ]:
        with pytest.raises(mjkin.ControlError, match=message):
            call()
    with pytest.warns(RuntimeWarning, match=r"wait\(\) was made but never started"):
        env.wait(1)
        gc.collect()
    assert env.time == 0


@pytest.mark.parametrize("mode", MODES)
def test_a_reset_keeps_the_mode_and_nothing_jumps(mode):
    env, arm = cell()
    arm.set_control_mode(mode)
    arm.jnt_pos_cmd = arm.jnt_vel_cmd = arm.jnt_trq_cmd = np.ones(7)
    arm.gripper.command = 0
    env.run(duration=0.2)
    env.reset()
    assert (env.time, arm.ctrl_mode) == (0, mode)
    assert arm.gripper.command == pytest.approx(0.085)
    assert_allclose(arm.jnt_trq_msr, arm.chain.gravity(GEN3_HOME), atol=1e-4)
    assert tcp_travel(arm, 0.2) < 1e-6


@pytest.mark.parametrize("through_data", [False, True])
def test_the_reset_hooks_pose_is_held_and_its_commands_kept(through_data):
    env, arm = cell()
    q = GEN3_HOME + 0.1

    def hook(env):
        assert_allclose(arm.jnt_pos_cmd, GEN3_HOME, atol=1e-4)
        arm.jnt_vel_cmd = np.zeros(7)
        arm.jnt_trq_cmd[2] = 7.0
        if through_data:
            env.data.qpos[7:14] = q
        else:
            arm.set_joint_pos(q)
        for refused in (lambda: env.add_object(cube("b")), lambda: env.remove_object("cube")):
            with pytest.raises(mjkin.SceneError, match="inside on_reset"):
                refused()

    env.on_reset = hook
    env.reset()
    assert_allclose([arm.jnt_pos_msr, arm.jnt_pos_cmd], [q, q])
    assert arm.jnt_trq_cmd[2] == 7.0
    assert tcp_travel(arm, 0.2) < 1e-6


def episode(env):
    (arm,) = env.robots
    env.reset()
    arm.jnt_pos_cmd += 0.2
    arm.set_payload(0.3)
    env.run(arm.gripper.move_to(0.05))
    return state_of(env), arm.chain.gravity(GEN3_HOME).tobytes()


def test_episodes_are_bit_identical_also_across_threads():
    envs = [cell(command_delay=0.002)[0] for _ in range(2)]
    alone = episode(envs[0])
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(episode, envs)) == [alone, alone]


def test_observers_hear_everything_but_a_rollout(env):
    diary = Diary()
    env.add_observer(diary)
    start = env.snapshot()
    env.step()
    with env.rollout():
        env.step()
        env.reset()
    env.restore(start)
    env.add_object(cube("b"))
    env.reset()
    env.close()
    env.close()
    assert diary.events == [
        ("before_step", 0), ("stepped", 0.001),
        ("restored", 0), ("rebuilt", 0), ("reset", 0), ("closed", 0),
    ]  # fmt: skip


def test_an_observer_stops_the_loop(env):
    class Stopper(mjkin.Observer):
        def before_step(self, env):
            return env.time < 0.0045

    env.add_observer(stopper := Stopper())
    env.run()
    assert (env.step(), env.time) == (False, pytest.approx(0.005))
    env.remove_observer(stopper)
    assert env.step()


def test_a_closed_env_says_so(env):
    arm, slot = env.create_robot(), env.bind_joint("hinge")
    with env:
        pass
    for use in (env.step, env.update, env.reset, env.snapshot, env.create_robot,
                lambda: env.data, lambda: arm.jnt_pos_msr, lambda: slot.position):  # fmt: skip
        with pytest.raises(mjkin.SimulationError, match="closed"):
            use()


def test_adopt_supplies_the_pair_at_every_build():
    pairs = []

    def adopt(model, _data):
        model = copy.copy(model)
        model.opt.gravity[2] = -1
        pairs.append((model, mujoco.MjData(model)))
        return pairs[-1]

    env = mjkin.Env(scene(pendulum(home=[0.5]), objects=[cube()]), adopt=adopt)
    arm = env.create_robot()
    env.run(duration=0.1)
    env.add_object(cube("b", (3, 0, 0)))
    env.run(duration=0.1)
    assert (len(pairs), (env.model, env.data)) == (2, pairs[-1])
    assert env.bind_free_body("cube").twist[2] == pytest.approx(-0.2)
    assert arm.jnt_pos_msr == pytest.approx([0.5])
    with pytest.raises(mjkin.SceneError, match="adopt must return"):
        mjkin.Env(scene(), adopt=lambda model, data: model)


def test_an_engine_plugin_runs_and_keeps_its_state_through_a_rebuild():
    file = mjcf(
        '<body><joint name="x" type="slide" axis="1 0 0"/><geom size=".1" mass="1"/></body>',
        """<extension><plugin plugin="mujoco.pid"><instance name="pid">
        <config key="kp" value="40"/><config key="ki" value="30"/><config key="kd" value="8"/>
        </instance></plugin></extension>
        <actuator><plugin name="servo" joint="x" plugin="mujoco.pid" instance="pid" actdim="1"/>
        </actuator>""",
    )
    ends = []
    for rebuild in (False, True):
        env = mjkin.Env(scene(objects=[mjkin.SceneObject(name="slider", path=file)]))
        env.bind_actuator("servo").command = 1
        env.run(duration=0.2)
        if rebuild:
            env.add_object(cube(pos=(0, 5, 0)))
        env.run(duration=1)
        ends.append(env.bind_joint("x").position)
    assert ends[0] == ends[1] == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("order", ["switch", "activate first", "retune", "settle", "direct write"])
def test_the_reset_hooks_pose_is_held_whatever_else_it_does(order):
    env, arm = cell()
    q, law = GEN3_HOME + 0.3, controllers.ComputedTorque(arm)

    def hook(env):
        if order in ("activate first", "retune"):
            law.activate()
        if order == "direct write":
            env.data.qpos[7:14] = q
        else:
            arm.set_joint_pos(q)
        if order in ("switch", "direct write"):
            arm.set_control_mode(CtrlMode.TORQUE)
        elif order == "retune":
            law.kp = 300
        elif order == "settle":
            env.run(duration=0.1)

    env.on_reset = hook
    env.reset()
    env.run(duration=0.2)
    assert_allclose(arm.jnt_pos_msr, q, atol=1e-4)


def test_torque_mode_after_a_direct_write_starts_from_the_holding_torque(env):
    arm = env.create_robot()
    env.data.joint("hinge").qpos = 1.0
    arm.set_control_mode(CtrlMode.TORQUE)
    assert arm.jnt_trq_cmd == pytest.approx([-9.81 * np.cos(1)])
    with pytest.raises(AttributeError, match="jnt_torque_cmd"):
        arm.jnt_torque_cmd = [0]


def test_a_callable_with_an_activate_method_is_called_every_tick(env):
    class Vacuum:
        calls, is_active = 0, False

        def activate(self):
            self.is_active = True

        def __call__(self):
            self.calls += 1

    env.run(vacuum := Vacuum(), duration=0.01)
    assert (vacuum.calls, vacuum.is_active) == (10, False)


class Spring(controllers.Controller):
    def seed(self):
        self.goal, self.law = self.arm.jnt_pos_msr, lambda error, v: 200 * error - 20 * v

    def command(self):
        q, v = self.arm.jnt_pos_msr, self.arm.jnt_vel_msr
        self.arm.jnt_trq_cmd = self.arm.chain.gravity(q) + self.law(self.goal - q, v)


@pytest.mark.parametrize("kind", [Spring, controllers.ComputedTorque])
@pytest.mark.parametrize("target", [None, 0.2])
def test_the_reset_hook_keeps_a_target_that_follows_a_direct_write(env, kind, target):
    arm = env.create_robot()
    law = kind(arm)
    law.activate()

    def hook(env):
        env.data.joint("hinge").qpos = 0.5
        if target is not None:
            setattr(law, "goal" if kind is Spring else "target", np.array([target]))

    env.on_reset = hook
    env.reset()
    with env.rollout():
        env.run(duration=1.5)
        assert arm.jnt_pos_msr == pytest.approx([target or 0.5], abs=1e-4)


def test_the_reset_hook_keeps_a_target_that_is_written_in_place(env):
    law = Spring(env.create_robot())
    law.activate()

    def hook(env):
        env.data.joint("hinge").qpos = 0.5
        law.goal[:] = 0.2

    env.on_reset = hook
    env.reset()
    assert law.goal == [0.2]


def test_a_hook_that_raises_still_leaves_a_whole_reset(env):
    arm, diary = env.create_robot(), Diary()
    env.run(duration=0.01)
    env.add_observer(diary)

    def hook(env):
        env.data.joint("hinge").qpos = 0.5
        raise RuntimeError("mine")

    env.on_reset = hook
    with pytest.raises(RuntimeError, match="mine"):
        env.reset()
    assert diary.events == [("reset", 0)]
    assert (arm.jnt_pos_cmd, tcp_travel(arm, 0.1)) == ([0.5], pytest.approx(0, abs=1e-12))
    env.add_object(cube("b"))
