"""Decorators that compile inner loops with Numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "fastmath": True, "error_model": "numpy"}


def jit_compile(function: Function) -> Function:
    """Compile on first use, and cache on disk."""
    return cast(Function, numba.njit(**_OPTIONS)(function))


def jit_compile_parallel(function: Function) -> Function:
    """Compile as `jit_compile` does, and run `prange` loops on several threads."""
    return cast(Function, numba.njit(parallel=True, **_OPTIONS)(function))
