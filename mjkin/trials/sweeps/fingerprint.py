"""Tells whether a sweep is being resumed with the trial function that it began with."""

import contextlib
import functools
import inspect
from typing import Any

from mjkin.errors import TrialError
from mjkin.trials.sweeps import values


def fingerprint(function: object) -> str:
    """Changes with the function's code and the plain values that it refers to.

    It follows calls to functions of the same module, and cannot see further.
    """
    return values.digest(_traits(function, getattr(function, "__module__", None), set()))


def _traits(value: Any, module: str | None, seen: set[int]) -> Any:
    parts: dict[Any, Any]
    if isinstance(value, functools.partial):
        parts = {"": value.func, **dict(enumerate(value.args)), **value.keywords}
        module = getattr(value.func, "__module__", None)
    elif inspect.ismethod(value):
        parts = {"": value.__func__, **getattr(value.__self__, "__dict__", {})}
    elif inspect.isfunction(value) and value.__module__ == module and id(value) not in seen:
        seen.add(id(value))
        parts = {"": _code_traits(value.__code__), "=": [value.__defaults__, value.__kwdefaults__]}
        parts |= _variables(value)
    else:
        with contextlib.suppress(TrialError, RecursionError):
            return values.encode(value, "", describe=True)
        return type(value).__qualname__
    return {str(name): _traits(part, module, seen) for name, part in parts.items()}


def _variables(function: Any) -> dict[str, Any]:
    """What the function, and those defined inside it, take from their module and closure."""
    codes = [function.__code__]
    found: dict[str, Any] = {}
    for code in codes:
        codes.extend(filter(inspect.iscode, code.co_consts))
        found |= {n: function.__globals__[n] for n in code.co_names if n in function.__globals__}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # not assigned yet
            found[name] = cell.cell_contents
    return found


def _code_traits(code: Any) -> Any:
    if inspect.iscode(code):
        return [code.co_code.hex(), code.co_names, [_code_traits(c) for c in code.co_consts]]
    return sorted(map(repr, code)) if isinstance(code, frozenset) else repr(code)
