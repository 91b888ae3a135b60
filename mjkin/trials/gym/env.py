"""The Gymnasium environment."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from mjkin.errors import ControlError, RenderError, unknown_name
from mjkin.scene.specs import SceneSpec
from mjkin.sim import Env, Robot
from mjkin.spatial import Array, positive, vector
from mjkin.trials import features
from mjkin.trials.features import Cameras, Readings
from mjkin.trials.gym.actions import AbsoluteActions, Actions, ControllerChoice, ScaledActions
from mjkin.trials.log.probes import pose_vector
from mjkin.view import Camera, Viewer
from mjkin.view.render.quality import Size
from mjkin.view.render.viewpoints import Viewpoint

try:
    import gymnasium
except ImportError as error:
    raise ImportError("mjkin.trials.gym needs Gymnasium: pip install gymnasium") from error

__all__ = ["GymEnv"]

TaskFunction: TypeAlias = Callable[["GymEnv"], Any]
_RENDER_SIZE = (640, 480)


class GymEnv(gymnasium.Env):
    """A scene whose robots take actions through a controller. Each function gets this object.

    An action is one number from -1 to 1 per axis, times `action_scale`, for each robot in turn:

    | `controller` | An action is |
    |---|---|
    | one whose target is a pose | the target less the TCP's pose: m and rad, in world axes |
    | one whose target is a joint vector, or `CtrlMode.POSITION` | the target less the joints |
    | `CtrlMode.VELOCITY`, `CtrlMode.TORQUE` | the command itself |

    An axis whose action is exactly zero keeps its target. A gripper adds a last number: -1 is
    closed and 1 is open.

    Args:
        controller: A `CtrlMode`, or what makes a controller from a robot, such as
            `controllers.OperationalSpace`. One of your own needs `target` and `set_target()`.
        reward: Gives the reward, after each action.
        terminated: Gives whether the episode has ended; by default it never does.
        observation: Gives an array, or a dict of arrays; by default `proprioception()`, or
            `features()` if there are `observation_cameras`.
        info: Gives the dict that `reset()` and `step()` return.
        on_reset: Arranges an episode. Draw from `np_random`, and seeds will repeat it.
        time_limit: Simulated seconds after which an episode is truncated.
        rate: Actions per second. The controller runs at every timestep in between.
        action_scale: What an action of 1 is: one number, or one per axis. An axis with zero is
            left out of the action and held, or in torque mode given none. By default the joint's
            force or speed limit, or a step at that speed; for a pose, one at 0.5 m/s and
            2 rad/s. The arm lags behind its target, and so moves more slowly than that.
        gripper: Whether grippers take part in the action.
        robots: Makes the robots from the `Env`; by default one for each `RobotSpec`.
        render_mode: "rgb_array", "human" or None. `camera` and `size` are for the first.
        absolute: Whether actions are those of `export_lerobot`: the target pose (position and
            quaternion) or joints, then the gripper's width, in SI units and not scaled.
        observation_cameras: As `cameras` for `export_lerobot`. Observations are then dicts, with
            a picture from each. An array from `observation` becomes "observation.state".
        observation_size: The size of those pictures; by default `size` if that is given, and
            else the export's default.

    Attributes:
        env: The `mjkin.Env`, to which recorders and logs can be attached.
        arms: Its robots. `arm` is the first.
        controllers: Their controllers; None for a `CtrlMode`.
        episode: A dict for your functions' own use, such as a goal. Each reset starts it as a
            copy of its `options`.
        action: The last action, clipped; zero after a reset.
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array", "human"]}  # noqa: RUF012

    def __init__(
        self,
        scene: SceneSpec,
        controller: ControllerChoice,
        *,
        reward: TaskFunction,
        terminated: TaskFunction | None = None,
        observation: TaskFunction | None = None,
        info: TaskFunction | None = None,
        on_reset: TaskFunction | None = None,
        time_limit: float | None = None,
        rate: float = 20.0,
        action_scale: ArrayLike | None = None,
        gripper: bool = True,
        robots: Callable[[Env], Sequence[Robot]] | None = None,
        render_mode: str | None = None,
        camera: Viewpoint | None = None,
        size: Size = _RENDER_SIZE,
        absolute: bool = False,
        observation_cameras: Cameras = (),
        observation_size: Size | None = None,
    ) -> None:
        modes = self.metadata["render_modes"]
        if render_mode is not None and render_mode not in modes:
            raise unknown_name("render mode", render_mode, modes, RenderError)
        self._reward = _function(reward, "reward", None)
        self._terminated = _function(terminated, "terminated", lambda task: False)
        if absolute and action_scale is not None:
            raise ControlError("Absolute actions are not scaled. Leave action_scale out.")
        views = features.image_features(observation_cameras)
        default = GymEnv.features if views else GymEnv.proprioception
        self._observation = _function(observation, "observation", default)
        self._info = _function(info, "info", lambda task: {})
        self._on_reset = _function(on_reset, "on_reset", lambda task: None)
        self._time_limit = np.inf if time_limit is None else positive(time_limit, "time_limit")
        self._period = 1 / positive(rate, "rate")
        self.metadata = {**self.metadata, "render_fps": rate}
        self.render_mode = render_mode
        self._view = camera, size
        self._camera: Camera | None = None
        self._viewer: Viewer | None = None
        self.env = Env(scene)
        try:
            self._check_rate()
            self.arms = tuple((robots or _every_robot)(self.env))
            self._actions: list[Actions] = [
                AbsoluteActions(arm, controller, gripper)
                if absolute
                else ScaledActions(arm, controller, gripper, action_scale, self._period)
                for arm in self.arms
            ]
            if observation_size is None:
                observation_size = features.IMAGE_SIZE if size is _RENDER_SIZE else size
            self._observation_cameras = {
                name: Camera(self.env, view, size=observation_size) for name, view in views.items()
            }
            self._set_up_spaces()
        except BaseException:
            self.env.close()
            raise

    def _check_rate(self) -> None:
        steps = self._period / self.env.timestep
        if round(steps) < 1 or abs(steps - round(steps)) > 1e-6:
            per_second = math.ceil(steps) / self._period
            raise ControlError(
                f"An action must last a whole number of timesteps, but at rate={1 / self._period:g}"
                f" it lasts {steps:.3g}. Give the scene timestep={1 / per_second:.12g}, which is "
                f"1/{per_second:.12g} s, or choose a rate that divides {1 / self.env.timestep:g}."
            )

    def _set_up_spaces(self) -> None:
        self._ends = list(itertools.accumulate(len(each.low) for each in self._actions))
        if not any(self._ends):
            raise ControlError(
                "There is nothing to act on. The scene needs a robot, and action_scale an axis."
            )
        self.arm = self.arms[0]
        self.controllers = tuple(each.controller for each in self._actions)
        self._low = np.concatenate([each.low for each in self._actions])
        self._high = np.concatenate([each.high for each in self._actions])
        self.action_space = gymnasium.spaces.Box(np.float32(self._low), np.float32(self._high))
        self._start_episode({})
        self.observation_space = _space_of(self._observe())

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode, and return its first observation and info."""
        super().reset(seed=seed)
        self._start_episode(options or {})
        if self.render_mode == "human" and self._viewer is None:
            self._viewer = Viewer(self.env)
        return self._observe(), dict(self._info(self))

    def _start_episode(self, options: Mapping[str, Any]) -> None:
        self.episode = dict(options)
        self.action = np.zeros(self._ends[-1])
        self._last_poses: list[Array | None] = [None] * len(self.arms)
        self.env.on_reset = lambda env: self._on_reset(self)
        self.env.reset(seed=int(self.np_random.integers(2**32)))  # for the noise on readings
        for each in self._actions:
            each.begin()

    def step(self, action: ArrayLike) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Act for one period; return observation, reward, terminated, truncated and info."""
        action = vector(action, self._ends[-1], "The action")
        parts = zip(self._actions, np.split(action, self._ends[:-1]), strict=True)
        for each, command in [(each, each.command_for(part)) for each, part in parts]:
            each.send(*command)
        self.action = np.clip(action, self._low, self._high)
        started = self.env.time
        self.env.run(duration=self._period)
        window_closed = self.env.time == started
        truncated = window_closed or self.env.time > self._time_limit - self.env.timestep / 2
        reward, terminated = float(self._reward(self)), bool(self._terminated(self))
        return self._observe(), reward, terminated, bool(truncated), dict(self._info(self))

    def proprioception(self) -> Array:
        """For each robot: joint positions and velocities, the TCP's position and quaternion, each
        sensor's `external` wrench, and the gripper's width.

        A quaternion has the sign that is nearer to the last observation's, so it never jumps.
        """
        parts: list[Any] = []
        for robot in self._readings():
            parts += [robot.joint_positions, robot.joint_velocities, robot.tcp_pose]
            parts += [*robot.wrenches, *robot.gripper_width]
        return np.concatenate(parts)

    def features(self) -> dict[str, Array]:
        """The state, velocity and wrench, named and laid out as `export_lerobot` writes them."""
        return features.observation(self._readings())

    def _readings(self) -> list[Readings]:
        return [
            Readings(
                arm.jnt_pos_msr,
                arm.jnt_vel_msr,
                pose,
                [sensor.external for sensor in arm.ft_sensors],
                [[arm.gripper.width]] if arm.has_gripper else [],
            )
            for arm, pose in zip(self.arms, self._tcp_poses(), strict=True)
        ]

    def _tcp_poses(self) -> list[Array]:
        return [
            features.continuous(pose_vector(arm.tcp_pose)[None], last)[0]
            for arm, last in zip(self.arms, self._last_poses, strict=True)
        ]

    def _observe(self) -> Any:
        self._last_poses = list(self._tcp_poses())
        observation = _as_observation(self._observation(self))
        if not self._observation_cameras:
            return observation
        named = observation if isinstance(observation, dict) else {features.STATE: observation}
        return named | {name: each.rgb() for name, each in self._observation_cameras.items()}

    def render(self) -> Any:
        """A picture in "rgb_array" mode. In "human" mode the window keeps itself up to date."""
        if self.render_mode != "rgb_array":
            return None
        if self._camera is None:
            self._camera = Camera(self.env, self._view[0], size=self._view[1])
        return self._camera.rgb()

    def close(self) -> None:
        """Close the `Env`, with its window, recorders and logs."""
        self.env.close()


def _function(given: Any, name: str, default: TaskFunction | None) -> TaskFunction:
    function = default if given is None else given
    if not callable(function):
        raise ControlError(f"{name} must be a function of the GymEnv, but is {given!r}.")
    return function


def _every_robot(env: Env) -> list[Robot]:
    return [env.create_robot(prefix=spec.prefix) for spec in env.spec.robots]


def _as_observation(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _as_observation(item) for name, item in value.items()}
    try:
        if value is not None:
            is_image = getattr(value, "dtype", None) == np.uint8
            return np.array(value, np.uint8 if is_image else np.float32, ndmin=1)
    except (TypeError, ValueError):
        pass
    raise ControlError(
        f"observation must give an array of numbers or a dict of them, but gave {value!r:.80}. "
        "Join vectors with np.concatenate."
    )


def _space_of(observation: Any) -> gymnasium.Space:
    if isinstance(observation, dict):
        return gymnasium.spaces.Dict({name: _space_of(v) for name, v in observation.items()})
    low, high = (0, 255) if observation.dtype == np.uint8 else (-np.inf, np.inf)
    return gymnasium.spaces.Box(low, high, observation.shape, observation.dtype)
