"""Reads MJCF. Includes and asset paths are resolved here, and the rest is left to MuJoCo."""

from pathlib import Path

import mujoco

from mjkin.errors import SceneError
from mjkin.scene.files.assets import store
from mjkin.scene.files.meshes.reader import is_plain_stl, read_mesh
from mjkin.scene.files.meshes.surfaces import merged
from mjkin.scene.files.notes import Notes
from mjkin.scene.files.search import FileSearch
from mjkin.scene.files.visuals import remove_texture, remove_visual_mesh
from mjkin.scene.files.xml.documents import MAX_INCLUDES, Element, check_include, read_document
from mjkin.scene.files.xml.source_map import SourceMap, plain_message

_FOLDER_SETTING = {
    "mesh": "meshdir",
    "hfield": "meshdir",
    "skin": "meshdir",
    "flexcomp": "meshdir",
    "texture": "texturedir",
}
_CONVERTED_FORMATS = (".stl", ".dae", ".ply", ".off", ".glb", ".gltf")
_ONLY_FOR_LOOKS = (".//texture", ".//material", ".//layer", ".//light", ".//skin", "visual/*")
_UNREAD = "/unread/"  # starts the stand-in path of an asset whose file could not be read


def read_mjcf(
    root: Element, search: FileSearch, source_map: SourceMap, notes: Notes
) -> mujoco.MjSpec:
    """The spec for a `<mujoco>` element, with absolute paths throughout."""
    reader = _Reader(search, source_map, notes)
    reader.resolve(root, [root.file])
    with source_map.translating_errors():
        spec = reader.parse(root)
    reader.convert_meshes(spec)
    reader.remove_unread_visuals(spec)
    return spec


class _Reader:
    def __init__(self, search: FileSearch, source_map: SourceMap, notes: Notes) -> None:
        self._search, self._source_map, self._notes = search, source_map, notes
        self._submodels: dict[str, Element] = {}
        self._converted: dict[str, bytes] = {}
        self._unread: dict[str, SceneError] = {}
        self._file_count = 0

    def resolve(self, root: Element, includers: list[Path]) -> None:
        """Make a model independent of its own folder and of the working directory."""
        folder = includers[-1].parent
        self._expand_includes(root, folder, includers)
        self._locate_assets(root, folder)
        for model in root.children("asset/model[@file]"):
            if model.required("file").lower().endswith(".xml"):
                file, submodel = self._open(model, folder, includers)
                self.resolve(submodel, [*includers, file])
                model.set("file", f"submodel{len(self._submodels)}.xml")
                self._submodels[model.attrib["file"]] = submodel
            else:
                model.set("file", str(self._find(model, folder)))

    def parse(self, root: Element) -> mujoco.MjSpec:
        """MuJoCo's reading of a resolved model, less the visual elements that it refuses."""
        while True:
            texts = {n: self._source_map.text(tree).encode() for n, tree in self._submodels.items()}
            try:
                spec = mujoco.MjSpec.from_string(self._source_map.text(root), include=texts)
            except ValueError as error:
                if not self._remove_refused_visual(root, str(error)):
                    raise
            else:
                for name in texts:
                    spec.assets.pop(name, None)
                return spec

    def convert_meshes(self, spec: mujoco.MjSpec) -> None:
        """Replace the mesh files that MuJoCo cannot read by ones in memory that it can."""
        for mesh in spec.meshes:
            if content := self._converted.get(mesh.file):
                mesh.file = store(spec, f"{Path(mesh.file).stem}.msh", content)
                mesh.content_type = ""

    def remove_unread_visuals(self, spec: mujoco.MjSpec) -> None:
        """Remove the assets whose files could not be read; fail if the physics needs one."""
        causes = {}
        for texture in list(spec.textures):
            for file in self._unread.keys() & {texture.file, *texture.cubefiles}:
                causes[f"texture {texture.name!r}"] = self._unread[file]
                remove_texture(spec, texture)
                break
        for skin in [skin for skin in spec.skins if skin.file in self._unread]:
            causes[f"skin {skin.name!r}"] = self._unread[skin.file]
            spec.delete(skin)
        for mesh in [mesh for mesh in spec.meshes if mesh.file in self._unread]:
            causes[f"mesh {mesh.name!r}"] = cause = self._unread[mesh.file]
            if not remove_visual_mesh(spec, mesh):
                raise cause
        if causes:
            first = next(iter(causes.values()))
            self._notes.repair(f"Visuals were left out: {', '.join(causes)}. The first: {first}")

    def _remove_refused_visual(self, root: Element, message: str) -> bool:
        culprit = self._source_map.culprit(message)
        for tree in (root, *self._submodels.values()):
            if culprit is not None and any(culprit in tree.findall(p) for p in _ONLY_FOR_LOOKS):
                next(parent for parent in tree.iter() if culprit in list(parent)).remove(culprit)
                self._notes.repair(
                    f"<{culprit.tag}> was left out ({culprit.short_place}). MuJoCo refuses it: "
                    f"{plain_message(message)}."
                )
                return True
        return False

    def _expand_includes(self, root: Element, folder: Path, includers: list[Path]) -> None:
        for parent in [root, *root.children(".//*")]:
            if parent.find("include") is None:
                continue
            children: list[Element] = []
            for child in parent.children():
                if child.tag == "include":
                    file, content = self._open(child, folder, includers)
                    self._expand_includes(content, folder, [*includers, file])
                    children += content.children()
                else:
                    children.append(child)
            parent[:] = children

    def _open(self, element: Element, folder: Path, includers: list[Path]) -> tuple[Path, Element]:
        file = self._find(element, folder)
        self._file_count += 1
        try:
            check_include(file, includers)
            if self._file_count > MAX_INCLUDES:
                raise SceneError(
                    f"More than {MAX_INCLUDES} files are included, which is the limit."
                )
        except SceneError as error:
            raise element.error(error) from None
        return file, read_document(file)

    def _find(self, element: Element, folder: Path) -> Path:
        reference = element.required("file")
        try:
            return self._search.find(reference, [folder, element.file.parent])
        except SceneError as error:
            raise element.error(error) from None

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
            for attribute, value in element.items():
                if attribute.startswith("file") and value.strip():
                    written = Path(value.strip().replace("\\", "/"))
                    if attribute == "file" and element.tag != "flexcomp":
                        element.attrib.setdefault("name", written.stem)
                    reference = written.name if settings.get("strippath") == "true" else value
                    element.set(attribute, self._asset_path(element, reference, folders))

    def _asset_path(self, element: Element, reference: str, folders: list[Path]) -> str:
        try:
            file = self._search.find_asset(reference, folders)
            convertible = element.tag == "mesh" and file.suffix.lower() in _CONVERTED_FORMATS
            if convertible and not is_plain_stl(file):
                self._convert(file)
            return str(file)
        except SceneError as error:
            if element.tag in ("hfield", "flexcomp"):
                raise element.error(error) from None
            # Whether the physics needs it shows only once MuJoCo has applied the default classes.
            stand_in = f"{_UNREAD}{len(self._unread)}{Path(reference).suffix}"
            self._unread[stand_in] = element.error(error)
            return stand_in

    def _convert(self, file: Path) -> None:
        mesh = read_mesh(file)
        if not mesh.surfaces:
            raise SceneError(f"{file} holds no triangles. Export it again.")
        mesh.report_skipped(self._notes)
        self._converted[str(file)] = merged(mesh.surfaces).as_msh()
