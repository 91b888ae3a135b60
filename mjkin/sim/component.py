"""The life cycle that robots, sensors, grippers and slots share."""

from collections.abc import Callable, Iterator
from typing import Any

from mjkin.sim.physics import Physics


class Component:
    """A part of an `Env`. Its hooks are private, because users hold these objects."""

    __slots__ = ()
    _key: str  # names its state in a snapshot; the same in every Env that is set up alike

    def _bind(self, physics: Physics) -> None:
        """Look up ids and parameters: at first, after a rebuild and after `env.refresh()`."""

    def _write(self) -> None:
        """Put commands into MuJoCo's data."""

    def _before_step(self) -> None:
        """Time is about to advance."""

    def _after_step(self) -> None:
        """Time has advanced."""

    def _reset(self) -> None:
        """Start afresh from MuJoCo's present state, so that nothing jumps."""

    def _get_state(self) -> Any:
        """A picklable copy of all that the next step depends on."""
        return None

    def _set_state(self, state: Any) -> None:
        """Go back to what `_get_state` gave."""


class Components:
    """An `Env`'s components, with the per-step hooks of only those that have them."""

    def __init__(self) -> None:
        self._all: list[Component] = []
        self._collect_hooks()

    def __iter__(self) -> Iterator[Component]:
        return iter(self._all)

    def add(self, *components: Component) -> None:
        """Take in components that are already bound."""
        self._all += components
        self._collect_hooks()

    def remove(self, *components: Component) -> None:
        """Forget components."""
        self._all = [each for each in self._all if each not in components]
        self._collect_hooks()

    def _collect_hooks(self) -> None:
        self.write = self._overriding("_write")
        self.before_step = self.write + self._overriding("_before_step")
        self.after_step = self._overriding("_after_step")

    def _overriding(self, hook: str) -> list[Callable[[], None]]:
        idle = getattr(Component, hook)
        return [getattr(each, hook) for each in self._all if getattr(type(each), hook) is not idle]
