"""Real robots are held while their control loop is busy with something slow."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

# One entry for each open Env with a driver. It takes the arguments of `slow_work`.
holders: list[Callable[[str | None, bool], AbstractContextManager[None]]] = []


@contextmanager
def slow_work(kind: str | None = None, *, hold_first: bool = True) -> Iterator[None]:
    """A block, or a decorator, for work that may take too long for a real robot's control loop.

    The robots that this thread drives are stopped first. The next step resumes from the measured
    state, with no fault. In simulation it does nothing.

    Args:
        kind: A name for work that a loop may do in every tick, such as IK. When it comes again at
            once, and was quick the last time, it runs as with `hold_first=False`.
        hold_first: If False, the robots are held only once `command_timeout` has passed.
    """
    if not holders:
        yield
        return
    with ExitStack() as held:
        for holder in tuple(holders):
            held.enter_context(holder(kind, hold_first))
        yield
