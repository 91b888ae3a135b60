"""Writes docs/api.md from the docstrings, and adds new public signatures to the pinned ones."""

import enum
import inspect
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mjkin
from mjkin.trials.gym import GymEnv

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / "docs" / "api.md"
PINNED = ROOT / "tests" / "public_api.txt"
_SECTION = re.compile(r"^(Args|Attributes|Raises|Returns|Yields):$")
_KEPT_DUNDERS = ("__call__", "__getitem__")


def public_objects() -> Iterator[tuple[str, Any]]:
    """Every public function and class, by its full name."""
    modules = [mjkin, mjkin.controllers, mjkin.robots, mjkin.assets, mjkin.ros]
    for module in modules:
        for name in module.__all__:
            if (value := getattr(module, name)) not in modules:
                yield f"{module.__name__}.{name}", value
    yield "mjkin.trials.gym.GymEnv", GymEnv


def _members(cls: type, inherited: bool) -> Iterator[tuple[str, Any]]:
    """Methods and properties. Unless `inherited`, those of public base classes are left out."""
    public = [value for _, value in public_objects()]
    seen = set()
    for base in cls.__mro__:
        if not base.__module__.startswith("mjkin") or (
            base is not cls and base in public and not inherited
        ):
            break
        for name, member in vars(base).items():
            member = getattr(member, "__func__", member)
            is_public = not name.startswith("_") or name in _KEPT_DUNDERS
            is_code = inspect.isfunction(member) or isinstance(member, property)
            if is_public and is_code and name not in seen:
                seen.add(name)
                yield name, member


class _Shown(str):
    __repr__ = str.__str__


def _default(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return _Shown(f"{type(value).__name__}.{value.name}")
    if isinstance(value, tuple):
        return tuple(map(_default, value))
    return _Shown("...") if " at 0x" in repr(value) or isinstance(value, os.PathLike) else value


def _signature(value: Any) -> str:
    """Without annotations, whose text changes with the versions of other libraries."""
    if isinstance(value, property):
        return " (read, write)" if value.fset else ""
    if inspect.isclass(value):
        if issubclass(value, enum.Enum):
            return f" ({', '.join(value.__members__)})"
        handed_out = value.__module__.startswith("mjkin.sim") and value is not mjkin.Env
        if handed_out or issubclass(value, Exception) or value in (mjkin.Chain, mjkin.Trial):
            return ""
    elif not inspect.isfunction(value):
        return ""
    parameters = [
        each.replace(annotation=each.empty, default=_default(each.default))
        for each in inspect.signature(value).parameters.values()
        if each.name not in ("self", "cls")
    ]
    return str(inspect.Signature(parameters))


def signatures() -> list[str]:
    """One line for every public name, inherited members included."""
    lines = []
    for name, value in public_objects():
        lines.append(name + _signature(value))
        if inspect.isclass(value):
            lines += [f"{name}.{key}{_signature(member)}" for key, member in _members(value, True)]
    return sorted(lines)


def _markdown(value: Any) -> str:
    """A docstring, with its Args and like sections as lists."""
    lines, in_section = [], False
    for line in (inspect.getdoc(value) or "").splitlines():
        if _SECTION.match(line):
            in_section, line = True, f"*{line}*\n"
        elif line and not line.startswith(" "):
            in_section = False
        elif in_section:
            line = re.sub(r"^ {4}(\S[^:]*):", r"- `\1`:", line)
            line = re.sub(r"^ +", "  ", line)
        lines.append(line)
    return "\n".join(lines)


def reference() -> str:
    """The text of docs/api.md."""
    parts = ["# API reference", "Made from the docstrings by `python -m scripts.api_reference`."]
    public = dict(public_objects())
    for name, value in public.items():
        parts.append(f"## {name}")
        if signature := _signature(value):
            parts.append(f"`{name.rpartition('.')[2]}{signature}`")
        if not (inspect.isclass(value) or inspect.isfunction(value)):
            parts.append("A type alias, for annotations.")
            continue
        parts.append(_markdown(value))
        if inspect.isclass(value):
            bases = [key for key, each in public.items() if each in value.__bases__]
            parts += [f"Derives from `{base}`." for base in bases]
            for key, member in _members(value, False):
                parts.append(f"#### `{key}{_signature(member)}`")
                parts.append(_markdown(getattr(value, key)))
    return "\n\n".join(part for part in parts if part) + "\n"


if __name__ == "__main__":
    REFERENCE.write_text(reference(), encoding="utf-8")
    # Lines are only ever added: one that no longer holds fails the test until a person removes it.
    pinned = PINNED.read_text(encoding="utf-8").splitlines() if PINNED.exists() else []
    PINNED.write_text("\n".join(sorted({*pinned, *signatures()})) + "\n", encoding="utf-8")
