"""The tree of links that the parts of the URDF reader share."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pinocchio as pin

from mjkin.errors import listed, unknown_name
from mjkin.scene.files.meshes.surfaces import Surface
from mjkin.scene.files.notes import Notes
from mjkin.scene.files.xml.documents import Element

_ZERO = (0.0, 0.0, 0.0)
_MAX_DEPTH = 390  # so that the model can be saved as MJCF and read again
_LOOP = (
    "The joints {} close a loop, or lead to a link that already has a joint, and were left out. "
    "URDF has no closed loops: use <mimic> or MJCF."
)
_DETACHED = "No joints lead from the root to the links {}, so they were left out."


@dataclass(eq=False, repr=False)
class Link:
    """A link, the joint that leads to it, and the body and geoms that were made of it.

    Attributes:
        joint_type: The URDF type of its joint; the root counts as fixed.
        surfaces: The triangles of each of its mesh geoms, by the geom's name.
    """

    name: str
    element: Element
    joint: Element | None = None
    joint_type: str = "fixed"
    parent: "Link | None" = None
    children: list["Link"] = field(default_factory=list)
    body: Any = None
    surfaces: dict[str, Surface] = field(default_factory=dict)

    @property
    def moves(self) -> bool:
        """Whether it can move relative to its parent."""
        return self.joint_type != "fixed"

    @property
    def is_free(self) -> bool:
        """Whether it floats relative to the world."""
        return self.joint_type == "floating" and not any(link.moves for link in self.ancestors())

    def ancestors(self) -> Iterator["Link"]:
        """Its parent, and so on up to the root."""
        link = self.parent
        while link is not None:
            yield link
            link = link.parent

    def subtree(self, *, rigid: bool = False) -> list["Link"]:
        """Itself and the links below it, depth first; with `rigid`, only those fixed to it."""
        links, waiting = [], [self]
        while waiting:
            links.append(waiting.pop())
            waiting += [c for c in reversed(links[-1].children) if not (rigid and c.moves)]
        return links


def origin_of(element: Element) -> pin.SE3:
    """The pose in an element's `<origin>`."""
    origin = element.child("origin")
    position = origin.numbers("xyz", 3, _ZERO)
    if origin.get("quat_xyzw") and not origin.get("rpy"):
        quat = origin.numbers("quat_xyzw", 4)
        if not quat.any():
            raise origin.error("The quat_xyzw of <origin> is zero. No rotation is 0 0 0 1.")
        return pin.SE3(pin.Quaternion(quat).normalized().matrix(), position)
    return pin.SE3(pin.rpy.rpyToMatrix(origin.numbers("rpy", 3, _ZERO)), position)


def link_tree(robot: Element, notes: Notes) -> list[Link]:
    """The links, each after its parent, siblings in the order of their joints."""
    links = {name: Link(name, element) for name, element in _by_name(robot, "link").items()}
    if not links:
        raise robot.error("The <robot> has no <link>. Give the URDF, not an SRDF or a part of it.")
    joints = _by_name(robot, "joint")
    ends = {
        name: (_link_at(joint.child("parent"), links), _link_at(joint.child("child"), links))
        for name, joint in joints.items()
    }
    root = _root(list(links.values()), {child for _, child in ends.values()})
    kept = _spanning_tree(root, ends)
    for name, (parent, child) in ends.items():
        if name in kept:
            child.joint, child.parent = joints[name], parent
            child.joint_type = joints[name].required("type").lower()
            parent.children.append(child)
        else:
            notes.repair(_LOOP, name)
    depth: dict[Link | None, int] = {None: 0}
    ordered = root.subtree()
    for link in ordered:
        depth[link] = depth[link.parent] + 1
        if depth[link] > _MAX_DEPTH:
            raise link.element.error(f"The limit is {_MAX_DEPTH} links in a row.")
    for link in links.values():
        if link not in depth:
            notes.repair(_DETACHED, link.name)
    return ordered


def _root(links: list[Link], children: set[Link]) -> Link:
    roots = [link for link in links if link not in children]
    if not roots:
        raise links[0].element.error(
            f"The joints between {listed(link.name for link in links)} form a loop. Check their "
            "<parent> and <child>."
        )
    if len(roots) > 1:
        raise roots[1].element.error(
            f"No joint leads to the links {listed(link.name for link in roots)}, and only one can "
            "be the root. Join the others to it, or remove them."
        )
    return roots[0]


def _spanning_tree(root: Link, ends: dict[str, tuple[Link, Link]]) -> set[str]:
    """One joint for each link that can be reached. Of several, ROS keeps the last by name."""
    preferred = {ends[name][1]: name for name in sorted(ends)}
    leaving: dict[Link, list[str]] = {}
    for name, (parent, _) in ends.items():
        leaving.setdefault(parent, []).append(name)
    kept, reached = set(), {root}
    waiting = list(leaving.get(root, ()))
    fallbacks: list[str] = []
    while waiting or fallbacks:
        is_fallback = not waiting
        name = (waiting or fallbacks).pop()
        child = ends[name][1]
        if preferred[child] != name and not is_fallback:
            fallbacks.append(name)
        elif child not in reached:
            kept.add(name)
            reached.add(child)
            waiting += leaving.get(child, ())
    return kept


def _by_name(robot: Element, tag: str) -> dict[str, Element]:
    elements: dict[str, Element] = {}
    for element in robot.children(tag):
        name = element.required("name")
        if name in elements:
            raise element.error(
                f"There is already a {tag} named {name!r} ({elements[name].place}). Rename one."
            )
        elements[name] = element
    return elements


def _link_at(end: Element, links: dict[str, Link]) -> Link:
    name = end.required("link")
    if name == "world" and end.tag == "parent":  # Gazebo allows it to be undeclared
        links.setdefault(name, Link(name, end.virtual("link")))
    if name not in links:
        raise end.error(unknown_name("link", name, links))
    return links[name]
