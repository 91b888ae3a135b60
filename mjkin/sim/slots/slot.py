"""What all slots share."""

from mjkin.errors import SceneError
from mjkin.sim.component import Component
from mjkin.sim.physics import Physics


class Slot(Component):
    """Follows its element through rebuilds, and is unbound for good once that is removed."""

    def __init__(self, physics: Physics, name: str) -> None:
        self._name = name
        self._find(physics)
        self._physics: Physics | None = physics

    @property
    def name(self) -> str:
        """The element's name."""
        return self._name

    @property
    def bound(self) -> bool:
        """False once the element is gone, or after `unbind()`. Using the slot then raises."""
        return self._physics is not None

    def unbind(self) -> None:
        """Let go of the element."""
        self._physics = None

    def _find(self, physics: Physics) -> None:
        """Look the element up, or raise `SceneError`."""
        raise NotImplementedError

    def _bind(self, physics: Physics) -> None:
        if self._physics is not None:
            try:
                self._find(physics)
                self._physics = physics
            except SceneError:
                self._physics = None

    def _live(self) -> Physics:
        if self._physics is None:
            raise SceneError(
                f"The slot for {self._name!r} is unbound: that element was removed, or unbind() "
                "was called. Check .bound first, or bind a new slot."
            )
        self._physics.sync()
        return self._physics
