"""`@kernel` compiles a pure function with numba. Importing this module does not import numba."""

import functools
import logging
import sys
from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

# An audit event, raised with True when compiling begins and with False when it ends. A sweep's
# worker can listen for it without importing mjkin.
_COMPILING = "mjkin.compiling"

_log = logging.getLogger("mjkin")


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, and keep the machine code for later processes.

    It takes and returns numbers, arrays and named tuples of them, and may call other kernels.
    With `NUMBA_DISABLE_JIT=1` it stays plain Python, for a debugger.
    """
    import numba

    from mjkin.kernel.cache import KernelCache

    compiled: Any = numba.njit(function, error_model="numpy")  # 1 / 0 is inf, as in NumPy
    if compiled is not function:
        compiled._cache = KernelCache(function)
        _watch_compiler()
    return compiled


def precompile(function: Any, *arguments: object) -> None:
    """Compile a kernel for arguments of these types, without running it."""
    if hasattr(function, "compile"):
        function.compile(tuple(map(function.typeof_pyval, arguments)))


@functools.cache
def _watch_compiler() -> None:
    from numba.core import event

    from mjkin.kernel.cache import KernelCache

    class Watcher(event.Listener):
        outermost = None  # compiling a kernel compiles all that it calls

        def on_start(self, start: Any) -> None:
            dispatcher = start.data["dispatcher"]
            if self.outermost is None and isinstance(dispatcher._cache, KernelCache):
                self.outermost = dispatcher
                _announce()
                sys.audit(_COMPILING, True)

        def on_end(self, end: Any) -> None:
            if end.data["dispatcher"] is self.outermost:
                self.outermost = None
                sys.audit(_COMPILING, False)

    event.register("numba:compile", Watcher())


@functools.cache
def _announce() -> None:
    message = "Compiling for this machine. It takes some seconds, and is kept for later runs."
    _log.info(message)
    # A long wait needs a word, but is no warning. Logging shows no info until it is set up.
    if _log.getEffectiveLevel() == logging.WARNING:
        print(f"mjkin: {message}", file=sys.stderr)
