"""Turns a path or a spec into a fresh spec that is ready to attach."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mujoco

from mjkin.errors import SceneError, listed
from mjkin.paths import expanded
from mjkin.scene.files.compiler_settings import make_attachable
from mjkin.scene.files.macros import expand_xacro, is_xacro_file, uses_xacro
from mjkin.scene.files.meshes.reader import MESH_SUFFIXES, is_mesh_file
from mjkin.scene.files.mjcf import read_mjcf
from mjkin.scene.files.notes import Notes
from mjkin.scene.files.search import FileSearch
from mjkin.scene.files.urdf.reader import read_urdf
from mjkin.scene.files.xml.documents import Element, read_document
from mjkin.scene.files.xml.source_map import SourceMap
from mjkin.scene.specs import FilePath, ModelSource

_MODEL_SUFFIXES = (".xml", ".mjcf", ".urdf", ".xacro", ".mjz")


@dataclass
class ModelFile:
    """A model as it was read.

    Attributes:
        spec: The caller's own to change or attach. It compiles, and needs no file on disk.
        label: What to call the model in a message.
        repairs: What was assumed, changed or left out, as sentences. Each has been logged.
        unused: What the file holds that has no bearing on the simulation, likewise.
    """

    spec: mujoco.MjSpec
    label: str
    repairs: list[str]
    unused: list[str]

    @property
    def notes(self) -> list[str]:
        """All that there is to say about the file."""
        return self.repairs + self.unused


def load_model(
    path: ModelSource,
    *,
    package_dirs: Sequence[FilePath] = (),
    xacro_args: Mapping[str, Any] | None = None,
) -> ModelFile:
    """Read an MJCF, URDF, xacro or `.mjz` file, or copy a spec. Nothing is written.

    Args:
        path: The file's content decides how it is read, not its extension.
        package_dirs: ROS packages, or folders that hold them, for `package://` and `$(find ...)`.
        xacro_args: Values for a xacro file's `<xacro:arg>`.
    """
    if not isinstance(xacro_args, Mapping | None):
        raise SceneError(f"xacro_args must be a dict of names and values, but is {xacro_args!r}.")
    notes = Notes()
    if isinstance(path, mujoco.MjSpec):
        name = f"the MjSpec {path.modelname!r}"
        source_map = SourceMap(name)
        with source_map.translating_errors():
            spec = path.copy()
    else:
        file = existing_file(path)
        name, source_map = file.name, SourceMap(str(file))
        search = FileSearch(file, package_dirs, notes)
        spec = _read(file, xacro_args or {}, search, source_map, notes)
    with source_map.translating_errors():
        make_attachable(spec, notes)
    return ModelFile(spec, name, *notes.publish(name))


def existing_file(path: object) -> Path:
    """`path`, expanded. If there is no such file, the error lists the models in its folder."""
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise SceneError(f"path must be a model file or a mujoco.MjSpec, but is {path!r}.")
    if isinstance(path, str) and path.lstrip().startswith("<"):
        raise SceneError(
            "path is XML text, not the name of a file. Save it, or for MJCF give "
            "mujoco.MjSpec.from_string(text)."
        )
    file = expanded(path)
    if not os.path.exists(file) or file.is_dir():  # noqa: PTH110 (Path raises on a long name)
        is_folder = os.path.isdir(file)  # noqa: PTH112
        folder = file if is_folder else file.parent
        suffixes = MESH_SUFFIXES if is_mesh_file(file) else _MODEL_SUFFIXES
        models = sorted(f.name for f in folder.glob("*") if f.suffix.lower() in suffixes)
        remedy = f"The folder holds {listed(models)}." if models else "Check the path."
        raise SceneError(f"{file} {'is a folder' if is_folder else 'does not exist'}. {remedy}")
    return file


def _read(
    file: Path,
    arguments: Mapping[str, Any],
    search: FileSearch,
    source_map: SourceMap,
    notes: Notes,
) -> mujoco.MjSpec:
    if file.suffix.lower() == ".mjz":
        with source_map.translating_errors():
            return mujoco.MjSpec.from_file(str(file))
    if is_mesh_file(file):
        raise SceneError(f"{file} is a mesh, which only a SceneObject takes. Give a URDF or MJCF.")
    root = read_document(file)
    if root.first_dropped_line:
        notes.repair(
            f"All from line {root.first_dropped_line} on is ignored: <{root.tag}> has ended."
        )
    if uses_xacro(root):
        try:
            root = expand_xacro(root, arguments, search, notes)
        except SceneError as error:
            return _read_unexpanded(read_document(file), error, search, source_map, notes)
    elif arguments:
        notes.repair(f"The xacro_args {listed(arguments)} had no effect: the file has no xacro.")
    if root.tag == "robot":
        return read_urdf(root, search, source_map, notes)
    if root.tag == "mujoco":
        return read_mjcf(root, search, source_map, notes)
    remedy = {
        "mujocoinclude": "Give the file that includes this one.",
        "sdf": "Convert SDFormat to one of them first.",
    }.get(root.tag, "Check that it is the right file.")
    raise root.error(f"<{root.tag}> starts neither MJCF (<mujoco>) nor URDF (<robot>). {remedy}")


def _read_unexpanded(
    root: Element, error: SceneError, search: FileSearch, source_map: SourceMap, notes: Notes
) -> mujoco.MjSpec:
    """Read a `.urdf` as ROS does, if its xacro is only a leftover. Otherwise raise `error`."""
    directives = [each for each in root.children(".//*") if each.tag.startswith("xacro:")]
    hides_parts = any(each.children(".//link") + each.children(".//joint") for each in directives)
    has_expressions = any(
        "${" in value or "$(arg" in value
        for part in (*root.children("link"), *root.children("joint"))
        for element in part.iter()
        if element not in directives
        for value in element.attrib.values()
    )
    if is_xacro_file(root.file) or root.tag != "robot" or hides_parts or has_expressions:
        raise error
    notes.repair(f"It was read as plain URDF, as ROS reads it. {error}")
    try:
        return read_urdf(root, search, source_map, notes)
    except SceneError:
        raise error from None
