"""Notes all in a URDF that is not read. ROS skips unknown names, so a typo goes unnoticed there."""

import difflib

from mjkin.scene.files.notes import Notes
from mjkin.scene.files.xml.documents import Element

_SHAPES = "box sphere cylinder capsule mesh"
# For each element, the attributes and the children that are read.
_READ = {
    "robot": ("name version", "link joint material mujoco"),
    "link": ("name", "inertial visual collision"),
    "inertial": ("", "origin mass inertia"),
    "origin": ("xyz rpy quat_xyzw", ""),
    "mass": ("value", ""),
    "inertia": ("ixx ixy ixz iyy iyz izz", ""),
    "visual": ("name", "origin geometry material"),
    "collision": ("name", "origin geometry"),
    "geometry": ("", _SHAPES),
    "box": ("size", ""),
    "sphere": ("radius", ""),
    "cylinder": ("radius length", ""),
    "capsule": ("radius length", ""),
    "mesh": ("filename scale", ""),
    "material": ("name", "color"),
    "color": ("rgba", ""),
    "joint": ("name type", "origin parent child axis limit dynamics mimic"),
    "parent": ("link", ""),
    "child": ("link", ""),
    "axis": ("xyz", ""),
    "limit": ("lower upper effort velocity acceleration deceleration jerk", ""),
    "dynamics": ("damping friction", ""),
    "mimic": ("joint multiplier offset", ""),
}
_REPEATABLE = {"robot": "link joint material mujoco", "link": "visual collision"}
# Names that other programs define, which resemble URDF's own and are no typos.
_OTHER_NAMES = {
    "collision_checking",
    "self_collision_checking",
    "inertia_scaling",
    "iyx",
    "izx",
    "izy",
}
_SIMILARITY = 0.75


def note_unread(root: Element, notes: Notes) -> None:
    """Warn of names that look misspelt, misplaced or repeated, and list the rest as unused."""
    _check(root, notes, set())


def _check(element: Element, notes: Notes, reported: set[str]) -> None:
    attributes, children = (names.split() for names in _READ[element.tag])

    def report(what: str, where: Element, advice: str | None) -> None:
        if advice:
            notes.repair(f"{what} is ignored ({where.short_place}). {advice}")
        elif what not in reported:
            reported.add(what)
            notes.unused(f"{what} ({where.short_place})")

    advice: str | None
    for name in element.attrib:
        if name not in attributes and not name.startswith(("xmlns", "xsi:")):
            absent = [each for each in attributes if each not in element.attrib]
            if likely := _likely_name(name, absent):
                advice = f"Did you mean {likely}=?"
            else:
                advice = f"URDF has it as <{name}>." if name in children else None
            report(f"{name}= of <{element.tag}>", element, advice)
    if element.tag == "origin" and element.get("rpy") and element.get("quat_xyzw"):
        report("quat_xyzw= of <origin>", element, "Give either it or rpy=.")
    seen = set()
    for child in element.children():
        slot = "shape" if element.tag == "geometry" else child.tag
        if child.tag not in children:
            report(f"<{child.tag}>", child, _advice(child.tag, element.tag, children))
        elif slot in seen and child.tag not in _REPEATABLE.get(element.tag, "").split():
            report(f"<{child.tag}>", child, f"Only the first {slot} of a <{element.tag}> counts.")
        elif child.tag != "mujoco":
            seen.add(slot)
            _check(child, notes, reported)


def _advice(tag: str, parent: str, expected: list[str]) -> str | None:
    if tag.startswith("xacro:"):
        return "It is xacro that was never expanded; ROS skips it too."
    if tag in _READ and tag not in ("material", "color"):
        homes = [f"<{home}>" for home, (_, children) in _READ.items() if tag in children.split()]
        return f"It belongs in {' or '.join(homes) or 'a file of its own'}, not in <{parent}>."
    if likely := _likely_name(tag, expected):
        return f"Did you mean <{likely}>?"
    return None


def _likely_name(name: str, expected: list[str]) -> str | None:
    if ":" in name or name in _OTHER_NAMES:
        return None
    anagrams = [each for each in expected if sorted(each) == sorted(name.lower())]
    # One wrong letter in three leaves two thirds.
    cutoff = 0.65 if len(name) == 3 else _SIMILARITY
    return next(iter(anagrams + difflib.get_close_matches(name.lower(), expected, 1, cutoff)), None)
