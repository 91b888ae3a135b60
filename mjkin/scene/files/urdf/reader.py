"""Builds a spec from URDF: a body for every link, fixed ones included."""

import mujoco
import pinocchio as pin

from mjkin.scene.files.meshes.library import unused_name
from mjkin.scene.files.notes import Notes
from mjkin.scene.files.search import FileSearch
from mjkin.scene.files.urdf.extension import empty_spec, import_settings
from mjkin.scene.files.urdf.inertias import add_inertias
from mjkin.scene.files.urdf.joints import add_joints
from mjkin.scene.files.urdf.links import Link, link_tree, origin_of
from mjkin.scene.files.urdf.schema import note_unread
from mjkin.scene.files.urdf.shapes import Shapes
from mjkin.scene.files.xml.documents import Element
from mjkin.scene.files.xml.source_map import SourceMap
from mjkin.spatial import mujoco_quat


def read_urdf(
    root: Element, search: FileSearch, source_map: SourceMap, notes: Notes
) -> mujoco.MjSpec:
    """The spec for a `<robot>` element."""
    note_unread(root, notes)
    spec, settings = empty_spec(root, source_map, notes), import_settings(root)
    links = link_tree(root, notes)
    for link in links:
        if link.name == "world" and link.parent is not None:
            link.name = unused_name({each.name: each for each in links}.get, "world_link")
            notes.repair(f"The link 'world' is not the root, so it was renamed {link.name!r}.")
        link.body = spec.worldbody if link.name == "world" else _add_body(spec, link)
        link.body.info = source_map.mark(link.element)
    add_joints(spec, links, source_map, notes)
    shapes = Shapes(spec, root, search, settings, source_map, notes)
    for link in links:
        shapes.add(link)
    shapes.report_unread_visuals()
    with source_map.translating_errors():
        add_inertias(links, notes, from_geoms=settings.inertia_from_geoms)
    return spec


def _add_body(spec: mujoco.MjSpec, link: Link) -> mujoco.MjsBody:
    parent = link.parent.body if link.parent else spec.worldbody
    parent_T_link = pin.SE3.Identity() if link.joint is None else origin_of(link.joint)
    if link.is_free:  # MuJoCo has free joints only directly under the world
        for above in link.ancestors():
            if above.joint is not None:
                parent_T_link = origin_of(above.joint) * parent_T_link
        parent = spec.worldbody
    return parent.add_body(
        name=link.name, pos=parent_T_link.translation, quat=mujoco_quat(parent_T_link)
    )
