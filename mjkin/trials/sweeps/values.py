"""A sweep's parameters and results as strict JSON, with no loss and no pickle."""

import dataclasses
import enum
import hashlib
import inspect
import json
import math
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pinocchio as pin

from mjkin.errors import TrialError

# How many fields each spec had in format 1. A later field is left out while it has its default,
# so that a trial's key, and with it its result and its seed, stays the same in later versions.
_FIELDS_IN_FORMAT_1 = {
    "AttachTarget": 2,
    "AttachmentSpec": 9,
    "CameraSpec": 6,
    "CtrlModeSpec": 5,
    "ForceTorqueSensorSpec": 6,
    "GripperSpec": 3,
    "NoiseSpec": 2,
    "RobotSpec": 17,
    "SceneObject": 18,
    "SceneSpec": 10,
    "ToolFrameSpec": 4,
}


def encode(
    value: object,
    what: str,
    *,
    describe: bool = False,
    describe_item: Callable[[object], Any] | None = None,
) -> Any:
    """`value` as JSON data. `what` names it in the error.

    With `describe`, values that `decode` cannot make again (classes, functions, enums and
    dataclasses) are accepted too: a parameter need only be told apart from others.
    `describe_item` then takes over for what `value` contains.
    """

    def inner(item: object) -> Any:
        return describe_item(item) if describe_item else encode(item, what, describe=describe)

    if isinstance(value, enum.Enum):
        return {"$name": f"{type(value).__qualname__}.{value.name}"} if describe else value.name
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else {"$float": repr(value)}
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, list | tuple | range):
        return [inner(item) for item in value]
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufU":
        flat = encode(value.ravel().tolist(), what)
        return {"$array": {"dtype": value.dtype.str, "shape": list(value.shape), "data": flat}}
    if isinstance(value, pin.SE3):
        return {"$pose": inner(value.homogeneous.tolist())}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: inner(item) for key, item in value.items()}
        if all(isinstance(key, str | int | float | np.number) for key in value):
            return {"$items": [[inner(key), inner(item)] for key, item in value.items()]}
    if describe and dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {"$object": {"type": type(value).__qualname__, "fields": inner(_fields(value))}}
    if describe and _has_unique_name(value):
        return {"$name": f"{value.__module__}.{value.__qualname__}"}  # type: ignore[attr-defined]
    remedy = "Pass a name or a number, and make it inside the trial function. " if describe else ""
    raise TrialError(
        f"{what} holds a {type(value).__name__}, which a sweep cannot store. {remedy}"
        "Numbers, text, paths, arrays, poses, and lists and dicts of these can be stored."
    )


def _fields(instance: Any) -> dict[str, Any]:
    kind, fields = type(instance), dataclasses.fields(instance)
    by_name = {field.name: getattr(instance, field.name) for field in fields}
    if kind.__module__.startswith("mjkin."):
        for field in fields[_FIELDS_IN_FORMAT_1.get(kind.__name__, len(fields)) :]:
            factory, value = field.default_factory, by_name[field.name]
            default = factory() if callable(factory) else field.default
            if type(value) is type(default) and value == default:
                del by_name[field.name]
    return by_name


def _has_unique_name(value: object) -> bool:
    """False for lambdas and closures: many different ones share a name."""
    return (inspect.isclass(value) or inspect.isfunction(value)) and "<" not in value.__qualname__


def decode(data: Any) -> Any:
    """What `encode` was given. Tuples come back as lists, and described values as plain data."""
    match data:
        case list():
            return [decode(item) for item in data]
        case {"$float": text}:
            return float(text)
        case {"$array": array}:
            return np.array(decode(array["data"]), array["dtype"]).reshape(array["shape"])
        case {"$pose": matrix}:
            return pin.SE3(np.array(decode(matrix)))
        case {"$items": items}:
            return {decode(key): decode(item) for key, item in items}
        case {"$name": name}:
            return name
        case {"$object": described}:
            return decode(described["fields"])
        case dict():
            return {key: decode(item) for key, item in data.items()}
    return data


def digest(data: Any) -> str:
    """A short hash of JSON data, the same in every process and whatever the order of keys."""
    text = json.dumps(data, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:32]
