"""Write a running scene to a file that plain MuJoCo loads."""

import hashlib
import warnings
import zipfile
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

import mujoco
import numpy as np

from mjkin.errors import SceneError, listed
from mjkin.mjmodel.drives import drive_record
from mjkin.paths import atomic_write, checked_path
from mjkin.scene.edits import with_edits
from mjkin.scene.engine import as_scene_error, log
from mjkin.scene.specs import FilePath

# mjkin itself writes these after compiling, so checking them would slow down every save.
_ALWAYS_SAVED = ("key_", "actuator_group")
_APPLIED_BY_MJKIN = ("encoder_resolution", "velocity_from_encoder", "sensor_delay")


def save_model(spec: mujoco.MjSpec, model: mujoco.MjModel, path: FilePath) -> None:
    """Write `spec` with the run-time edits of its `model`, and warn of any that a file cannot hold.

    The file appears whole or not at all.
    """
    target = checked_path(path, SceneError, "scene.mjz")
    if target.suffix.lower() not in (".mjz", ".xml"):
        raise SceneError(f"Cannot save a model as {target.name!r}. End the name in .mjz or .xml.")
    with atomic_write(target, SceneError) as staged:
        archive = staged.with_name("encoded") / "model.mjz"
        archive.parent.mkdir()
        with as_scene_error(f"to save {target.name!r}"), warnings.catch_warnings(action="ignore"):
            edited, fields = with_edits(spec, model)
            edited.encode(str(archive))
        is_archive = target.suffix.lower() == ".mjz"
        xml, assets = _contents(archive, "assets" if is_archive else f"{target.stem}_assets")
        lost = _lost_edits(xml, assets, model, fields)
        if is_archive:
            _write_archive(staged, xml, assets)
        else:
            _write_assets(target.parent, assets)
            staged.write_bytes(xml)
    if lost:
        log.warning(
            "%s lacks the edits of the model's %s, which MJCF cannot express as they are.",
            target.name,
            listed(lost),
        )
    record = drive_record(model, range(model.njnt))
    if sensing := [field for field in _APPLIED_BY_MJKIN if getattr(record, field).any()]:
        log.warning(
            "%s holds the DriveSpec's %s only as numerics: mjkin applies them, MuJoCo does not.",
            target.name,
            listed(sensing),
        )


def _lost_edits(
    xml: bytes, assets: dict[str, bytes], model: mujoco.MjModel, fields: list[str]
) -> list[str]:
    """Those of the edited `fields` that do not come back when the file is loaded."""
    fields = [field for field in fields if not field.startswith(_ALWAYS_SAVED)]
    if not fields:
        return []
    with as_scene_error("the saved model"), warnings.catch_warnings(action="ignore"):
        loaded = mujoco.MjSpec.from_string(xml.decode(), assets=assets).compile()

    def is_kept(field: str) -> bool:
        saved, edited = getattr(loaded, field), getattr(model, field)
        return saved.shape == edited.shape and np.allclose(saved, edited, rtol=1e-6, atol=1e-12)

    return [field for field in fields if not is_kept(field)]


def _contents(archive: Path, folder: str) -> tuple[bytes, dict[str, bytes]]:
    """The XML and its assets, all moved into `folder`.

    They are named by content, so no path of this machine is kept, and a save never changes
    a file that an earlier XML refers to.
    """
    assets = {}
    with zipfile.ZipFile(archive) as files:
        root = ElementTree.fromstring(files.read(f"{archive.stem}.xml"))
        _rename_repeated_classes(root)
        folders = {
            kind: compiler.attrib.pop(kind, "")
            for compiler in root.iterfind("compiler")
            for kind in ("meshdir", "texturedir")
        }
        for element in (*root.iterfind("asset/*"), *root.iterfind("deformable/*")):
            inside = folders.get("texturedir" if element.tag == "texture" else "meshdir", "")
            for attribute, file in element.items():
                if attribute.startswith("file"):
                    source = PurePosixPath(file if file in files.namelist() else f"{inside}/{file}")
                    content = files.read(str(source))
                    digest = hashlib.sha256(content).hexdigest()[:12]
                    name = f"{folder}/{source.stem}-{digest}{source.suffix}"
                    assets[name] = content
                    element.set(attribute, name)
    return ElementTree.tostring(root, encoding="utf-8"), assets


def _rename_repeated_classes(root: ElementTree.Element) -> None:
    """Make default class names unique. MuJoCo writes a repeated one, but then cannot load it.

    Files attached without a prefix may share a name. MuJoCo writes every element relative to the
    last class of that name, so that class keeps it.
    """
    seen = set()
    for index, default in reversed(list(enumerate(root.iterfind(".//default[@class]")))):
        if (name := default.attrib["class"]) in seen:
            default.set("class", f"{name}#{index}")
        seen.add(name)


def _write_archive(staged: Path, xml: bytes, assets: dict[str, bytes]) -> None:
    with zipfile.ZipFile(staged, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as files:
        for name, content in {"model.xml": xml, **assets}.items():
            files.writestr(name, content)


def _write_assets(folder: Path, assets: dict[str, bytes]) -> None:
    for name, content in assets.items():
        (folder / name).parent.mkdir(exist_ok=True)
        with atomic_write(folder / name, SceneError) as staged:
            staged.write_bytes(content)
