"""Pickling a trial function with all that it takes from its script."""

import functools
import io
import operator
import sys
from typing import Any

import cloudpickle

from mjkin.errors import TrialError

_CachedFunction = type(functools.cache(len))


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
    """Adds the caching decorators of `functools`. Each arrives with an empty cache."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, functools.cached_property):
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        if type(value) is _CachedFunction and not _is_importable(value):
            decorator = functools.lru_cache(**value.cache_parameters())
            return decorator, (value.__wrapped__,)
        return super().reducer_override(value)


def _is_importable(function: Any) -> bool:
    try:
        found = operator.attrgetter(function.__qualname__)(sys.modules[function.__module__])
    except (KeyError, AttributeError):
        return False
    return found is function and function.__module__ != "__main__"
