"""Parses XML into elements that know their file and line, as leniently as MuJoCo and ROS do."""

import codecs
import math
import re
from pathlib import Path
from typing import cast
from xml.etree import ElementTree
from xml.parsers import expat

import numpy as np

from mjkin.errors import MjkinError, SceneError
from mjkin.scene.files.xml.loose import well_formed
from mjkin.spatial import Array

MAX_XML_BYTES = 64 * 2**20
MAX_INCLUDE_DEPTH = 32
MAX_INCLUDES = 2000
MAX_ELEMENT_DEPTH = 500  # MuJoCo's own limit

# UTF-32 comes first: its little-endian mark starts with that of UTF-16.
_ENCODING_BY_START = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_DECLARED_ENCODING = re.compile(rb"<\?xml[^>]*encoding\s*=\s*[\"']([\w.-]+)")
_COMMENT_OR_DECLARATION = re.compile(
    r"""<!\[CDATA\[.*?]]>|<[\w:]+\s(?:[^"'<>]|"[^"]*"|'[^']*')*+>"""  # these may hold "<!--"
    r"|(?P<blank><!--.*?-->|<\?xml\s[^>]*>)|<!--.*",
    re.DOTALL,
)


class Element(ElementTree.Element):
    """An XML element that can say where it was written."""

    file = Path()
    line = 0
    first_dropped_line = 0  # of a root: where elements follow its end tag, if any do

    @property
    def place(self) -> str:
        """File and line, for a message."""
        return f"{self.file}, line {self.line}"

    @property
    def short_place(self) -> str:
        """The same without the folder."""
        return f"{self.file.name}, line {self.line}"

    def error(self, message: str | MjkinError) -> SceneError:
        """The error for a fault in this element."""
        return SceneError(f"{self.place}: {message}")

    def children(self, path: str = "*") -> list["Element"]:
        """The elements below this one that match `path`."""
        return cast("list[Element]", self.findall(path))

    def child(self, tag: str) -> "Element":
        """The first child with that tag, else an empty one, so that defaults apply."""
        found = self.children(tag)
        return found[0] if found else self.virtual(tag)

    def virtual(self, tag: str) -> "Element":
        """A new, empty element that reports errors at this one's file and line."""
        element = Element(tag)
        element.file, element.line = self.file, self.line
        return element

    def required(self, attribute: str) -> str:
        """An attribute that must be there and not be blank."""
        value = self.get(attribute, "").strip()
        if not value:
            raise self.error(f'<{self.tag} {attribute}="..."> is missing or empty. Add it.')
        return value

    def numbers(self, attribute: str, count: int, default: tuple[float, ...] = ()) -> Array:
        """An attribute of `count` finite numbers; it is required unless there is a default."""
        if default and not self.get(attribute, "").strip():
            return np.array(default, dtype=float)
        values = self.any_numbers(attribute)
        if len(values) != count or not all(map(math.isfinite, values)):
            wanted = "one finite number" if count == 1 else f"{count} finite numbers"
            raise self.error(f"{self._quote(attribute)} must be {wanted}.")
        return np.array(values)

    def number(self, attribute: str, default: float | None = None) -> float:
        """An attribute of one finite number."""
        return float(self.numbers(attribute, 1, () if default is None else (default,))[0])

    def any_numbers(self, attribute: str) -> list[float]:
        """However many numbers an attribute holds, infinite ones included."""
        text = self.required(attribute)
        try:
            return [float(word) for word in re.split(r",?\s+", text)]
        except ValueError:
            hint = "Write numbers like 0.25 or 1e-3, with spaces between them."
            if "," in text:
                hint = f"A comma could be a decimal mark or a separator. {hint}"
            raise self.error(f"{self._quote(attribute)} is not numeric. {hint}") from None

    def _quote(self, attribute: str) -> str:
        return f'<{self.tag} {attribute}="{self.get(attribute)}">'


def read_bytes(file: Path, limit: int) -> bytes:
    """The content of a regular file that is no larger than `limit` bytes."""
    try:
        if not file.is_file():
            what = "is a folder or a device, not a file" if file.exists() else "does not exist"
            raise SceneError(f"{file} {what}. Check the path.")
        size = file.stat().st_size
        if size > limit:
            raise SceneError(
                f"{file} is {size / 2**20:.0f} MiB, and the limit is {limit // 2**20} MiB. "
                "Check that it is the right file, or simplify it."
            )
        content = file.read_bytes()
    except OSError as error:
        raise SceneError(f"{file} cannot be read: {error.strerror}.") from None
    if content.startswith(b"version https://git-lfs"):
        raise SceneError(f"{file} is only a Git LFS pointer. Run `git lfs pull` to fetch it.")
    return content


def decoded(content: bytes) -> str:
    """Text from bytes. A byte-order mark or valid UTF-8 overrides the declared encoding."""
    encodings = [encoding for start, encoding in _ENCODING_BY_START if content.startswith(start)]
    if content[:4].count(0) == 2:
        encodings.append("utf-16-be" if content[0] == 0 else "utf-16-le")
    encodings.append("utf-8")
    declared = _DECLARED_ENCODING.search(content[:1024])
    if declared and not declared[1].lower().startswith(b"utf"):
        encodings.append(declared[1].decode())
    for encoding in (*encodings, "cp1252"):
        try:
            return content.decode(encoding).lstrip("\ufeff")
        except (UnicodeError, LookupError):
            continue
    return content.decode("latin-1")


def read_document(file: Path) -> Element:
    """The root element of an XML file."""
    return parse_document(decoded(read_bytes(file, MAX_XML_BYTES)), file)


def parse_document(text: str, file: Path) -> Element:
    """The root element of XML text, forgiving what the parsers of MuJoCo and ROS forgive."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\0\x1a")
    text = _COMMENT_OR_DECLARATION.sub(_blanked, text)
    if not text.strip():
        raise SceneError(f"{file} is empty. Give an MJCF, URDF or xacro file.")
    try:
        return _parse(text, file)
    except expat.ExpatError as error:
        try:
            repaired, first_dropped_line = well_formed(text)
            root = _parse(repaired, file)
            root.first_dropped_line = first_dropped_line
            return root
        except expat.ExpatError:
            raise _malformed(error, text, file) from None


def check_include(file: Path, includers: list[Path]) -> None:
    """Refuse to include `file` from the last of `includers` if that is a cycle or too deep."""
    if any(map(file.samefile, includers)):
        circle = " -> ".join(path.name for path in (*includers, file))
        raise SceneError(f"The includes form a cycle: {circle}. Remove one of them.")
    if len(includers) > MAX_INCLUDE_DEPTH:
        raise SceneError(
            f"Includes are nested deeper than the limit of {MAX_INCLUDE_DEPTH}. Flatten them."
        )


def _blanked(match: re.Match[str]) -> str:
    """Comments may hold "--", and may come before the declaration. Line numbers are kept."""
    return "\n" * match[0].count("\n") if match["blank"] else match[0]


def _parse(text: str, file: Path) -> Element:
    # Namespaces are left alone: vendors use prefixes that they never declare.
    parser = expat.ParserCreate()
    builder = ElementTree.TreeBuilder(element_factory=Element)
    open_elements: list[Element] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = cast(Element, builder.start(tag, attributes))
        element.file, element.line = file, parser.CurrentLineNumber
        open_elements.append(element)
        if len(open_elements) > MAX_ELEMENT_DEPTH:
            raise element.error(f"Elements are nested deeper than {MAX_ELEMENT_DEPTH}, the limit.")

    def end(tag: str) -> None:
        builder.end(tag)
        open_elements.pop()

    def refuse_entity(name: str, *_: object) -> None:
        if f"&{name};" not in text:
            return
        raise SceneError(
            f"{file}, line {parser.CurrentLineNumber}: XML entities such as {name!r} are not "
            "read. Write its text in place."
        )

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.buffer_text = builder.data, True
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        unclosed = (expat.errors.XML_ERROR_TAG_MISMATCH, expat.errors.XML_ERROR_NO_ELEMENTS)
        if open_elements and expat.errors.messages[error.code] in unclosed:
            error.add_note(f"<{open_elements[-1].tag}> of line {open_elements[-1].line} is open")
        raise
    return cast(Element, builder.close())


def _malformed(error: expat.ExpatError, text: str, file: Path) -> SceneError:
    if not text.lstrip().startswith("<"):
        return SceneError(
            f"{file}, line {error.lineno}: This is not XML: it starts with "
            f"{text.lstrip()[:30]!r}. Give an MJCF, URDF or xacro file."
        )
    cause = "; ".join([expat.errors.messages[error.code], *getattr(error, "__notes__", [])])
    line = text.split("\n")[error.lineno - 1][max(error.offset - 60, 0) :][:120].strip()
    return SceneError(
        f"{file}, line {error.lineno}: The XML is malformed ({cause}). "
        + (f"Correct it at {line!r}." if line else "Is the file cut short?")
    )
