"""The decorators for compiled code.

Kernels cannot allocate: they fill arrays that the caller owns and return scalars. That spares them all reference
counting, and Ctrl-C during a kernel that returned a tuple of arrays would surface as a `SystemError`. A `driver` may
allocate, and leaves its loops over edges to kernels.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from cheeger.runtime.cache import enable_cache

Function = TypeVar("Function", bound=Callable[..., Any])

# In a kernel `int(x)` keeps x's type, and a callee is compiled once for each type that it is given.
signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]

_njit: Any = numba.njit
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile `function` on first use, without the GIL, in IEEE arithmetic, cached where a folder is writable."""
    return _cached(function, _OPTIONS)


def kernel_for(owner: Callable[..., Any], function: Function) -> Function:
    """A `kernel` that was generated for the function `owner`, and is named and cached after it."""
    function.__module__ = owner.__module__
    function.__qualname__ = function.__name__ = f"{owner.__name__}_{function.__name__}"
    return kernel(function)


def driver(function: Function) -> Function:
    """A `kernel` that may allocate, for a multilevel method that must also be quick on thousands of tiny graphs.

    It must not receive an array from a kernel or subroutine, which would not have counted the reference.
    """
    return _cached(function, _OPTIONS | {"_nrt": True})


def driver_subroutine(function: Function) -> Function:
    """A `driver` that only drivers call. It may return arrays."""
    return cast(Function, _njit(**_OPTIONS | {"_nrt": True}, no_cpython_wrapper=True)(function))


def _cached(function: Function, options: dict[str, Any]) -> Function:
    compiled = _njit(**options, nogil=True)(function)
    enable_cache(compiled, function, options)
    return cast(Function, compiled)


def subroutine(function: Function) -> Function:
    """Like `kernel`, for a function that only kernels call. It compiles in about half the time."""
    return cast(Function, _njit(**_OPTIONS, no_cpython_wrapper=True)(function))


def inlined(function: Function) -> Function:
    """A `subroutine` that is called from inner loops."""
    return cast(Function, _njit(**_OPTIONS, no_cpython_wrapper=True, forceinline=True)(function))
