"""URDF visuals and collisions as geoms, with their meshes and colours."""

from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from mjkin.errors import SceneError, listed, unknown_name
from mjkin.scene.files.meshes.library import (
    HIDDEN_GROUP,
    VISUAL_GROUP,
    add_mesh,
    geom_look,
    unused_name,
)
from mjkin.scene.files.meshes.reader import read_mesh
from mjkin.scene.files.meshes.surfaces import SUSPICIOUS_SIZE, Surface, merged
from mjkin.scene.files.notes import Notes
from mjkin.scene.files.search import FileSearch
from mjkin.scene.files.urdf.extension import ImportSettings
from mjkin.scene.files.urdf.links import Link, origin_of
from mjkin.scene.files.xml.documents import Element
from mjkin.scene.files.xml.source_map import SourceMap
from mjkin.spatial import Array, mujoco_quat

_GREY = (0.7, 0.7, 0.7, 1.0)
_PRIMITIVES = {
    "box": mujoco.mjtGeom.mjGEOM_BOX,
    "sphere": mujoco.mjtGeom.mjGEOM_SPHERE,
    "cylinder": mujoco.mjtGeom.mjGEOM_CYLINDER,
    "capsule": mujoco.mjtGeom.mjGEOM_CAPSULE,
}
_SHAPES = (*_PRIMITIVES, "mesh")
_MAX_HULLS = 256

_EMPTY = "Shapes of {} have no extent and were left out."
_HUGE = 'Meshes of {} are over 20 m across. If they are in mm, add scale="0.001 0.001 0.001".'


class Shapes:
    """Adds the geoms of links to a spec, sharing meshes and textures between them."""

    def __init__(
        self,
        spec: mujoco.MjSpec,
        robot: Element,
        search: FileSearch,
        settings: ImportSettings,
        source_map: SourceMap,
        notes: Notes,
    ) -> None:
        self._spec, self._search, self._settings = spec, search, settings
        self._source_map, self._notes = source_map, notes
        self._folder = robot.file.parent
        # A material is defined under <robot> or by any visual. The first definition counts.
        defined = [*robot.children("material"), *robot.children("link/visual/material")]
        self._materials = {m.get("name"): m for m in reversed(defined) if len(m) and m.get("name")}
        self._meshes: dict[tuple, list[tuple[str, Surface]]] = {}
        self._unread: list[tuple[str, SceneError]] = []

    def add(self, link: Link) -> None:
        """Add a link's geoms. Without a visual, its collision shapes are what is shown."""
        for visual in link.element.children("visual"):
            try:
                self._add_geoms(link, visual, contype=0, conaffinity=0, group=VISUAL_GROUP)
            except SceneError as error:
                self._unread.append((link.name, error))
        group = HIDDEN_GROUP if link.body.geoms or _is_collision_proxy(link) else 0
        for collision in link.element.children("collision"):
            self._add_geoms(link, collision, group=group)

    def report_unread_visuals(self) -> None:
        """Note the visuals that were left out, in one sentence: they mostly share their cause."""
        if self._unread:
            names = listed(dict.fromkeys(name for name, _ in self._unread))
            self._notes.repair(f"Visuals of {names} were left out. The first: {self._unread[0][1]}")

    def _add_geoms(self, link: Link, element: Element, **attributes: Any) -> None:
        link_T_shape, colour = origin_of(element), self._colour(link, element)
        written = element.child("geometry").children()
        shape = next((each for each in written if each.tag in _SHAPES), None)
        if written and shape is None:
            self._notes.repair(
                f"A {element.tag} of {link.name!r} was left out ({element.short_place}). "
                f"{unknown_name('shape', written[0].tag, _SHAPES)}"
            )
            return
        geoms: list[tuple[dict[str, Any], Surface | None]] = []
        if shape is not None and shape.tag == "mesh":
            for name, surface in self._meshes_of(link, shape, element.tag):
                look = geom_look(self._spec, surface, colour)
                geoms.append(
                    (look | {"type": mujoco.mjtGeom.mjGEOM_MESH, "meshname": name}, surface)
                )
        elif shape is not None and (size := _size(shape)).all():
            padded = np.pad(size, (0, 3 - len(size)))
            geoms.append(({"type": _PRIMITIVES[shape.tag], "size": padded, "rgba": colour}, None))
        if not geoms:
            self._notes.repair(_EMPTY, link.name)
        for own_attributes, triangles in geoms:
            geom = link.body.add_geom(
                name=unused_name(
                    self._spec.geom, element.get("name") or f"{link.name}_{element.tag}"
                ),
                pos=link_T_shape.translation,
                quat=mujoco_quat(link_T_shape),
                density=0,
                **own_attributes | attributes,
            )
            geom.info = self._source_map.mark(element)
            if triangles is not None:
                link.surfaces[geom.name] = triangles

    def _colour(self, link: Link, element: Element) -> tuple[float, ...]:
        """A collision shape takes the colour of its link's visual, in case it is shown."""
        visual = element if element.tag == "visual" else link.element.child("visual")
        material = visual.child("material")
        if not len(material) and (name := material.get("name")):
            if name not in self._materials:
                self._notes.unused(f"the undefined material {name!r}")
            material = self._materials.get(name, material)
        colour = material.child("color")
        rgba = _rgba(colour)
        if rgba is None and colour.attrib:
            self._notes.unused(f"the faulty <color> ({colour.short_place})")
        return rgba or _GREY

    def _meshes_of(self, link: Link, element: Element, role: str) -> list[tuple[str, Surface]]:
        """The name and the triangles of each mesh asset that a `<mesh>` becomes."""
        if element.get("filename") == "":  # what CAD exporters write for a link without a shape
            return []
        reference, scale = element.required("filename"), _scale(element)
        if self._settings.strip_path:
            reference = reference.replace("\\", "/").rpartition("/")[2]
        try:
            folders = [self._folder / self._settings.meshdir, self._folder, element.file.parent]
            file = self._search.find_asset(reference, folders)
            mesh = read_mesh(file)
        except SceneError as error:
            raise element.error(f"The {role} mesh {error}") from None
        mesh.report_skipped(self._notes)
        key = (file, *scale, role if file.suffix.lower() != ".stl" else "")
        if key not in self._meshes:
            surfaces = _hulls(file, mesh.surfaces) if role == "collision" else mesh.surfaces
            self._meshes[key] = []
            for surface in surfaces if scale.all() else ():
                if thick := surface.scaled(scale).with_thickness():
                    asset = add_mesh(self._spec, file.stem, thick)
                    asset.info = self._source_map.mark(element)
                    self._meshes[key].append((asset.name, thick))
        if any(surface.size > SUSPICIOUS_SIZE for _, surface in self._meshes[key]):
            self._notes.repair(_HUGE, link.name)
        return self._meshes[key]


def _is_collision_proxy(link: Link) -> bool:
    """Whether it only adds collision shapes to its parent, which has the visuals."""
    if link.moves or link.parent is None or link.element.children("visual"):
        return False
    return bool(link.parent.element.children("visual"))


def _hulls(file: Path, surfaces: tuple[Surface, ...]) -> tuple[Surface, ...]:
    """MuJoCo collides each mesh's hull. Vendors ship convex pieces as the objects of one OBJ."""
    if file.suffix.lower() == ".obj" and len(surfaces) <= _MAX_HULLS:
        return tuple(merged([surface]) for surface in surfaces)
    return (merged(surfaces),) if surfaces else ()


def _scale(mesh: Element) -> Array:
    if len(mesh.get("scale", "").split()) == 1:
        return np.full(3, mesh.number("scale"))
    return mesh.numbers("scale", 3, (1, 1, 1))


def _size(shape: Element) -> Array:
    if shape.tag == "box":
        size = shape.numbers("size", 3) / 2
    elif shape.tag == "sphere":
        size = shape.numbers("radius", 1)
    else:
        size = np.array([shape.number("radius"), shape.number("length") / 2])
    return np.abs(size)  # macros that mirror a part negate its sizes too


def _rgba(colour: Element) -> tuple[float, ...] | None:
    try:
        rgba = np.array(colour.any_numbers("rgba"))
    except SceneError:
        return None
    if len(rgba) not in (3, 4) or not np.isfinite(rgba).all():
        return None
    rgb = rgba[:3] / 255 if rgba[:3].max() > 2 else rgba[:3]
    return tuple(np.clip([*rgb, rgba[3] if len(rgba) == 4 else 1], 0, 1))
