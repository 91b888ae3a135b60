"""URDF visuals and collisions as geoms, with their meshes and colours."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from mjkin.errors import SceneError, listed, unknown_name
from mjkin.scene.files.documents import Element
from mjkin.scene.files.engine import Listing
from mjkin.scene.files.meshes.reader import is_plain_stl, read_mesh
from mjkin.scene.files.meshes.surfaces import Surface, merged
from mjkin.scene.files.search import FileSearch
from mjkin.scene.files.urdf.links import Link, origin_of
from mjkin.spatial import Array, mujoco_quat

_VISUAL_GROUP, _HIDDEN_GROUP = 2, 3
_GREY = (0.7, 0.7, 0.7, 1.0)
_PRIMITIVES = {
    "box": mujoco.mjtGeom.mjGEOM_BOX,
    "sphere": mujoco.mjtGeom.mjGEOM_SPHERE,
    "cylinder": mujoco.mjtGeom.mjGEOM_CYLINDER,
    "capsule": mujoco.mjtGeom.mjGEOM_CAPSULE,
}
_MOST_HULLS = 256
_SUSPICIOUS_SIZE = 20.0  # m

_EMPTY = "Shapes of {} have no extent and were left out."
_HUGE = 'Meshes of {} are over 20 m across. If they are in mm, add scale="0.001 0.001 0.001".'


class Shapes:
    """Adds the geoms of links to a spec, sharing meshes and textures between them."""

    def __init__(
        self,
        spec: mujoco.MjSpec,
        robot: Element,
        search: FileSearch,
        meshdir: Path,
        listing: Listing,
    ) -> None:
        self._spec, self._search, self._listing = spec, search, listing
        self._folder, self._meshdir = robot.file.parent, meshdir
        self._strip = robot.child("mujoco").child("compiler").get("strippath") == "true"
        # A material is defined at the top, or by any visual; the top wins, then the first.
        defined = [*robot.children("material"), *robot.children("link/visual/material")]
        self._materials = {m.get("name"): m for m in reversed(defined) if len(m) and m.get("name")}
        self._meshes: dict[tuple, list[tuple[str, Surface]]] = {}
        self._textures: dict[Path, dict[str, Any]] = {}
        self._names: set[tuple[str, str]] = set()
        self._findings: defaultdict[str, list[str]] = defaultdict(list)
        self._unread: list[tuple[str, SceneError]] = []

    def add(self, link: Link) -> None:
        """Add a link's geoms. Without a visual, its collision shapes are what is shown."""
        for visual in link.element.children("visual"):
            try:
                self._add_geoms(link, visual, contype=0, conaffinity=0, group=_VISUAL_GROUP)
            except SceneError as error:  # no reason to refuse a robot
                self._unread.append((link.name, error))
        # A link that never had a visual, in a file that has them, is a helper shape.
        meant_to_show = link.element.children("visual") or not self._beside_visuals(link)
        group = 0 if meant_to_show and not link.body.geoms else _HIDDEN_GROUP
        for collision in link.element.children("collision"):
            self._add_geoms(link, collision, group=group)

    def repairs(self) -> list[str]:
        """What was left out or looks wrong."""
        found = [
            text.format(listed(dict.fromkeys(names))) for text, names in self._findings.items()
        ]
        if self._unread:
            names = listed(dict.fromkeys(name for name, _ in self._unread))
            found.append(f"Visuals of {names} were left out. The first: {self._unread[0][1]}")
        return found

    @staticmethod
    def _beside_visuals(link: Link) -> bool:
        return not link.moves and bool(link.parent and link.parent.element.children("visual"))

    def _add_geoms(self, link: Link, element: Element, **attributes: Any) -> None:
        link_T_shape = origin_of(element)
        material = self._material(link, element)
        colour = _colour(material)
        shapes = element.child("geometry").children()
        looks: list[dict[str, Any]] = []
        if shapes and shapes[0].tag == "mesh":
            for name, surface in self._mesh(link, shapes[0], element.tag):
                look = {"type": mujoco.mjtGeom.mjGEOM_MESH, "meshname": name}
                # As in RViz, a mesh's own colours win.
                look["rgba"] = surface.rgba or colour
                looks.append(look | self._texture(surface.image) if surface.image else look)
        elif shapes and (size := _size(shapes[0])).all():
            size.resize(3, refcheck=False)
            looks.append({"type": _PRIMITIVES[shapes[0].tag], "size": size, "rgba": colour})
        if not looks:
            self._findings[_EMPTY].append(link.name)
        for look in looks:
            geom = link.body.add_geom(
                name=self._unused("geom", element.get("name") or f"{link.name}_{element.tag}"),
                pos=link_T_shape.translation,
                quat=mujoco_quat(link_T_shape),
                density=0,
                **look | attributes,
            )
            geom.info = self._listing.mark(element)

    def _material(self, link: Link, element: Element) -> Element:
        """A collision shape takes the colour of its link's visual, in case it is shown."""
        visual = element if element.tag == "visual" else link.element.child("visual")
        material = visual.child("material")
        return material if len(material) else self._materials.get(material.get("name"), material)

    def _mesh(self, link: Link, element: Element, role: str) -> list[tuple[str, Surface]]:
        reference = element.required("filename")
        if self._strip:
            reference = reference.replace("\\", "/").rpartition("/")[2]
        scale = _scale(element)
        try:
            folders = [self._folder / self._meshdir, self._folder, element.file.parent]
            file = self._search.find(reference, folders)
            surfaces = read_mesh(file)
        except SceneError as error:
            raise element.error(f"The {role} mesh {error}") from None
        key = (file, *scale, role if file.suffix.lower() != ".stl" else "")
        if key not in self._meshes:
            # MuJoCo collides hulls. The objects of an OBJ are how convex pieces are shipped.
            in_pieces = file.suffix.lower() == ".obj" and len(surfaces) <= _MOST_HULLS
            if role == "collision" and surfaces:
                groups = [[surface] for surface in surfaces] if in_pieces else [list(surfaces)]
                surfaces = tuple(map(merged, groups))
            self._meshes[key] = [
                made
                for surface in (surfaces if scale.all() else ())
                if (made := self._add_mesh(file, surface, scale, element))
            ]
        if any(np.ptp(s.vertices, axis=0).max() > _SUSPICIOUS_SIZE for _, s in self._meshes[key]):
            self._findings[_HUGE].append(link.name)
        return self._meshes[key]

    def _add_mesh(
        self, file: Path, surface: Surface, scale: Array, element: Element
    ) -> tuple[str, Surface] | None:
        scaled = surface.scaled(scale)
        solid = scaled.solid()
        if solid is None:
            return None
        mesh = self._spec.add_mesh(name=self._unused("mesh", file.stem))
        mesh.info = self._listing.mark(element)
        # Masses never come from here, and this is the one way that accepts an open surface.
        mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
        if solid is scaled and is_plain_stl(file):
            mesh.file, mesh.scale = str(file), scale
        else:
            mesh.uservert, mesh.userface = _flat(solid.vertices, solid.faces)
            if solid.normals:
                mesh.usernormal, mesh.userfacenormal = _flat(*solid.normals)
            if solid.uv:
                mesh.usertexcoord, mesh.userfacetexcoord = _flat(*solid.uv)
        return mesh.name, solid

    def _texture(self, file: Path) -> dict[str, Any]:
        """How a geom shows an image. MuJoCo reads only PNG; another gives its mean colour."""
        from PIL import Image

        if file not in self._textures:
            try:
                with Image.open(file) as image:
                    is_png = image.format == "PNG"
                    mean = np.asarray(image.convert("RGB").resize((1, 1), Image.Resampling.BOX))
            except (OSError, Image.DecompressionBombError):
                return {}
            self._textures[file] = {"rgba": (*mean[0, 0] / 255, 1)}
            if is_png:
                name = self._unused("texture", file.stem)
                texture = self._spec.add_texture(name=name, type=mujoco.mjtTexture.mjTEXTURE_2D)
                texture.file, texture.content_type = str(file), "image/png"
                material = self._spec.add_material(name=name)
                material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
                self._textures[file] = {"material": name, "rgba": (1, 1, 1, 1)}
        return self._textures[file]

    def _unused(self, kind: str, wanted: str) -> str:
        name, count = wanted, 1
        while (kind, name) in self._names:
            count += 1
            name = f"{wanted}_{count}"
        self._names.add((kind, name))
        return name


def _flat(values: np.ndarray, indices: np.ndarray) -> tuple[list[float], list[int]]:
    return values.ravel().tolist(), indices.ravel().tolist()


def _scale(mesh: Element) -> Array:
    if len(mesh.get("scale", "").split()) == 1:
        return np.full(3, mesh.number("scale"))
    return mesh.numbers("scale", 3, (1, 1, 1))


def _size(shape: Element) -> Array:
    if shape.tag not in _PRIMITIVES:
        raise shape.error(unknown_name("shape", shape.tag, [*_PRIMITIVES, "mesh"]))
    if shape.tag == "box":
        size = shape.numbers("size", 3) / 2
    elif shape.tag == "sphere":
        size = shape.numbers("radius", 1)
    else:
        size = np.array([shape.number("radius"), shape.number("length") / 2])
    return np.abs(size)  # macros that mirror a part negate its sizes too


def _colour(material: Element) -> tuple[float, ...]:
    colour = material.child("color")
    try:
        rgba = np.array(colour.any_numbers("rgba"))
    except SceneError:
        return _GREY
    if len(rgba) not in (3, 4) or not np.isfinite(rgba).all():
        return _GREY
    rgb = rgba[:3] / 255 if rgba[:3].max() > 2 else rgba[:3]
    return tuple(np.clip([*rgb, rgba[3] if len(rgba) == 4 else 1], 0, 1))
