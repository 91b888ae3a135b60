"""Write a running scene to a file that plain MuJoCo loads."""

import hashlib
import shutil
import tempfile
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import mujoco

from mjkin.errors import SceneError
from mjkin.scene.engine import blamed_on
from mjkin.scene.specs import FilePath

# MuJoCo's copy_back carries real numbers only: (elements, their attribute, MjModel's field).
_INTEGER_FIELDS = (
    ("geoms", "contype", "geom_contype"),
    ("geoms", "conaffinity", "geom_conaffinity"),
    ("geoms", "condim", "geom_condim"),
    ("geoms", "priority", "geom_priority"),
    ("geoms", "group", "geom_group"),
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
    target = Path(path).absolute()
    if target.suffix.lower() not in (".mjz", ".xml"):
        raise SceneError(f"Cannot save a model as {target.name!r}. End the name in .mjz or .xml.")
    try:
        with tempfile.TemporaryDirectory(prefix=".mjkin-", dir=target.parent) as folder:
            archive = Path(folder) / "model.mjz"
            with blamed_on(f"to save {target.name!r}"):
                _edited(spec, model).encode(str(archive))
            staged = archive if target.suffix.lower() == ".mjz" else _unpack(archive, target)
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
    for elements, attribute, field in _INTEGER_FIELDS:
        for element in getattr(spec, elements):
            value = getattr(model, field)[element.id]
            if value != getattr(compiled, field)[element.id]:
                setattr(element, attribute, type(getattr(element, attribute))(int(value)))
    spec.compile()
    return spec


def _unpack(archive: Path, target: Path) -> Path:
    """Move the assets into a folder beside `target`, and give the XML that refers to them."""
    unpacked = archive.parent / "unpacked"
    with zipfile.ZipFile(archive) as files:
        files.extractall(unpacked)
    (main,) = unpacked.glob("*.xml")
    root = ElementTree.parse(main).getroot()
    compiler = root.find("compiler")
    folders = {} if compiler is None else dict(compiler.attrib)
    for element in root.iterfind("asset/*"):
        kind = "texturedir" if element.tag == "texture" else "meshdir"
        for attribute, file in element.items():
            if attribute.startswith("file"):
                source = unpacked / folders.get(kind, "") / file
                element.set(attribute, _keep_beside(source, target))
    for name in ("meshdir", "texturedir") if compiler is not None else ():
        compiler.attrib.pop(name, None)  # type: ignore[union-attr]
    staged = archive.with_suffix(".xml")
    ElementTree.ElementTree(root).write(staged, encoding="utf-8")
    return staged


def _keep_beside(source: Path, target: Path) -> str:
    """Assets are named by content, so a save never changes what an earlier XML refers to."""
    digest = hashlib.sha256(source.read_bytes()).hexdigest()[:12]
    relative = f"{target.stem}_assets/{source.stem}-{digest}{source.suffix}"
    kept = target.parent / relative
    kept.parent.mkdir(exist_ok=True)
    Path(shutil.copy(source, source.with_suffix(".staged"))).replace(kept)
    return relative
