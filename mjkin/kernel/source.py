"""The source of a kernel, which names its compiled code on disk."""

import contextlib
import functools
import inspect
from typing import Any


@functools.cache
def source_of(function: Any) -> object:
    """The text of a function, as it was when first asked for."""
    with contextlib.suppress(OSError):
        return inspect.getsource(function)
    return function.__code__.co_code, function.__code__.co_consts  # shipped without its source
