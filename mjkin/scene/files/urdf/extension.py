"""The `<mujoco>` element, with which a URDF sets MuJoCo's options."""

from dataclasses import dataclass
from pathlib import Path

import mujoco

from mjkin.errors import SceneError
from mjkin.scene.files.notes import Notes
from mjkin.scene.files.xml.documents import Element
from mjkin.scene.files.xml.source_map import SourceMap

_MASS_SETTINGS = ("boundmass", "boundinertia", "settotalmass")
_READ_BY_US = ("meshdir", "assetdir", "strippath", "inertiafromgeom")


@dataclass(frozen=True)
class ImportSettings:
    """The settings of `<compiler>` that the URDF reader applies itself."""

    meshdir: Path
    strip_path: bool
    inertia_from_geoms: bool


def import_settings(robot: Element) -> ImportSettings:
    """What a `<robot>` sets, with MJCF's defaults for the rest."""
    values = {k: v for compiler in robot.children("mujoco/compiler") for k, v in compiler.items()}
    return ImportSettings(
        Path(values.get("meshdir", values.get("assetdir", ""))),
        values.get("strippath") == "true",
        values.get("inertiafromgeom") == "true",
    )


def empty_spec(robot: Element, source_map: SourceMap, notes: Notes) -> mujoco.MjSpec:
    """A spec without bodies, with the options, sizes and mass settings of a `<robot>`."""
    model = robot.virtual("mujoco")
    model.set("model", robot.get("name") or robot.file.stem)

    def parse() -> mujoco.MjSpec:
        with source_map.translating_errors():
            return mujoco.MjSpec.from_string(source_map.text(model))

    def copy_accepted(source: Element, parent: Element) -> None:
        """In a URDF, MuJoCo itself skips the attributes that it does not know."""
        copy = source.virtual(source.tag)
        parent.append(copy)
        for name, value in source.items():
            if source.tag == "compiler" and name not in _MASS_SETTINGS:
                if name not in _READ_BY_US:
                    notes.unused(f"{name}= of <compiler> ({source.short_place})")
                continue
            copy.set(name, value)
            try:
                parse()
            except SceneError as error:
                del copy.attrib[name]
                notes.repair(f"{name}= of <{source.tag}> is ignored. {error}")
        if source.tag == "compiler":
            for name in copy.attrib:
                notes.repair("The file's own {} may change its masses.", name)
        for child in source.children():
            if (source.tag, child.tag) == ("option", "flag"):
                copy_accepted(child, copy)
            else:
                notes.unused(f"<{child.tag}> ({child.short_place})")

    for element in robot.children("mujoco/*"):
        if element.tag in ("compiler", "option", "size"):
            copy_accepted(element, model)
        else:
            notes.repair("In <mujoco>, {} had no effect, as in MuJoCo itself.", element.tag)
    spec = parse()
    spec.compiler.degree = False
    return spec
