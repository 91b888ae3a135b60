"""Tells whether a sweep is being resumed with the trial function that it began with."""

import contextlib
import dataclasses
import functools
import hashlib
import inspect
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from mjkin.errors import TrialError
from mjkin.trials.sweeps import values

# Attributes of a class that can differ while it behaves the same.
_CLASS_BOOKKEEPING = {
    *("__dict__", "__weakref__", "__doc__", "__firstlineno__", "__slotnames__", "_abc_impl"),
    *("__annotations__", "__dataclass_fields__", "__dataclass_params__"),
}


def fingerprints(function: object, params: Mapping[str, Mapping[str, Any]]) -> dict[str, str]:
    """For each trial's key, a digest of the function's code and all the values that it refers to.

    It follows the functions, classes and objects of the function's own module and of the main
    script, also those among the trial's parameters. Code in other modules counts by its name only.
    """
    inner = function
    while isinstance(inner, functools.partial):
        inner = inner.func
    own_modules = {getattr(inner, "__module__", None), "__main__"} - {"builtins"}

    @functools.cache
    def digest(code: object) -> str:
        return values.digest(_Describer(own_modules).describe(code))

    common = values.digest(_Describer(own_modules).describe(function))
    result = {}
    for key, param in params.items():
        own = {digest(code) for code in _code_in(param) if code.__module__ in own_modules}
        result[key] = values.digest([common, sorted(own)]) if own else common
    return result


def _code_in(value: Any) -> Iterator[Any]:
    """The functions and classes in a parameter. Its data is already in the trial's key."""
    yield value if inspect.isfunction(value) or inspect.isclass(value) else type(value)
    items: Iterable[Any] = ()
    if isinstance(value, Mapping):
        items = value.values()
    elif isinstance(value, list | tuple):
        items = value
    elif dataclasses.is_dataclass(type(value)):
        items = (getattr(value, field.name) for field in dataclasses.fields(value))
    for item in items:
        yield from _code_in(item)


class _Describer:
    """Turns any value into JSON data that is the same in every run of an unchanged script."""

    def __init__(self, own_modules: set[str | None]) -> None:
        self._own_modules = own_modules
        self._described_code: dict[int, object] = {}  # each function and class is followed once
        self._enclosing: set[int] = set()

    def describe(self, value: Any) -> Any:
        if id(value) in self._enclosing and not inspect.isfunction(value):
            return type(value).__qualname__
        self._enclosing.add(id(value))
        try:
            return self._describe(value)
        except RecursionError:
            return type(value).__qualname__
        finally:
            self._enclosing.discard(id(value))

    def _describe(self, value: Any) -> Any:
        if (parts := self._code_parts(value)) is not None:
            return {str(name): self.describe(part) for name, part in parts.items()}
        if self._is_own(type(value)):
            return [self.describe(type(value)), self._state(value)]
        if isinstance(value, list | tuple):
            return [self.describe(item) for item in value]
        if type(value) is dict and all(isinstance(key, str) for key in value):
            return {key: self.describe(item) for key, item in value.items()}
        with contextlib.suppress(TrialError):
            return values.encode(value, "", describe=True, describe_item=self.describe)
        if isinstance(value, bytes | bytearray):
            return hashlib.sha256(value).hexdigest()
        if isinstance(value, set | frozenset):
            return sorted(values.digest(self.describe(item)) for item in value)
        if inspect.ismodule(value) or inspect.isclass(value) or inspect.isfunction(value):
            return type(value).__qualname__
        return self._state(value)

    def _code_parts(self, value: Any) -> dict[Any, Any] | None:
        """What a function, a class or a wrapper of a function is made of; else None."""
        if isinstance(value, functools.partial):
            return {"": value.func, **dict(enumerate(value.args)), **value.keywords}
        if inspect.ismethod(value):
            return {"": value.__func__, "self": value.__self__}
        if isinstance(value, property):
            return {"get": value.fget, "set": value.fset}
        if isinstance(value, functools.cached_property):
            return {"get": value.func}
        if isinstance(value, staticmethod | classmethod):
            return {"": value.__func__}
        if self._is_new_code(value):
            self._described_code[id(value)] = value
            if inspect.isclass(value):
                members = {k: v for k, v in vars(value).items() if k not in _CLASS_BOOKKEEPING}
                return {"": value.__bases__, **members}
            defaults = [value.__defaults__, value.__kwdefaults__]
            return {"": _bytecode(value.__code__), "=": defaults, **_variables(value)}
        is_wrapper = callable(value) and "__wrapped__" in getattr(value, "__dict__", ())
        if is_wrapper and not inspect.isfunction(value) and not self._is_own(type(value)):
            return {"": value.__wrapped__}  # such as functools.cache or numba.njit makes
        return None

    def _state(self, value: Any) -> Any:
        """What pickling would send of an object."""
        try:
            reduced = value.__reduce_ex__(4)
        except Exception:
            return type(value).__qualname__
        if isinstance(reduced, str):
            return reduced
        _, arguments, *rest = reduced
        state, *iterators = rest[:3] or [None]
        return self.describe([arguments, state, *(list(items or ()) for items in iterators)])

    def _is_new_code(self, value: Any) -> bool:
        is_code = inspect.isfunction(value) or inspect.isclass(value)
        return is_code and id(value) not in self._described_code and self._is_own(value)

    def _is_own(self, code: Any) -> bool:
        """A lambda or a closure counts wherever it is from, as its name does not identify it."""
        is_nameless = inspect.isfunction(code) and "<" in code.__qualname__
        return code.__module__ in self._own_modules or is_nameless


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


def _bytecode(code: Any) -> Any:
    """A code object without its file name and line numbers."""
    if inspect.iscode(code):
        return [code.co_code.hex(), code.co_names, [_bytecode(each) for each in code.co_consts]]
    return sorted(map(repr, code)) if isinstance(code, frozenset) else repr(code)
