"""What the per-packet loops share: how they are compiled, and how they read whole numbers from bytes."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Bytes: TypeAlias = NDArray[np.uint8]
Records: TypeAlias = NDArray[Any]
Record: TypeAlias = Any

_Function = TypeVar("_Function", bound=Callable[..., Any])

# No loop here allocates, so Numba need not count references to arrays, which would double their time.
_OPTIONS = {"error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: _Function) -> _Function:
    """A loop that Python calls. It is compiled once, if any folder can keep the result."""
    try:
        return cast(_Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(_Function, numba.njit(**_OPTIONS)(function))


def step(function: _Function) -> _Function:
    """A part of a kernel, compiled into it."""
    return cast(_Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


@step
def byte(data: Bytes, at: int) -> int:
    return np.int64(data[np.uint64(at)])  # type: ignore[return-value]  # Unsigned: no test for "from the end".


@step
def big16(data: Bytes, at: int) -> int:
    return byte(data, at) << 8 | byte(data, at + 1)


@step
def big32(data: Bytes, at: int) -> int:
    return big16(data, at) << 16 | big16(data, at + 2)


@step
def big64(data: Bytes, at: int) -> int:
    return big32(data, at) << 32 | big32(data, at + 4)


@step
def word32(data: Bytes, at: int, big_endian: bool) -> int:
    if big_endian:
        return big32(data, at)
    return byte(data, at) | byte(data, at + 1) << 8 | byte(data, at + 2) << 16 | byte(data, at + 3) << 24
