"""Merge physics options. The `SceneSpec` has priority, then the first file to set each one."""

import enum
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

import mujoco
import numpy as np

from mjkin.errors import SceneError, unknown_name
from mjkin.scene.engine import as_scene_error, note, warn
from mjkin.scene.specs import SceneSpec
from mjkin.spatial import positive, vector

# In the order of mjOption, which numbers the bits of `MjSpec.authored.option`.
FIELDS = (
    "timestep", "impratio", "tolerance", "ls_tolerance", "noslip_tolerance", "ccd_tolerance",
    "sleep_tolerance", "gravity", "wind", "magnetic", "density", "viscosity", "o_margin",
    "o_solref", "o_solimp", "o_friction", "integrator", "cone", "jacobian", "solver",
    "iterations", "ls_iterations", "noslip_iterations", "ccd_iterations", "disableflags",
    "enableflags", "disableactuator", "sdf_initpoints", "sdf_iterations", "fricmix", "solmix",
)  # fmt: skip
_VALUES = [name for name in FIELDS if not name.startswith(("disable", "enable"))]
_FLAGS = {
    f"flag {name.split('_', 1)[1].lower()}": (mask, int(bit))
    for mask, bits in (("disableflags", mujoco.mjtDisableBit), ("enableflags", mujoco.mjtEnableBit))
    for name, bit in bits.__members__.items()
    if "_" in name
}
_KEYWORDS = {
    "integrator": ("Euler", "RK4", "implicit", "implicitfast", "discrete"),
    "cone": ("pyramidal", "elliptic"),
    "jacobian": ("dense", "sparse", "auto"),
    "solver": ("PGS", "CG", "Newton"),
}
_DISABLED_EFFECTS = {
    "flag actuation": "no command has any effect",
    "flag sensor": "force/torque sensors read nothing",
    "flag constraint": "there are no contacts, joint limits or equalities",
    "flag equality": "linkages and mimic joints come apart",
}


@dataclass
class Options:
    """What one source asks for. A flag's value is whether its bit is set."""

    label: str
    values: dict[str, Any]


def options_of(spec: mujoco.MjSpec, label: str) -> Options:
    """The options that a file states, or that were changed through MuJoCo's API."""
    default = mujoco.MjOption()
    values: dict[str, Any] = {}
    for name in _VALUES:
        value = np.array(getattr(spec.option, name)).tolist()
        stated = spec.authored.option >> FIELDS.index(name) & 1
        if stated or not np.array_equal(value, getattr(default, name)):
            values[name] = value
    for name, (mask, bit) in _FLAGS.items():
        if (getattr(spec.authored, mask) | getattr(spec.option, mask)) & bit:
            values[name] = bool(getattr(spec.option, mask) & bit)
    return Options(label, values)


def scene_options(scene: SceneSpec) -> Options:
    """The options of a `SceneSpec`, checked by MuJoCo's own parser."""
    given = dict(scene.options)
    for name, value in scene.options.items():
        is_switch = isinstance(value, bool) or str(value) in ("enable", "disable")
        if f"flag {name}" in _FLAGS and (name not in _VALUES or is_switch):  # gravity is both
            given[f"flag {name}"] = given.pop(name)
    for name in ("timestep", "gravity"):
        if name in given and getattr(scene, name) is not None:
            raise SceneError(f"{name} is set twice. Take it out of SceneSpec.options.")
    given["timestep"] = positive(scene.timestep, "SceneSpec.timestep, in seconds,", SceneError)
    if scene.gravity is not None:
        given["gravity"] = vector(scene.gravity, 3, "SceneSpec.gravity", SceneError)
    root = ElementTree.Element("mujoco")
    option = ElementTree.SubElement(root, "option")
    flags = ElementTree.SubElement(option, "flag")
    for name, value in given.items():
        if name not in _VALUES and name not in _FLAGS:
            raise unknown_name("physics option", name, [n.split()[-1] for n in (*_VALUES, *_FLAGS)])
        (flags if name in _FLAGS else option).set(name.split()[-1], _as_mjcf(name, value))
    with as_scene_error("SceneSpec.options"):
        parsed = mujoco.MjSpec.from_string(ElementTree.tostring(root, encoding="unicode"))
    return options_of(parsed, "the SceneSpec")


def _as_mjcf(name: str, value: Any) -> str:
    if name in _KEYWORDS:
        if isinstance(value, enum.Enum) or hasattr(value, "__members__"):
            return _KEYWORDS[name][int(value.value)]
        for keyword in _KEYWORDS[name]:
            if keyword.lower() == str(value).lower():
                return keyword
        raise unknown_name(name, value, _KEYWORDS[name])
    if isinstance(value, str):
        return value
    if name in _FLAGS:
        return "enable" if value else "disable"
    numbers = np.ravel(value)
    vector(numbers, numbers.size, f"SceneSpec.options[{name!r}]", SceneError)
    return " ".join(repr(number).removesuffix(".0") for number in numbers.tolist())


def merge_options(sources: Iterable[Options], notes: list[str]) -> dict[str, Any]:
    """The first value given for each option. Those that lose are noted."""
    winners: dict[str, Options] = {}
    for source in sources:
        for name, value in source.values.items():
            winner = winners.setdefault(name, source)
            if winner.values[name] != value:
                note(
                    notes,
                    f"Option {name}={_format_value(name, value)} of {source.label} is dropped: "
                    f"{winner.label} sets {_format_value(name, winner.values[name])}.",
                )
    merged = {name: source.values[name] for name, source in winners.items()}
    merged.setdefault("integrator", int(mujoco.mjtIntegrator.mjINT_IMPLICITFAST))
    merged["flag autoreset"] = True  # the disable bit: divergence raises, and does not restart
    if merged.pop("flag sleep", False):
        warn(
            notes,
            f"The sleep flag of {winners['flag sleep'].label} is dropped: a sleeping body would "
            "miss applied forces, and snapshots would not replay.",
        )
    for name, effect in _DISABLED_EFFECTS.items():
        if merged.get(name):
            warn(notes, f"The {name} is disabled by {winners[name].label}, so {effect}.")
    return merged


def note_dropped(options: Options, scene: dict[str, Any], notes: list[str]) -> None:
    """Note the options of a file that joins a running scene, whose own options stay."""
    default = mujoco.MjOption()
    for name, value in options.values.items():
        kept = scene.get(name, False if name in _FLAGS else getattr(default, name))
        if not np.array_equal(value, kept):
            note(
                notes,
                f"Option {name}={_format_value(name, value)} of {options.label} is dropped: "
                f"the running scene has {_format_value(name, kept)}.",
            )


def _format_value(name: str, value: Any) -> object:
    if name in _FLAGS:
        return "enable" if value == (_FLAGS[name][0] == "enableflags") else "disable"
    return _KEYWORDS[name][value] if name in _KEYWORDS else value


def set_options(spec: mujoco.MjSpec, values: dict[str, Any]) -> None:
    """Make `values` the only options of `spec` that differ from MuJoCo's defaults."""
    default = mujoco.MjOption()
    for name in FIELDS:
        setattr(spec.option, name, values.get(name, getattr(default, name)))
    for name, (mask, bit) in _FLAGS.items():
        if values.get(name):
            setattr(spec.option, mask, getattr(spec.option, mask) | bit)
