"""Motions: generators that yield once per control tick."""

import functools
import warnings
from collections.abc import Callable, Generator
from typing import Any, ParamSpec, TypeAlias, TypeVar

from mjkin.errors import ControlError

_P = ParamSpec("_P")
_Result = TypeVar("_Result")
Motion: TypeAlias = Generator[None, None, _Result]


class _StartGuard:
    """Lives as long as a motion, and warns at the end if the motion never ran."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.started = False

    def __del__(self) -> None:
        if not self.started:
            warnings.warn(
                f"The motion {self.name}() was made but never started. "
                "Pass it to env.run(), or use 'yield from' inside another motion.",
                RuntimeWarning,
                stacklevel=2,
            )


def _guarded(steps: Motion[_Result], guard: _StartGuard) -> Motion[_Result]:
    guard.started = True
    return (yield from steps)


def motion(function: Callable[_P, Motion[_Result]]) -> Callable[_P, Motion[_Result]]:
    """Decorate a function that gives a motion, so that forgetting to start it warns."""

    @functools.wraps(function)
    def make(*args: _P.args, **kwargs: _P.kwargs) -> Motion[_Result]:
        return _guarded(function(*args, **kwargs), _StartGuard(function.__qualname__))

    return make


@motion
def together(*motions: Motion[Any]) -> Motion[list[Any]]:
    """A motion that runs several side by side until all have ended, and returns their results."""
    for each in motions:
        if not isinstance(each, Generator):
            raise ControlError(
                f"together() takes motions, but got {each!r}. Call the function to get its motion."
            )
    results: list[Any] = [None] * len(motions)
    running = dict(enumerate(motions))
    try:
        while True:
            for index, each in list(running.items()):
                try:
                    next(each)
                except StopIteration as end:
                    results[index] = end.value
                    del running[index]
            if not running:
                return results
            yield
    finally:
        for each in running.values():
            each.close()
