"""Reads MJCF. Includes and asset paths are settled here, and the rest is left to MuJoCo."""

from pathlib import Path

import mujoco

from mjkin.errors import SceneError
from mjkin.scene.files.documents import Element, check_include, read_document
from mjkin.scene.files.engine import Listing
from mjkin.scene.files.meshes.reader import is_plain_stl, read_mesh
from mjkin.scene.files.meshes.surfaces import merged
from mjkin.scene.files.search import FileSearch

_FOLDER_SETTING = {
    "mesh": "meshdir",
    "hfield": "meshdir",
    "skin": "meshdir",
    "flexcomp": "meshdir",
    "texture": "texturedir",
}
_CONVERTED_FORMATS = (".stl", ".dae", ".ply", ".off", ".glb", ".gltf")
_MOST_FILES = 2000


def read_mjcf(root: Element, search: FileSearch, listing: Listing) -> mujoco.MjSpec:
    """The spec for a `<mujoco>` element, with absolute paths throughout."""
    reader = _Reader(search, listing)
    text = reader.self_contained(root, [root.file])
    with listing.reporting():
        spec = mujoco.MjSpec.from_string(text, include=reader.submodels)
    for name in reader.submodels:
        spec.assets.pop(name, None)
    return spec


class _Reader:
    def __init__(self, search: FileSearch, listing: Listing) -> None:
        self.submodels: dict[str, bytes] = {}
        self._search = search
        self._listing = listing
        self._file_count = 0

    def self_contained(self, root: Element, includers: list[Path]) -> str:
        """The text of a model that depends on neither its own folder nor the working one."""
        folder = includers[-1].parent
        self._expand_includes(root, folder, includers)
        self._locate_assets(root, folder)
        for model in root.children("asset/model[@file]"):
            if model.required("file").lower().endswith(".xml"):
                file, submodel = self._open(model, folder, includers)
                text = self.self_contained(submodel, [*includers, file])
                name = f"submodel{len(self.submodels)}.xml"
                self.submodels[name] = text.encode()
                model.set("file", name)
            else:
                model.set("file", str(self._find(model, "file", [folder, model.file.parent])))
        return self._listing.text(root)

    def _expand_includes(self, root: Element, folder: Path, includers: list[Path]) -> None:
        included: list[Element] = []
        for parent in [root, *root.children(".//*")]:
            if parent.find("include") is None:
                continue
            for child in parent.children():
                if child.tag == "include":
                    file, content = self._open(child, folder, includers)
                    self._expand_includes(content, folder, [*includers, file])
                    included += content.children()
                else:
                    included.append(child)
            parent[:], included = included, []

    def _open(self, element: Element, folder: Path, includers: list[Path]) -> tuple[Path, Element]:
        file = self._find(element, "file", [folder, element.file.parent])
        self._file_count += 1
        try:
            check_include(file, includers)
            if self._file_count > _MOST_FILES:
                raise SceneError(f"More than {_MOST_FILES} files are included, which is the limit.")
        except SceneError as error:
            raise element.error(error) from None
        return file, read_document(file)

    def _locate_assets(self, root: Element, folder: Path) -> None:
        settings: dict[str, str] = {}
        for compiler in root.children("compiler"):
            if (both := compiler.attrib.pop("assetdir", None)) is not None:
                settings.update(meshdir=both, texturedir=both)
            for name in ("meshdir", "texturedir", "strippath"):
                if name in compiler.attrib:
                    settings[name] = compiler.attrib.pop(name).replace("\\", "/")
        for element in root.children(".//*"):
            if element.tag not in _FOLDER_SETTING or element.get("builtin", "none") != "none":
                continue
            below = settings.get(_FOLDER_SETTING[element.tag], "")
            folders = [folder / below, element.file.parent / below, element.file.parent]
            for attribute in [
                name for name, value in element.items() if name[:4] == "file" and value
            ]:
                written = Path(element.required(attribute).replace("\\", "/"))
                if settings.get("strippath") == "true":
                    element.set(attribute, written.name)
                if attribute == "file" and element.tag != "flexcomp":
                    element.attrib.setdefault("name", written.stem)
                element.set(attribute, str(self._find(element, attribute, folders)))
            if element.tag == "mesh" and element.get("file"):
                _inline_if_unreadable(element)

    def _find(self, element: Element, attribute: str, folders: list[Path]) -> Path:
        reference = element.required(attribute)
        try:
            return self._search.find(reference, folders)
        except SceneError as error:
            raise element.error(error) from None


def _inline_if_unreadable(mesh: Element) -> None:
    file = Path(mesh.attrib["file"])
    if file.suffix.lower() not in _CONVERTED_FORMATS or is_plain_stl(file):
        return
    try:
        surfaces = read_mesh(file)
    except SceneError as error:
        raise mesh.error(error) from None
    if not surfaces:
        raise mesh.error(f"{file} holds no triangles. Export it again.")
    whole = merged(surfaces)
    del mesh.attrib["file"]
    mesh.attrib.pop("content_type", None)
    mesh.set("vertex", " ".join(f"{x:.9g}" for x in whole.vertices.ravel().tolist()))
    mesh.set("face", " ".join(map(str, whole.faces.ravel().tolist())))
