"""Pickling a trial function with all that it takes from its script."""

import functools
import inspect
import io
import operator
import sys
from typing import Any

import cloudpickle

from mjkin.errors import TrialError

_CachedFunction = type(functools.cache(len))
_GENERIC_FUNCTION_CODE = functools.singledispatch(len).__code__  # type: ignore[attr-defined]


def pickled(value: object, what: str) -> bytes:
    """`value` as bytes that another interpreter can load. `what` names it in the error."""
    buffer = io.BytesIO()
    try:
        _Pickler(buffer).dump(value)
    except Exception as error:
        raise TrialError(
            f"{what} cannot be sent to another process ({error}). "
            "Make each Env, file and connection inside the trial function."
        ) from error
    return buffer.getvalue()


class _Pickler(cloudpickle.Pickler):
    """Adds the decorators of `functools` that hold a cache. Each arrives with an empty one."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, functools.cached_property):
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        if type(value) is _CachedFunction and not _is_importable(value):
            decorator = functools.lru_cache(**value.cache_parameters())
            return decorator, (value.__wrapped__,)
        is_generic = inspect.isfunction(value) and value.__code__ is _GENERIC_FUNCTION_CODE
        if is_generic and not _is_importable(value):
            # A lambda is sent by value, so the worker need not import this module.
            register = lambda generic, registry: [generic.register(*each) for each in registry]  # noqa: E731
            registry = list(value.registry.items())
            return functools.singledispatch, (value.__wrapped__,), registry, None, None, register
        return super().reducer_override(value)


def _is_importable(function: Any) -> bool:
    try:
        found = operator.attrgetter(function.__qualname__)(sys.modules[function.__module__])
    except (KeyError, AttributeError):
        return False
    return found is function and function.__module__ != "__main__"
