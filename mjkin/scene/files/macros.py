"""Expands xacro with ROS's own library, patched to read and find files as mjkin does."""

import contextlib
import io
import re
import threading
import traceback
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, cast
from xml.dom import minidom
from xml.etree import ElementTree

from mjkin.errors import SceneError, listed, unknown_name
from mjkin.scene.files.notes import Notes
from mjkin.scene.files.search import MISSING_PACKAGE, FileNotFound, FileSearch
from mjkin.scene.files.xml.documents import (
    MAX_INCLUDES,
    Element,
    check_include,
    parse_document,
    read_document,
)

_ORIGIN = "mjkin-origin"  # an attribute that leads from an expanded element back to its source
_MAX_EXPANDED_ELEMENTS = 30_000
_XACRO_LOCK = threading.Lock()  # the library keeps its state in globals


def is_xacro_file(file: Path) -> bool:
    """Whether a file's name says that it must be expanded."""
    return file.suffix.lower() == ".xacro"


def uses_xacro(root: Element) -> bool:
    """Whether a document has anything to expand, whatever its file is called."""
    declared = "xmlns:xacro" in root.attrib or is_xacro_file(root.file)
    return any(
        element.tag.startswith("xacro:")
        or (declared and any(re.search(r"\$\{|\$\((?!find)", v) for v in element.attrib.values()))
        for element in root.iter()
    )


def expand_xacro(
    root: Element, arguments: Mapping[str, Any], search: FileSearch, notes: Notes
) -> Element:
    """The document with its macros expanded. Each element keeps the place it was written in."""
    try:
        import xacro
        import xacro.substitution_args
    except ImportError:
        raise SceneError(
            f'{root.file} is a xacro file, which needs the xacro extra: pip install ".[xacro]" '
            "in mjkin's folder. Or expand it to URDF first."
        ) from None
    given = _Arguments({name: _as_text(value) for name, value in arguments.items()})
    macros = [macro.get("name", "") for macro in root.children("xacro:macro")]
    undefined: set[str] = set()
    while True:
        expansion = _Expansion(xacro, search, undefined)
        with _XACRO_LOCK, expansion.patched(), contextlib.redirect_stderr(io.StringIO()) as printed:
            try:
                xacro.init_stacks(str(root.file))
                document = expansion.dom(root)
                xacro.process_doc(document, mappings=given)
                break
            except Exception as error:  # an expression in the file can raise anything
                call = re.match(r"unknown macro name: (xacro:\S+)", str(error))
                if not call or call[1] in undefined or is_xacro_file(root.file):
                    raise expansion.explained(error, root.file) from None
                undefined.add(call[1])  # ROS's URDF parser skips such leftovers
    for skipped in expansion.skipped_calls:
        notes.repair(f"<{skipped.tag}> is ignored ({skipped.short_place}). There is no such macro.")
    if said := " ".join(re.sub(r"\x1b\[[\d;]*m", "", printed.getvalue()).split()):
        notes.repair(f"xacro said: {said}")
    for name in arguments:
        if name not in given.asked:
            cause = unknown_name("xacro argument", name, given.asked)
            notes.repair(f"An entry of xacro_args had no effect. {cause}")
    expanded = expansion.elements(document, root.file)
    if macros and expanded.tag == "robot" and not expanded.children("link"):
        raise SceneError(
            f"{root.file} only defines macros ({listed(macros)}) and makes no link. Give the file "
            "that includes it and calls them."
        )
    return expanded


class _Arguments(dict[str, str]):
    """Remembers which names the file asked for, so that a misspelt one is noticed."""

    def __init__(self, values: Mapping[str, str]) -> None:
        super().__init__(values)
        self.asked: list[str] = []

    def __contains__(self, name: object) -> bool:
        self.asked.append(str(name))
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.asked.append(name)
        return super().__getitem__(name)


class _Expansion:
    """One run of the library over a document, without the calls of the `undefined` macros."""

    def __init__(self, xacro: ModuleType, search: FileSearch, undefined: set[str]) -> None:
        self.skipped_calls: list[Element] = []
        self._undefined = undefined
        self._element_count = 0
        self._xacro = xacro
        self._search = search
        self._origins: list[Element] = []
        self._directives: list[Element] = []
        self._file_count = 0

    @contextlib.contextmanager
    def patched(self) -> Iterator[None]:
        """Replace the library's functions that need ROS or UTF-8, or that have no limit."""
        substitutions = vars(self._xacro.substitution_args)
        self._resolve_macro = self._xacro.resolve_macro
        patches = [
            (vars(self._xacro), "resolve_macro", self._counted_macro),
            (vars(self._xacro), "parse", self._included),
            (substitutions, "_eval_find", self._package),
            (substitutions["_eval_dict"], "find", self._package),
        ]
        originals = [table[name] for table, name, _ in patches]
        for table, name, ours in patches:
            table[name] = ours
        try:
            yield
        finally:
            for (table, name, _), original in zip(patches, originals, strict=True):
                table[name] = original

    def dom(self, root: Element) -> minidom.Document:
        """A document in the library's form, each plain element marked with its origin."""
        prefixes = {"xacro"}
        for element in [root, *root.children(".//*")]:
            names = (element.tag, *element.attrib)
            prefixes.update(name.split(":")[0] for name in names if ":" in name)
            if element.tag.startswith("xacro:"):
                self._directives.append(element)  # the library checks their attributes
            else:
                element.set(_ORIGIN, str(len(self._origins)))
                self._origins.append(element)
        for prefix in prefixes - {"xml", "xmlns"}:
            root.set(f"xmlns:{prefix}", f"http://www.ros.org/wiki/{prefix}")
        document = minidom.parseString(ElementTree.tostring(root))
        for tag in sorted(self._undefined):
            self.skipped_calls += [each for each in root.children(".//*") if each.tag == tag]
            for call in document.getElementsByTagName(tag):
                cast(minidom.Element, call.parentNode).removeChild(call)
        return document

    def elements(self, document: minidom.Document, file: Path) -> Element:
        """The expanded document in our form."""
        root = parse_document(document.toxml(), file)
        origin = root
        for element in [root, *root.children(".//*")]:
            if index := element.attrib.pop(_ORIGIN, None):
                origin = self._origins[int(index)]
            element.file, element.line = origin.file, origin.line
        return root

    def explained(self, error: Exception, main: Path) -> SceneError:
        """The library's error, with its place and a remedy."""
        cause = " ".join(str(error).split())
        if isinstance(error, RecursionError) or "maximum recursion depth" in cause:
            cause = "A macro calls itself without end."
        elif missing := re.search(f"{MISSING_PACKAGE}([^/]+)", cause):
            cause = self._search.missing_package(missing[1])
        elif undefined := re.search(r"Undefined substitution argument (\S+)", cause):
            cause = f"The argument {undefined[1]!r} has no default. Give it in xacro_args."
        return SceneError(f"{self._place(error, main)}: xacro stopped: {cause}")

    def _place(self, error: Exception, main: Path) -> str:
        """The library reports no line, but its traceback holds the node that it was expanding."""
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        nodes = [frame.f_locals.get("node") for frame in reversed(frames)]
        node = next((node for node in nodes if isinstance(node, minidom.Element)), None)
        if node is None:
            return str(main)
        if node.getAttribute(_ORIGIN):
            return self._origins[int(node.getAttribute(_ORIGIN))].place
        written = (node.tagName, dict(node.attributes.items()))
        alike = [
            element for element in self._directives if (element.tag, element.attrib) == written
        ]
        return alike[-1].place if alike else str(main)

    def _counted_macro(self, *arguments: Any) -> tuple[Any, Any, Any]:
        macros, symbols, macro = self._resolve_macro(*arguments)
        self._element_count += 1 + len(macro.body.getElementsByTagName("*"))
        if self._element_count > _MAX_EXPANDED_ELEMENTS:
            raise SceneError(
                f"The macros expand to more than {_MAX_EXPANDED_ELEMENTS} elements, which is the "
                "limit. Check for a macro that calls itself."
            )
        return macros, symbols, macro

    def _package(self, name: str) -> str:
        return str(self._search.package(name) or f"{MISSING_PACKAGE}{name}")

    def _included(self, _: None, filename: str) -> minidom.Document:
        stack = self._xacro.filestack
        url = max(filename.find("package://"), 0)  # the library took it for a relative path
        try:
            file = self._search.find(filename[url:], [Path(filename).parent])
        except FileNotFound as error:
            stack.pop()
            # The library skips an optional include only on this very exception.
            raise self._xacro.XacroException("", exc=OSError(str(error))) from None
        check_include(file, [Path(includer) for includer in stack[:-1]])
        self._file_count += 1
        if self._file_count > MAX_INCLUDES:
            raise SceneError(f"More than {MAX_INCLUDES} files are included, which is the limit.")
        stack[-1] = str(file)
        return self.dom(read_document(file))


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | tuple):
        return " ".join(map(str, value))
    return str(value)
