"""What the demos have in common."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

import mjkin

Outcome = TypeVar("Outcome")


class Task(ABC, Generic[Outcome]):
    """A robot's job, told stage by stage."""

    def __init__(self, env: mjkin.Env) -> None:
        self.env, self.arm, self.stage = env, env.create_robot(), ""

    @abstractmethod
    def motion(self) -> mjkin.Motion[Outcome]:
        """The whole trial."""

    @abstractmethod
    def annotate(self) -> None:
        """Add marks to videos and the viewer."""

    def watch(self) -> None:
        """Called at every tick."""

    def begin(self, stage: str) -> None:
        """Show progress."""
        self.stage = stage
        print(f"{self.env.time:5.1f} s  {stage}", flush=True)

    def from_the_top_at_each_reset(self) -> mjkin.Motion[Outcome]:
        """The trial for a viewer, whose reset cannot rewind a motion."""
        steps = self.motion()

        def start_again(env: mjkin.Env) -> None:
            nonlocal steps
            steps = self.motion()

        self.env.on_reset = start_again
        while True:
            try:
                next(steps)
            except StopIteration as end:
                return end.value
            yield
