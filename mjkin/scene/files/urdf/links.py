"""The tree of links that the parts of the URDF reader share."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pinocchio as pin

from mjkin.scene.files.documents import Element

_ZERO = (0.0, 0.0, 0.0)


@dataclass(eq=False, repr=False)
class Link:
    """A link, the joint that leads to it, and the body that was made of it."""

    name: str
    element: Element
    joint: Element | None = None
    parent: "Link | None" = None
    children: list["Link"] = field(default_factory=list)
    body: Any = None

    @property
    def joint_type(self) -> str:
        """The URDF type of its joint; the root counts as fixed."""
        return "fixed" if self.joint is None else self.joint.required("type").lower()

    @property
    def moves(self) -> bool:
        """Whether it can move against its parent."""
        return self.joint_type != "fixed"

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
    if origin.get("quat_xyzw"):
        quat = origin.numbers("quat_xyzw", 4)
        if not quat.any() or origin.get("rpy"):
            raise origin.error("Give <origin> either rpy or a quat_xyzw that is not zero.")
        return pin.SE3(pin.Quaternion(quat).normalized().matrix(), position)
    return pin.SE3(pin.rpy.rpyToMatrix(origin.numbers("rpy", 3, _ZERO)), position)
