"""Rewrites COLLADA as exporters write it, and as assimp reads it, into what pycollada accepts.

pycollada drops a whole geometry, or the node that shows it, over any one thing that it does not
know. So all that is not needed is taken out first.
"""

from collections.abc import Collection
from xml.etree.ElementTree import Element, SubElement

import numpy as np

LINES = ("<lines>", "<linestrips>")

_FACES = ("triangles", "polylist", "polygons", "tristrips", "trifans")
_NOT_SHAPES = (
    "library_animations", "library_cameras", "library_controllers", "library_lights",
    "instance_camera", "instance_light", "asset", "extra", "evaluate_scene",
)  # fmt: skip
_NUMBERS = ("float_array", "matrix", "translate", "rotate", "scale", "color", "float")


def clean_up(root: Element) -> list[str]:
    """Reduce a document to its faces, their placement and their looks; say which shapes went."""
    for element in root.iter():
        element.tag = element.tag.rpartition(":")[2]
        element.attrib = {k: v for k, v in element.items() if ":" not in k and k != "xmlns"}
    _replace_controllers(root)
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if child.tag not in _NOT_SHAPES]
        if parent.tag in _NUMBERS and parent.text:  # exporters write in the user's locale
            parent.text = parent.text.replace(", ", " ").replace(",", ".")
    skipped = []
    for geometry in root.iterfind("library_geometries/geometry"):
        skipped += [f"<{child.tag}>" for child in geometry if child.tag != "mesh"]
        for mesh in geometry.iterfind("mesh"):
            skipped += _keep_faces(mesh)
    return list(dict.fromkeys(skipped))


def remove_material_bindings(root: Element, keep: Collection[str]) -> None:
    """Unbind every material but those with an id in `keep`."""
    for bindings in root.iterfind(".//bind_material/technique_common"):
        bindings[:] = [each for each in bindings if each.get("target", "").lstrip("#") in keep]


def keep_only_positions(mesh: Element) -> None:
    """Remove the normals, colours and texture coordinates of a `<mesh>`."""
    for vertices in mesh.iterfind("vertices"):
        vertices[:] = vertices.findall("input[@semantic='POSITION']")
    used = {each.get("source", "").lstrip("#") for each in mesh.iterfind("vertices/input")}
    mesh[:] = [child for child in mesh if child.tag != "source" or child.get("id") in used]
    for faces in (child for child in mesh if child.tag in _FACES):
        inputs = faces.findall("input")
        stride = 1 + max((int(each.get("offset", 0)) for each in inputs), default=0)
        for each in inputs:
            if each.get("semantic") != "VERTEX":
                faces.remove(each)
                continue
            for indices in faces.iterfind("p"):
                indices.text = " ".join(
                    (indices.text or "").split()[int(each.get("offset", 0)) :: stride]
                )
            each.set("offset", "0")


def _keep_faces(mesh: Element) -> list[str]:
    skipped = []
    for child in list(mesh):
        if child.tag == "source":
            _make_source_plain(child)
        elif child.tag != "vertices":
            for polygon in child.findall("ph"):
                child.remove(polygon)
                child.extend(polygon.findall("p"))
                skipped.append("the holes of polygons")
            is_empty = not any((indices.text or "").strip() for indices in child.iterfind("p"))
            if is_empty or child.tag not in _FACES:
                mesh.remove(child)
                skipped += [] if is_empty else [f"<{child.tag}>"]
    return skipped


def _make_source_plain(source: Element) -> None:
    """pycollada reads neither an accessor's offset and stride, nor one without named parameters."""
    array, accessor = source.find("float_array"), source.find("technique_common/accessor")
    if array is None or accessor is None:
        return
    names = [parameter.get("name") or "" for parameter in accessor.iterfind("param")]
    stride, offset = int(accessor.get("stride", len(names) or 3)), int(accessor.get("offset", 0))
    if offset or stride != len(names) or not all(names):
        width = min(len(names) or stride, stride, 3)
        values = np.array((array.text or "").split()[offset:])
        values = np.append(values, ["0"] * (-len(values) % stride)).reshape(-1, stride)
        array.text = " ".join(values[: int(accessor.get("count", len(values))), :width].ravel())
        accessor[:] = [Element("param", name=axis) for axis in ("XYZ" if width == 3 else "ST")]


def _replace_controllers(root: Element) -> None:
    """A skinned or morphed mesh is shown undeformed, at the node that holds it."""
    bases = {
        f"#{controller.get('id')}": kind.get("source", "")
        for controller in root.iterfind("library_controllers/controller")
        for kind in controller
        if kind.tag in ("skin", "morph")
    }
    for node in list(root.iter("node")):
        for instance in node.findall("instance_controller"):
            url = instance.get("url", "")
            for _ in range(2):  # a skin may be of a morph
                url = f"#{bases.get(url, url).lstrip('#')}"
            SubElement(node, "instance_geometry", url=url).extend(instance.findall("bind_material"))
            node.remove(instance)
