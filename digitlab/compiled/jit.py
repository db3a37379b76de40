"""The few ways in which functions are compiled here."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.extending import overload, register_jitable

F = TypeVar("F", bound=Callable[..., Any])
OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}  # 1 / 0 gives inf, and no test
PRIMITIVES: set[Callable[..., Any]] = set()


def kernel(function: F) -> F:
    """A function that compiled code can call."""
    return cast(F, register_jitable(**OPTIONS)(function))


def inlined(function: F) -> F:
    """The same, but pasted into its caller. LLVM then optimises it once, and not at each level."""
    return cast(F, njit(inline="always")(function))


def tuned(primitive: Callable[..., Any]) -> Callable[[F], F]:
    """Compiled code gets this body in place of one of `network/`'s primitives."""

    def decorate(body: F) -> F:
        PRIMITIVES.add(primitive)
        overload(primitive, jit_options=OPTIONS, strict=False)(lambda *_: body)
        return body

    return decorate
