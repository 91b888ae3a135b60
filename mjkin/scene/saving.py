"""Write a running scene to a file that plain MuJoCo loads."""

import hashlib
import tempfile
import zipfile
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

import mujoco

from mjkin.errors import SceneError
from mjkin.paths import expanded
from mjkin.scene.engine import blamed_on
from mjkin.scene.specs import FilePath

# What MuJoCo's copy_back leaves out: (elements, their attribute, MjModel's field).
_NOT_COPIED_BACK = (
    ("geoms", "contype", "geom_contype"),
    ("geoms", "conaffinity", "geom_conaffinity"),
    ("geoms", "condim", "geom_condim"),
    ("geoms", "priority", "geom_priority"),
    ("geoms", "group", "geom_group"),
    ("bodies", "gravcomp", "body_gravcomp"),
    ("joints", "limited", "jnt_limited"),
    ("joints", "actfrclimited", "jnt_actfrclimited"),
    ("equalities", "active", "eq_active0"),
    ("actuators", "group", "actuator_group"),
    ("actuators", "forcelimited", "actuator_forcelimited"),
    ("actuators", "gaintype", "actuator_gaintype"),
    ("actuators", "biastype", "actuator_biastype"),
)


def save_model(spec: mujoco.MjSpec, model: mujoco.MjModel, path: FilePath) -> None:
    """Write `spec` with the run-time edits of its `model`. The file appears whole or not at all."""
    target = expanded(path)
    if target.suffix.lower() not in (".mjz", ".xml"):
        raise SceneError(f"Cannot save a model as {target.name!r}. End the name in .mjz or .xml.")
    try:
        with tempfile.TemporaryDirectory(prefix=".mjkin-", dir=target.parent) as folder:
            archive = Path(folder) / "model.mjz"
            with blamed_on(f"to save {target.name!r}"):
                _edited(spec, model).encode(str(archive))
            staged = Path(folder) / "staged"
            if target.suffix.lower() == ".mjz":
                _write_archive(staged, *_contents(archive, "assets"))
            else:
                _write_beside(staged, target, *_contents(archive, f"{target.stem}_assets"))
            staged.replace(target)
    except OSError as error:
        raise SceneError(
            f"Cannot write {str(target)!r}: {error.strerror}. Choose a folder that can be written."
        ) from error


def _edited(spec: mujoco.MjSpec, model: mujoco.MjModel) -> mujoco.MjSpec:
    spec = spec.copy()
    spec.compiler.savecompiled = False  # or numbers are cut to six digits
    compiled = spec.compile()
    spec.copy_back(model)
    for elements, attribute, field in _NOT_COPIED_BACK:
        for element in getattr(spec, elements):
            value = getattr(model, field)[element.id]
            if value != getattr(compiled, field)[element.id]:
                setattr(element, attribute, type(getattr(element, attribute))(value.item()))
    spec.compile()
    return spec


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
    """Files attached without a prefix may share a class name, which MuJoCo writes but refuses.

    It writes every element relative to the last class of that name, so that one keeps it.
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


def _write_beside(staged: Path, target: Path, xml: bytes, assets: dict[str, bytes]) -> None:
    for name, content in assets.items():
        (target.parent / name).parent.mkdir(exist_ok=True)
        staged.write_bytes(content)
        staged.replace(target.parent / name)
    staged.write_bytes(xml)
