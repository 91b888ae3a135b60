"""What holds a file, a process or a window, and so is used in a `with` block."""

from abc import ABC, abstractmethod
from typing import Self


class Closing(ABC):
    """A context manager that calls `close()` on exit."""

    @abstractmethod
    def close(self) -> None:
        """Let go of what is held. Closing again does nothing."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
