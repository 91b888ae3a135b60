"""Builds a spec from URDF: a body for every link, fixed ones included."""

from pathlib import Path

import mujoco
import pinocchio as pin

from mjkin.errors import SceneError, listed, unknown_name
from mjkin.scene.files.documents import Element
from mjkin.scene.files.engine import Listing
from mjkin.scene.files.search import FileSearch
from mjkin.scene.files.urdf.inertias import add_inertias
from mjkin.scene.files.urdf.joints import add_joints
from mjkin.scene.files.urdf.links import Link, origin_of
from mjkin.scene.files.urdf.shapes import Shapes
from mjkin.spatial import mujoco_quat

# Paths, angles and masses are settled here, so only these of a URDF's own settings are passed on.
_COMPILER_SETTINGS = ("boundmass", "boundinertia", "settotalmass")
_MOST_LINKS_IN_A_ROW = 390  # so that the model can be saved as MJCF and read again


def read_urdf(
    root: Element, search: FileSearch, listing: Listing, repairs: list[str]
) -> mujoco.MjSpec:
    """The spec for a `<robot>` element."""
    spec = _empty_spec(root, listing, repairs)
    links = _tree(root)
    for link in links:
        _add_body(spec, link, listing, repairs)
    add_joints(spec, links, listing, repairs)
    meshdir = Path(root.child("mujoco").child("compiler").get("meshdir", ""))
    shapes = Shapes(spec, root, search, meshdir, listing)
    for link in links:
        shapes.add(link)
    repairs += shapes.repairs()
    with listing.reporting():
        repairs += add_inertias(spec, links)
    return spec


def _empty_spec(root: Element, listing: Listing, repairs: list[str]) -> mujoco.MjSpec:
    """A spec with what the file's `<mujoco>` extension asks for."""
    model = root.beside("mujoco")
    model.set("model", root.get("name") or root.file.stem)
    ignored = []
    for element in root.children("mujoco/*"):
        if element.tag == "compiler":
            compiler = element.beside("compiler")
            compiler.attrib = {k: v for k, v in element.items() if k in _COMPILER_SETTINGS}
            model.append(compiler)
            if compiler.attrib:
                repairs.append(f"The file's own {listed(compiler.attrib)} may change its masses.")
        elif element.tag in ("option", "size"):
            model.append(element)
        else:
            ignored.append(element.tag)
    if ignored:
        repairs.append(f"In <mujoco>, {listed(ignored)} had no effect, as in MuJoCo itself.")
    with listing.reporting():
        spec = mujoco.MjSpec.from_string(listing.text(model))
    spec.compiler.degree = False
    return spec


def _tree(root: Element) -> list[Link]:
    """The links, each after its parent, siblings in the order of their joints."""
    links = {name: Link(name, element) for name, element in _by_name(root, "link").items()}
    if not links:
        raise root.error("The <robot> has no <link>. Give the URDF, not an SRDF or a part of it.")
    for name, joint in _by_name(root, "joint").items():
        parent, child = (_linked(joint.child(end), links) for end in ("parent", "child"))
        if child.joint is not None:
            raise joint.error(
                f"The link {child.name!r} is the child of both {child.joint.get('name')!r} and "
                f"{name!r}. URDF has no closed loops: remove one, or use MJCF."
            )
        child.joint, child.parent = joint, parent
        parent.children.append(child)
    roots = [link for link in links.values() if link.parent is None]
    if len(roots) > 1:
        raise roots[1].element.error(
            f"No joint leads to the links {listed(link.name for link in roots)}, and only one can "
            "be the root. Join the others to it, or remove them."
        )
    ordered = roots[0].subtree() if roots else []
    if stranded := [link for link in links.values() if link not in set(ordered)]:
        raise stranded[0].element.error(
            f"The joints between {listed(link.name for link in stranded)} form a loop. Check "
            "their <parent> and <child>."
        )
    depth: dict[Link | None, int] = {None: 0}
    for link in ordered:
        depth[link] = depth[link.parent] + 1
        if depth[link] > _MOST_LINKS_IN_A_ROW:
            raise link.element.error(f"The limit is {_MOST_LINKS_IN_A_ROW} links in a row.")
    return ordered


def _by_name(root: Element, tag: str) -> dict[str, Element]:
    elements: dict[str, Element] = {}
    for element in root.children(tag):
        name = element.required("name")
        if name in elements:
            raise element.error(
                f"There is already a {tag} named {name!r} ({elements[name].place}). Rename one."
            )
        elements[name] = element
    return elements


def _linked(end: Element, links: dict[str, Link]) -> Link:
    name = end.required("link")
    if name == "world" and end.tag == "parent":  # Gazebo lets it go undeclared
        links.setdefault(name, Link(name, end.beside("link")))
    if name not in links:
        raise end.error(unknown_name("link", name, links))
    return links[name]


def _add_body(spec: mujoco.MjSpec, link: Link, listing: Listing, repairs: list[str]) -> None:
    if link.parent is None and link.name == "world":
        link.body = spec.worldbody
        return
    name = link.name
    if name == "world":
        name = "world_link"
        repairs.append(f"The link 'world' is not the root, so it was renamed {name!r}.")
    parent = link.parent.body if link.parent else spec.worldbody
    parent_T_link = pin.SE3.Identity() if link.joint is None else origin_of(link.joint)
    if link.joint_type == "floating":  # MuJoCo has free joints only right under the world
        for above in link.ancestors():
            if above.moves:
                raise link.element.error(
                    f"The link {name!r} floats, but hangs from {above.name!r}, which moves. "
                    "Make it a model of its own."
                )
            if above.joint is not None:
                parent_T_link = origin_of(above.joint) * parent_T_link
        parent = spec.worldbody
    try:
        link.body = parent.add_body(
            name=name, pos=parent_T_link.translation, quat=mujoco_quat(parent_T_link)
        )
    except ValueError as error:
        raise SceneError(f"{link.element.place}: {error}") from None
    link.body.info = listing.mark(link.element)
