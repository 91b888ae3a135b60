"""The one way in: a path or a spec becomes a fresh spec that is ready to attach."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mujoco

from mjkin.errors import SceneError, listed
from mjkin.paths import expanded
from mjkin.scene.files.documents import read_document
from mjkin.scene.files.engine import Listing
from mjkin.scene.files.macros import expand_xacro, uses_xacro
from mjkin.scene.files.mjcf import read_mjcf
from mjkin.scene.files.search import FileSearch
from mjkin.scene.files.settings import settle
from mjkin.scene.files.urdf.reader import read_urdf
from mjkin.scene.specs import FilePath, ModelSource

_log = logging.getLogger("mjkin")

_MODEL_SUFFIXES = (".xml", ".mjcf", ".urdf", ".xacro", ".mjz")


@dataclass
class ModelFile:
    """A model as it was read.

    Attributes:
        spec: The caller's own to change or attach. It compiles, from any working directory.
        label: What to call the model in a message.
        repairs: What was assumed, changed or left out, as sentences. Each has been logged.
    """

    spec: mujoco.MjSpec
    label: str
    repairs: list[str]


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
    repairs: list[str] = []
    if isinstance(path, mujoco.MjSpec):
        name = f"the MjSpec {path.modelname!r}"
        listing = Listing(name)
        with listing.reporting():
            spec = path.copy()
    else:
        file = _existing_file(path)
        name, listing = file.name, Listing(str(file))
        search = FileSearch(file, package_dirs, repairs)
        spec = _read(file, xacro_args or {}, search, listing, repairs)
    with listing.reporting():
        settle(spec)
    repairs = [f"{name}: {repair}" for repair in dict.fromkeys(repairs)]
    for repair in repairs:
        _log.warning("%s", repair)
    return ModelFile(spec, name, repairs)


def _existing_file(path: object) -> Path:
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
        models = sorted(f.name for f in folder.glob("*") if f.suffix.lower() in _MODEL_SUFFIXES)
        remedy = f"The folder holds {listed(models)}." if models else "Check the path."
        raise SceneError(f"{file} {'is a folder' if is_folder else 'does not exist'}. {remedy}")
    return file


def _read(
    file: Path,
    arguments: Mapping[str, Any],
    search: FileSearch,
    listing: Listing,
    repairs: list[str],
) -> mujoco.MjSpec:
    if file.suffix.lower() == ".mjz":
        with listing.reporting():
            return mujoco.MjSpec.from_file(str(file))
    root = read_document(file)
    if uses_xacro(root):
        root = expand_xacro(root, arguments, search, repairs)
    elif arguments:
        repairs.append(f"The xacro_args {listed(arguments)} had no effect: the file has no xacro.")
    if root.tag == "robot":
        return read_urdf(root, search, listing, repairs)
    if root.tag == "mujoco":
        return read_mjcf(root, search, listing)
    remedy = {
        "mujocoinclude": "Give the file that includes this one.",
        "sdf": "Convert SDFormat to one of them first.",
    }.get(root.tag, "Check that it is the right file.")
    raise root.error(f"<{root.tag}> starts neither MJCF (<mujoco>) nor URDF (<robot>). {remedy}")
