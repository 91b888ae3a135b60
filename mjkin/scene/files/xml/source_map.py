"""Hands XML to MuJoCo, and reports its errors at the file and line that the user wrote."""

import contextlib
import re
import threading
import warnings
from collections.abc import Iterator
from xml.sax.saxutils import quoteattr

import mujoco

from mjkin.errors import SceneError
from mjkin.scene.files.xml.documents import Element

_LINE = re.compile(r"[,;]?\s*\(?\bline:? (\d+)\)?")
_LOG_CONFIG_LOCK = threading.RLock()  # MuJoCo has one log configuration for the whole process


class SourceMap:
    """Writes XML with one element a line, so that a line number leads back to its element."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._elements: list[Element] = []

    def text(self, root: Element) -> str:
        """The XML of a tree. Line numbers continue from one tree to the next."""
        lines = ["\n" * len(self._elements)]
        self._write(root, lines)
        return "".join(lines)

    def mark(self, element: Element) -> str:
        """The `info` for a spec element that is made from `element`. MuJoCo's errors quote it."""
        self._elements.append(element)
        return f"line {len(self._elements)}"

    def culprit(self, message: str) -> Element | None:
        """The element that an error of MuJoCo's points to."""
        match = _LINE.search(message)
        if match and 0 < int(match[1]) <= len(self._elements):
            return self._elements[int(match[1]) - 1]
        return None

    @contextlib.contextmanager
    def translating_errors(self) -> Iterator[None]:
        """Raise MuJoCo's errors as `SceneError`. Mute its warnings: the scene repeats them."""
        try:
            with _LOG_CONFIG_LOCK, _muted():
                yield
        except SceneError:
            raise
        except (ValueError, mujoco.FatalError) as error:
            culprit = self.culprit(str(error))
            place = self._label if culprit is None else culprit.place
            cause = plain_message(str(error))
            raise SceneError(f"{place}: MuJoCo refuses this: {cause}.") from None

    def _write(self, element: Element, lines: list[str]) -> None:
        self._elements.append(element)
        attributes = "".join(
            f" {name}={quoteattr(value)}"
            for name, value in element.items()
            if not name.startswith(("xmlns", "xsi:"))
        )
        lines.append(f"<{element.tag}{attributes}\n>")
        if element.tag == "text" and "data" not in element.attrib and element.text:
            lines.append(f"<![CDATA[{element.text}]]>")  # the only content that MJCF has
            self._elements += [element] * element.text.count("\n")
        for child in element.children():
            self._write(child, lines)
        lines.append(f"</{element.tag}>")


def plain_message(message: str) -> str:
    """An error of MuJoCo's on one line, without the ids and line numbers that it made up."""
    message = re.sub(r"(XML )?Error: |, id -?\d+", "", _LINE.sub("", message))
    return ". ".join(line.strip(" .") for line in message.splitlines() if line.strip())


@contextlib.contextmanager
def _muted() -> Iterator[None]:
    """By default, a warning would also write MUJOCO_LOG.TXT into the working directory."""
    before, quiet = mujoco.MjLogConfig.get(), mujoco.MjLogConfig.get()
    quiet.logto_file = quiet.logto_console = False
    quiet.set()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        before.set()
