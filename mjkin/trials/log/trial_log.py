"""Writing an `Env`'s every step to a trial file."""

import datetime
import math
import os
import platform
import weakref
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

import mujoco
import numpy as np
import pinocchio as pin

import mjkin
from mjkin.closing import Closing
from mjkin.errors import TrialError
from mjkin.paths import checked_path
from mjkin.scene.specs import FilePath
from mjkin.sim.observer import Bystander
from mjkin.spatial import positive
from mjkin.trials.log import format
from mjkin.trials.log.file_writer import FileWriter, Layout, Record, refusal
from mjkin.trials.log.format import TICK_ROUNDING, pack_stamp
from mjkin.trials.log.probes import RobotProbe, StateProbe, UserSignals
from mjkin.trials.log.scenes import ScenePacker

if TYPE_CHECKING:
    from mjkin.sim.env import Env
    from mjkin.sim.robot import Robot

_FLUSH_SECONDS = 0.9  # simulated or on the wall clock, whichever passes first
_STEP = Layout(format.SIGNALS_TOPIC, format.stamped([]))


class TrialLog(Closing):
    """Writes every step of an `Env` to one self-contained file, until it or the `Env` is closed.

    Row k holds the state at t_k and the command applied from t_k. The log goes on through resets,
    restores and rebuilds, and takes in robots that are created later. If the process is killed,
    less than the last second is lost. Read the file with `load_trial`.

    Args:
        path: The file to write, by convention `.mcap`. Missing folders are made.
        overwrite: Whether a file that is already there may be replaced.
        ros_rate: How often, in Hz, joint states, poses and wrenches are also written as ROS 2
            messages, for Foxglove and PlotJuggler. None writes none.
        state_rate: How often, in Hz, the whole scene's state is kept, for videos.
    """

    def __init__(
        self,
        env: "Env",
        path: FilePath,
        *,
        overwrite: bool = False,
        ros_rate: float | None = 100.0,
        state_rate: float = 100.0,
    ) -> None:
        if not isinstance(env, mjkin.Env) or env.closed:
            raise TrialError(f"TrialLog needs an open Env as its first argument, but got {env!r}.")
        path = checked_path(path, TrialError, "run.mcap")
        if ros_rate is not None:
            ros_rate = positive(ros_rate, "ros_rate", TrialError)
        state_rate = positive(state_rate, "state_rate", TrialError)
        if path.is_file() and not overwrite:
            raise refusal(path, FileExistsError())
        self._env = env
        self._scribe = _Scribe(env, path, overwrite, ros_rate, state_rate)
        env.add_observer(self._scribe)

    @property
    def path(self) -> Path:
        """The file, as an absolute path."""
        return self._scribe.writer.path

    @property
    def closed(self) -> bool:
        """Whether the log has ended."""
        return self._scribe.writer.closed

    def record(self, name: str, value: object) -> None:
        """Add the present value of a signal of your own: a number, an array, a pose or text.

        A signal may start at any time and skip steps, but keeps its shape. Of several values at
        one step the last counts. Values recorded inside `env.rollout()` are dropped.
        """
        if self.closed:
            raise TrialError(
                f"Cannot record {name!r}: the log {self.path.name} is closed. "
                "Record before closing it or its Env."
            )
        self._scribe.record(self._env, name, value)

    def close(self) -> None:
        """Finish the file. Closing twice does no harm."""
        self._scribe.closed(self._env)


class _Scribe(Bystander):
    """Reads a row before each step, and keeps it once the step has been taken."""

    def __init__(
        self, env: "Env", path: Path, overwrite: bool, ros_rate: float | None, state_rate: float
    ) -> None:
        self._packer = ScenePacker()
        scene = self._packer.pack(env)  # first, so that no file is replaced if this fails
        self.writer = FileWriter(path, overwrite, _versions(), ros_rate)
        weakref.finalize(self, _close_if_owner, self.writer, os.getpid())
        self._robots: tuple[Robot, ...] = ()
        self._probes: dict[Robot, RobotProbe] = {}
        self._names: dict[tuple[str, ...], str] = {}
        self._signals = UserSignals()
        self._pending: list[Record] | None = None
        self._time = env.time
        self._elapsed_less_time = max(0.0, -env.time)
        self._state_rate = state_rate
        self._state_due = -math.inf
        self._samples = self._take = 0
        self._state: StateProbe | None = self._add_scene(env, *scene)
        self._keep_state(env)
        self._flush()

    @property
    def _elapsed(self) -> float:
        return self._time + self._elapsed_less_time

    def _stamp(self) -> bytes:
        return pack_stamp(self.writer.next_row, self._time, self._elapsed)

    def _follow_jump(self, env: "Env") -> None:
        """`elapsed` stands still while `env.time` jumps."""
        if env.time != self._time:
            self._elapsed_less_time = self._elapsed - env.time
            self._time = env.time

    def before_step(self, env: "Env") -> bool:
        if self.writer.closed:
            env.remove_observer(self)
            return True
        self._follow_jump(env)
        if env.robots != self._robots:
            self._follow_robots(env)
        if self._elapsed >= self._state_due:
            self._keep_state(env)
        stamp = self._stamp()
        records = [(_STEP, stamp)]
        for probe in self._probes.values():
            probe.read(stamp, records)
        self._pending = records
        return True

    def stepped(self, env: "Env") -> None:
        self._keep_pending()
        self._time = env.time
        if self._elapsed >= self._flush_due or monotonic() >= self._flush_deadline:
            self._flush()

    def reset(self, env: "Env") -> None:
        self._cut(env, "reset")

    def restored(self, env: "Env") -> None:
        self._cut(env, "restore")

    def rebuilt(self, env: "Env") -> None:
        self._state = None  # saved when next needed, so that ten objects added make one scene
        self._cut(env, "rebuild")

    def closed(self, env: "Env") -> None:
        if self.writer.closed:
            return
        env.remove_observer(self)
        try:
            self._keep_pending()  # the step that diverged is the one most worth having
            self._follow_jump(env)
            self._follow_robots(env)
            self._keep_state(env)
        finally:
            self.writer.close()

    def record(self, env: "Env", name: str, value: object) -> None:
        row, elapsed = self.writer.next_row, self._elapsed
        if self._pending and env.time > self._time:  # from an observer that heard the step first
            row, elapsed = row + 1, env.time + self._elapsed_less_time
        stamp = pack_stamp(row, env.time, elapsed)
        record = self._signals.record(stamp, name, value)
        if not env.in_rollout:
            self.writer.values[name, stamp] = record
            if monotonic() >= self._flush_deadline:
                self._flush()

    def _keep_pending(self) -> None:
        pending, self._pending = self._pending, None
        if pending:
            self.writer.steps.append(pending)

    def _cut(self, env: "Env", kind: str) -> None:
        if self.writer.closed:
            return
        # Either the last step diverged, or a viewer did this while it held the step up.
        was_stepping = self._pending is not None
        self._keep_pending()
        self._follow_jump(env)
        self.writer.add_event(kind, self._time, self._elapsed)
        self._take += 1
        self._state_due = -math.inf
        if was_stepping:
            self.before_step(env)

    def _follow_robots(self, env: "Env") -> None:
        self._probes = {arm: self._probes.get(arm) or self._add_probe(arm) for arm in env.robots}
        self._robots = env.robots

    def _add_probe(self, arm: "Robot") -> RobotProbe:
        """A name stays with its joints, for `env.robots` shifts when a robot is replaced."""
        name = self._names.setdefault(tuple(arm.joint_names), f"robot{len(self._names)}")
        probe = RobotProbe(arm, name)
        self.writer.add_event("robot", self._time, self._elapsed, **probe.description())
        return probe

    def _add_scene(self, env: "Env", archive: bytes, details: dict) -> StateProbe:
        self.writer.attach(format.scene_name(details["scene"]), archive, self._elapsed)
        self.writer.add_event("scene", self._time, self._elapsed, **details)
        return StateProbe(env.model, env.data, details["scene"])

    def _keep_state(self, env: "Env") -> None:
        if self._state is None:
            self._state = self._add_scene(env, *self._packer.pack(env))
        self.writer.records += self._state.read(self._stamp(), self._samples, self._take)
        if self._samples:  # the first is taken again: the scene may be arranged before its step
            tick = math.floor(self._elapsed * self._state_rate + 2 * TICK_ROUNDING)
            self._state_due = (tick + 1 - TICK_ROUNDING) / self._state_rate
        self._samples += 1

    def _flush(self) -> None:
        if not self.writer.closed:
            self.writer.flush()
        self._flush_due = self._elapsed + _FLUSH_SECONDS
        self._flush_deadline = monotonic() + _FLUSH_SECONDS


def _close_if_owner(writer: FileWriter, owner: int) -> None:
    """Finish a log that was never closed, though not from a process forked off its owner."""
    if os.getpid() == owner:
        writer.close()


def _versions() -> dict[str, str]:
    return {
        "created": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "mjkin": mjkin.__version__,
        "mujoco": mujoco.__version__,
        "pinocchio": pin.__version__,
        "numpy": np.__version__,
        "python": platform.python_version(),
    }
