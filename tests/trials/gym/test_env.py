import functools
import re

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import mjkin
from mjkin import ControlError, CtrlMode, controllers
from mjkin.trials.gym import GymEnv
from tests.trials import rigs

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(infinity|not having a spec|symmetric and normalized)"
)


def make(controller=CtrlMode.POSITION, scene=None, **options):
    return GymEnv(scene or rigs.scene(), controller, **({"reward": lambda task: 0} | options))


def scatter(task):
    task.env.set_body_pose("ball", task.np_random.uniform(1, 2, 3))


@pytest.mark.parametrize(
    ("controller", "size"),
    [
        *((mode, 8) for mode in CtrlMode),
        (controllers.JointImpedance, 8),
        (controllers.OperationalSpace, 7),
        (controllers.DifferentialIK, 7),
        (lambda arm: controllers.Admittance(controllers.OperationalSpace(arm), "wrist"), 7),
    ],
)
def test_gymnasium_accepts_it(controller, size):
    with make(controller, rigs.gen3_scene(), on_reset=scatter, rate=50) as task:
        assert task.action_space.shape == (size,)
        assert task.observation_space.shape == (7 + 7 + 7 + 6 + 1,)
        check_env(task, skip_render_check=True)


def test_a_registered_task_renders():
    entry = functools.partial(make, observation=lambda t: {"time": t.env.time}, size=(64, 48))
    spec = gymnasium.envs.registration.EnvSpec("Tiny-v0", entry_point=entry)
    with gymnasium.make(spec, render_mode="rgb_array") as task:
        check_env(task.unwrapped, skip_render_check=True)
        task.reset()
        frame = task.render()
    assert frame.shape == (48, 64, 3) and rigs.centre_of(frame, rigs.RED) is not None


def test_a_seed_repeats_an_episode_noise_included_whatever_came_before():
    def episode(task, seed):
        task.action_space.seed(1)
        first, _ = task.reset(seed=seed)
        return np.array([first, *(task.step(task.action_space.sample())[0] for _ in range(5))])

    def observe(task):
        return np.append(task.proprioception(), task.env.body_pose("ball").translation)

    scene = rigs.scene(robots=[rigs.tiny_arm(position_noise=mjkin.NoiseSpec(std=1e-3))])
    options = {"on_reset": scatter, "observation": observe}
    with (
        make(controllers.ComputedTorque, scene, **options) as used,
        make(controllers.ComputedTorque, scene, **options) as fresh,
    ):
        other = episode(used, 1)
        again = episode(used, 2)
        assert (again == episode(fresh, 2)).all()
        assert (again[0, -3:] != other[0, -3:]).all() and again[0, 0] != other[0, 0]


def test_a_tool_that_may_only_spin_stays_upright_through_half_a_turn():
    options = {"action_scale": (0, 0, 0, 0, 0, 0.1), "gripper": False, "on_reset": point_down}
    with make(controllers.DifferentialIK, rigs.gen3_scene(), **options) as task:
        task.reset()
        start = task.arm.tcp_pose
        for _ in range(110):
            yaw = mjkin.pose_error(task.arm.tcp_pose, start)[5]
            task.step([np.clip(10 * (3.1 - yaw), -1, 1)])
            np.testing.assert_allclose(task.arm.tcp_pose.rotation[:, 2], (0, 0, -1), atol=2e-3)
        assert yaw == pytest.approx(3.1, abs=0.01)


def test_raw_actions_are_scaled_by_the_limits_and_clipped():
    with make(CtrlMode.TORQUE) as task:
        task.reset()
        task.step([0.5, -7])
        assert task.arm.jnt_trq_msr == pytest.approx([10, -50])
        assert task.env.time == pytest.approx(0.05)


def test_pose_actions_are_in_world_axes_and_unscaled_axes_are_held():
    scale = (0, 0.02, 0, 0, 0, 0.1)
    with make(controllers.OperationalSpace, rigs.gen3_scene(), action_scale=scale) as task:
        task.reset()
        start = task.arm.tcp_pose
        task.step([1, -0.5, -1])
        step = mjkin.pose_error(task.controllers[0].target, start)
        assert step == pytest.approx([0, 0.02, 0, 0, 0, -0.05], abs=1e-9)
        for _ in range(10):
            task.step([1, -0.5, -1])
        moved = mjkin.pose_error(task.arm.tcp_pose, start)
        assert moved[1] > 0.05 and moved[5] < -0.1 and np.abs(moved[[0, 2, 3, 4]]).max() < 2e-3
        assert task.arm.gripper.command == 0 and task.arm.gripper.width < 0.07


def test_two_robots_with_a_controller_of_ones_own():
    class Spring:
        def __init__(self, arm):
            self.arm, self.target = arm, arm.jnt_pos_msr
            arm.set_control_mode(CtrlMode.TORQUE)

        def set_target(self, target):
            self.target = target

        def __call__(self):
            q, v = self.arm.jnt_pos_msr, self.arm.jnt_vel_msr
            self.arm.jnt_trq_cmd = self.arm.chain.inverse_dynamics(
                q, v, 400 * (self.target - q) - 40 * v
            )

    scene = rigs.scene(robots=[rigs.tiny_arm(), rigs.tiny_arm(prefix="b_", pos=(0, -1, 0))])
    with make(Spring, scene, action_scale=0.1, rate=1) as task:
        for _ in range(2):
            task.reset()
            task.step([1, 0, 0, -0.5])
            positions = np.concatenate([arm.jnt_pos_msr for arm in task.arms])
            assert positions == pytest.approx([0.1, 0, 0, -0.05], abs=1e-5)


def test_user_functions_decide_reward_and_ending():
    with make(
        reward=lambda task: task.episode["gain"] * task.action[0],
        terminated=lambda task: task.env.body_pose("ball").translation[2] < 0.9,
        info=lambda task: {"time": round(task.env.time, 6)},
        on_reset=lambda task: task.episode.setdefault("gain", 1),
        time_limit=0.1,
    ) as task:
        assert task.reset(options={"gain": 4})[1] == {"time": 0}
        outcomes = [task.step([0.5, 0])[1:] for _ in range(3)]
    assert outcomes == [
        (2.0, False, False, {"time": 0.05}),
        (2.0, False, True, {"time": 0.1}),
        (2.0, True, True, {"time": 0.15}),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rate": 30}, "whole number of timesteps"),
        ({"absolute": True, "action_scale": 1}, "not scaled"),
        ({"absolute": True, "controller": CtrlMode.TORQUE}, "Absolute actions are targets"),
        ({"controller": controllers.GravityCompensation}, "cannot take actions"),
        ({"controller": "torque"}, "must be a CtrlMode"),
        ({"action_scale": (1, 2, 3)}, "action_scale must be 2 numbers"),
        ({"action_scale": (0, 0)}, "nothing to act on"),
        ({"reward": None}, "reward must be a function"),
        ({"observation": lambda task: [task.arm.jnt_pos_msr, 1]}, "np.concatenate"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ControlError, match=message):
        make(**options)


def test_a_bad_action_is_refused_before_it_acts():
    with make() as task:
        with pytest.raises(ControlError, match="must be finite"):
            task.step([np.nan, 0])
        assert task.env.time == 0


def point_down(task):
    task.arm.set_joint_pos(task.arm.ik(mjkin.pose((0.5, 0, 0.3), (1, 1, 0, 0))).q)


@pytest.mark.parametrize(
    "controller", [controllers.OperationalSpace, controllers.JointImpedance, CtrlMode.POSITION]
)
def test_a_zero_action_does_not_let_a_load_sink(controller):
    with make(controller, rigs.gen3_scene(), gripper=False) as task:
        task.reset()
        task.env.bind_wrench(task.arm.tip_body).wrench = (0, 0, -0.3 * 9.81, 0, 0, 0)
        poses = []
        for _ in range(40):
            task.step(np.zeros(task.action_space.shape))
            poses.append(task.arm.tcp_pose)
        assert np.abs(mjkin.pose_error(poses[-1], poses[19])).max() < 2e-4


def test_axes_with_a_zero_action_keep_their_targets_while_others_move():
    with make(controllers.CartesianImpedance, rigs.gen3_scene(), on_reset=point_down) as task:
        task.reset()
        start, law = task.arm.tcp_pose, task.controllers[0]
        task.env.bind_wrench(task.arm.tip_body).wrench = (0, 0, -3, 0.2, 0, 0)
        for _ in range(20):
            before = task.arm.tcp_pose
            task.step([0, 0.5, 0, 0, 0, 1, 1])
        assert law.target.translation[[0, 2]].tolist() == start.translation[[0, 2]].tolist()
        assert law.target.rotation[2] == pytest.approx(start.rotation[2], abs=1e-12)
        assert mjkin.pose_error(law.target, before)[[1, 5]] == pytest.approx(
            [0.0125, 0.1], abs=1e-3
        )


def test_the_quaternion_of_a_tool_that_points_down_keeps_its_sign():
    with make(controllers.OperationalSpace, rigs.gen3_scene(), on_reset=point_down) as task:
        quats = [task.reset()[0][17:21]]
        quats += [task.step([0, 0, 0, tilt, 0, 0, 1])[0][17:21] for tilt in [1] * 4 + [-1] * 12]
    assert np.ptp(np.sign(quats)[:, 3]) == 2 and np.abs(np.diff(quats, axis=0)).max() < 0.05
    assert quats[0] == pytest.approx([0.7071, 0.7071, 0, 0], abs=1e-3)


def test_the_timestep_that_a_refusal_names_fits():
    with pytest.raises(ControlError, match="1/510 s") as refusal:
        make(rate=30)
    timestep = float(re.search(r"timestep=([\d.]+)", str(refusal.value))[1])
    with make(scene=rigs.scene(timestep=timestep), rate=30) as task:
        task.step([0, 0])
        assert task.env.time == pytest.approx(1 / 30)


def test_absolute_actions_are_targets_in_si_units():
    with make(controllers.OperationalSpace, rigs.gen3_scene(), absolute=True) as task:
        check_env(task, skip_render_check=True)
        task.reset()
        goal = mjkin.pose((-0.03, 0.02, 0)) * task.arm.tcp_pose
        task.step([*goal.translation, *(-3 * mjkin.quat_of(goal)), 0.03])
        assert task.controllers[0].target.isApprox(goal) and task.arm.gripper.command == 0.03
        with pytest.raises(ControlError, match="quaternion is zero"):
            task.step(np.zeros(8))
        assert task.arm.gripper.command == 0.03
    with make(absolute=True) as task:
        task.step([3, 0.1])
        assert task.arm.jnt_pos_cmd.tolist() == task.action.tolist() == [2, 0.1]


def test_cameras_add_their_pictures_to_an_observation_of_ones_own():
    cameras = {"ball": mjkin.TrackingCamera("ball")}
    with make(observation=lambda task: [1, 2], observation_cameras=cameras) as task:
        observation, _ = task.reset()
    assert observation in task.observation_space
    assert observation["observation.state"].tolist() == [1, 2]
    centre = rigs.centre_of(observation["observation.images.ball"], rigs.RED)
    assert centre == pytest.approx((119.5, 159.5), abs=4)
