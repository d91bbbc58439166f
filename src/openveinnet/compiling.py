"""Compile the loops that do not vectorise."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function) -> _Function:
    """Compiles `function` on first use, and keeps the result on disk where that is possible."""
    try:
        return cast(_Function, numba.njit(nogil=True, error_model="numpy", cache=True)(function))
    except RuntimeError:  # no writable cache folder
        return cast(_Function, numba.njit(nogil=True, error_model="numpy")(function))


def inlined(function: _Function) -> _Function:
    """Compiles a small helper into its compiled callers."""
    return cast(_Function, numba.njit(error_model="numpy", forceinline=True)(function))
