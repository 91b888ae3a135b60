"""Hands XML to MuJoCo, and lays its complaints at the line that the user wrote."""

import contextlib
import re
import threading
import warnings
from collections.abc import Iterator
from xml.sax.saxutils import quoteattr

import mujoco

from mjkin.errors import SceneError
from mjkin.scene.files.documents import Element

_LINE = re.compile(r"[,;]?\s*\(?\bline:? (\d+)\)?")
_LOG_SETTINGS = threading.RLock()  # they belong to the whole process


class Listing:
    """Writes XML with one element a line, so that a line number leads back to its element."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._elements: list[Element] = []

    def text(self, root: Element) -> str:
        """The XML of a tree. Line numbers run on from one tree to the next."""
        lines = ["\n" * len(self._elements)]
        self._write(root, lines)
        return "".join(lines)

    def mark(self, element: Element) -> str:
        """The `info` for a spec element that is made from `element`."""
        self._elements.append(element)
        return f"line {len(self._elements)}"

    @contextlib.contextmanager
    def reporting(self) -> Iterator[None]:
        """Turn MuJoCo's errors into ours. Its warnings come again when the scene is compiled."""
        try:
            with _LOG_SETTINGS, _silenced():
                yield
        except (ValueError, mujoco.FatalError) as error:
            if isinstance(error, SceneError):
                raise
            raise self._error(str(error)) from None

    def _error(self, message: str) -> SceneError:
        place = self._label
        match = _LINE.search(message)
        if match and 0 < int(match[1]) <= len(self._elements):
            place = self._elements[int(match[1]) - 1].place
        message = re.sub(r"(XML )?Error: |, id -?\d+", "", _LINE.sub("", message))
        cause = ". ".join(line.strip(" .") for line in message.splitlines() if line.strip())
        return SceneError(f"{place}: MuJoCo refuses this: {cause}.")

    def _write(self, element: Element, lines: list[str]) -> None:
        self._elements.append(element)
        attributes = "".join(
            f" {name}={quoteattr(value)}"
            for name, value in element.items()
            if not name.startswith(("xmlns", "xsi:"))
        )
        content = (element.text or "").strip()
        content = quoteattr(content)[1:-1] if content and not len(element) else ""
        lines.append(f"<{element.tag}{attributes}\n>{content}")
        for child in element.children():
            self._write(child, lines)
        lines.append(f"</{element.tag}>")


@contextlib.contextmanager
def _silenced() -> Iterator[None]:
    """Left alone, a warning would also write MUJOCO_LOG.TXT into the working directory."""
    before, quiet = mujoco.MjLogConfig.get(), mujoco.MjLogConfig.get()
    quiet.logto_file = quiet.logto_console = False
    quiet.set()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        before.set()
