"""The few ways in which functions are compiled here."""

from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any, cast

import numpy as np
from numba import njit, types
from numba.extending import overload

OPTIONS = {"error_model": "numpy"}  # 1 / 0 gives infinity, which spares a test at each division
TUNED: set[Callable[..., Any]] = set()


def compile_as(function: Callable[..., Any], body: Callable[..., Any]) -> None:
    """Where compiled code calls the function, Numba is to compile this body."""
    overload(function, jit_options=OPTIONS, strict=False)(lambda *arguments, **keywords: body)


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Mark a function that compiled code can call."""
    compile_as(function, function)
    return function


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Mark a function that is pasted into its callers, where their constants shape it."""
    return cast(F, njit(inline="always")(function))


def tuned[F: Callable[..., Any]](primitive: Callable[..., Any]) -> Callable[[F], F]:
    """Mark the body that compiled code gets in place of one of `network/`'s primitives."""

    def decorate(body: F) -> F:
        TUNED.add(primitive)
        compile_as(primitive, body)
        return body

    return decorate


def as_written(function: FunctionType) -> None:
    """Let compiled code call a function of `network/`, with our `where` for NumPy's."""
    names = {
        name: OUR_NUMPY if value is np else value for name, value in function.__globals__.items()
    }
    defaults, closure = function.__defaults__, function.__closure__
    compile_as(function, FunctionType(function.__code__, names, None, defaults, closure))


def where(condition: Any, x: Any, y: Any) -> Any:
    """Numba's `np.where` makes an array even of single numbers, which is a hundred times slower."""
    return np.where(condition, x, y)


@overload(where, jit_options=OPTIONS, strict=False)
def _where(condition: Any, x: Any, y: Any) -> Any:
    if any(isinstance(kind, types.Array) for kind in (condition, x, y)):
        return where
    return lambda condition, x, y: x if condition else y


OUR_NUMPY = ModuleType("numpy")
vars(OUR_NUMPY).update(vars(np), where=where)
