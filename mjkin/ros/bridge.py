"""A simulation that looks like a ros2_control robot."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from time import monotonic
from typing import Any

from mjkin.closing import Closing
from mjkin.errors import SceneError, SimulationError
from mjkin.ros.cameras import CameraTopics
from mjkin.ros.node import NANOSECONDS, Node, message_class, stamp, topic_part
from mjkin.ros.served import ServedRobot
from mjkin.ros.topics import Topics
from mjkin.sim import Env
from mjkin.sim.loop.running import steps_per_tick
from mjkin.spatial import positive
from mjkin.view.render.quality import Size

_DEFAULT_PERIOD = 0.002  # s
_IDLE_INTERVAL = 0.1  # s between repeats of a state in lockstep, for nodes that join late


class RosBridge(Closing):
    """Serves an `Env`'s robots on the topics of ros2_control, with `/clock` and camera images.

    One robot has the topics as they are. Each of several has them under its prefix, such as
    `left/joint_states` for "left_". If the `Env` has no `Robot` yet, one is created.

    Args:
        rate: States per simulated second, a whole number of steps apart; by default near 500.
        lockstep: Advance one period for each arm command or `step` message, not in real time.
        command_timeout: The simulated seconds that a velocity or torque command lasts. The arm is
            then held in position mode.
        cameras: Names of the scene's cameras.
        image_size: Width and height, or a name such as "720p".
        image_rate: Images per simulated second. In real time, a slow renderer gives fewer.
        namespace: Goes before every relative topic.
        topics: Other names than the usual ones.
        state_qos: The `QoSProfile` of the robots' publishers; by default reliable.
        command_qos: The `QoSProfile` of their subscriptions; by default reliable.

    Attributes:
        node: The rclpy node, for topics and services of your own. `serve` runs their callbacks.
        period: The simulated seconds between two states.
    """

    def __init__(
        self,
        env: Env,
        *,
        rate: float | None = None,
        lockstep: bool = False,
        command_timeout: float = 0.1,
        cameras: Sequence[str] = (),
        image_size: Size = (640, 480),
        image_rate: float = 15.0,
        namespace: str = "",
        topics: Topics | None = None,
        state_qos: Any = None,
        command_qos: Any = None,
    ) -> None:
        if not env.is_simulated:
            raise SceneError("A RosBridge serves a simulation. Make its Env without a driver.")
        if lockstep and len(env.robots) > 1:
            raise SceneError("Lockstep follows one robot's commands. Serve several in real time.")
        default_steps = max(round(_DEFAULT_PERIOD / env.timestep), 1)
        self._steps = default_steps if rate is None else steps_per_tick(rate, env.timestep)
        self._env, self._lockstep, self.period = env, lockstep, self._steps * env.timestep
        timeout = positive(command_timeout, "command_timeout", SceneError)
        self._image_period = round(NANOSECONDS / positive(image_rate, "image_rate", SceneError))
        # The clock never goes back, whatever resets the Env. In ROS a zero stamp means none.
        self._now = self._next_image = round((env.time + self.period) * NANOSECONDS)
        self._step_messages = self._ticks = 0
        self._is_closed = False
        topics = topics or Topics()
        with ExitStack() as closing:
            self._node = node = Node("mjkin_bridge", namespace)
            closing.callback(node.close)
            self.node = node.handle
            arms = env.robots or (env.create_robot(),)
            spaces = [topic_part(arm.name) for arm in arms] if len(arms) > 1 else [""]
            if len(set(spaces)) < len(spaces):
                raise SceneError("The robots would share their topics. Give each its own prefix.")
            self._cameras = []
            for name in [cameras] if isinstance(cameras, str) else cameras:
                self._cameras.append(CameraTopics(node, env, name, image_size))
                closing.callback(self._cameras[-1].close)
            qos = state_qos or 5, command_qos or 10
            self._robots = [
                ServedRobot(node, arm, space, topics, timeout, *qos)
                for arm, space in zip(arms, spaces, strict=True)
            ]
            self._clock = node.publisher("rosgraph_msgs/Clock", "/clock", 1)
            self._clock_message = message_class("rosgraph_msgs/Clock")()
            if lockstep:
                node.subscribe("std_msgs/Empty", topics.step, self._on_step, 1000)
            self._closing = closing.pop_all()

    def serve(
        self, duration: float | None = None, *, until: Callable[[], object] | None = None
    ) -> None:
        """Step the `Env`, take commands and publish states, until Ctrl-C or a viewer closes.

        Args:
            duration: The most seconds to simulate.
            until: Called every period, and while lockstep waits; a true value ends it.
        """
        if self._is_closed:
            raise SimulationError("This RosBridge is closed. Make a new one.")
        left = math.inf if duration is None else positive(duration, "duration", or_zero=True)
        due = monotonic()
        self._publish()
        while left > self.period / 2 and not (until is not None and until()):
            if not self._lockstep:
                # A late period is not made up for in a rush, which commands could not follow.
                due = max(due + self.period, monotonic() - self.period)
                while (wait := due - monotonic()) > 0:
                    self._node.spin_once(wait)
            elif not self._wait_for_command():
                self._next_image = min(self._next_image, self._now)
                self._publish()
                continue
            self._node.spin_once(0.0)
            if not self._advance():
                return
            left -= self.period

    def close(self) -> None:
        """Leave the ROS graph. The `Env` stays open."""
        self._is_closed = True
        self._closing.close()

    def _on_step(self, message: Any) -> None:
        self._step_messages += 1

    def _wait_for_command(self) -> bool:
        deadline = monotonic() + _IDLE_INTERVAL
        while self._step_messages + self._robots[0].commands <= self._ticks:
            if (wait := deadline - monotonic()) <= 0:
                return False
            self._node.spin_once(wait)
        return True

    def _advance(self) -> bool:
        self._ticks += 1
        for _ in range(self._steps):
            for robot in self._robots:
                robot.before_step(self._now)
            if not self._env.step():
                return False
            self._now += round(self._env.timestep * NANOSECONDS)
        self._publish()
        return True

    def _publish(self) -> None:
        now = self._now
        if self._clock.get_subscription_count():
            stamp(self._clock_message.clock, now)
            self._clock.publish(self._clock_message)
        if now >= self._next_image:
            self._next_image = max(self._next_image + self._image_period, now + 1)
            for camera in self._cameras:
                camera.publish(now, wait=self._lockstep)
        for robot in self._robots:
            robot.publish(now)
