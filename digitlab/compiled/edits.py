"""Noticing an edit to a primitive, which its tuned version would not follow.

A primitive's hash covers its source, and every function and constant that it uses. It leaves out
tables such as `KINDS`, since adding an entry to one changes no primitive. The key of the cache is
the same kind of hash, but with the tables.
"""

import hashlib
import inspect
import re
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from digitlab.network import activations, augmentation, epoch, layers, muon, optimizers

# For each primitive, the `digest` of the source that its tuned body was written to match.
# After changing a primitive and its tuned body alike, write its new digest here.
PRIMITIVES = {
    (activations, "exp"): "807e5e8215f03b77",
    (activations, "softmax"): "a3bea09647f09ac1",
    (augmentation, "augment"): "17b6681cc2c406bf",
    (epoch, "as_inputs"): "158998b07fe8b457",
    (epoch, "copy"): "e8812d08ca632aaa",
    (layers, "activation_backward"): "75dae56faa012c27",
    (layers, "activation_forward"): "5c42a99f81c7d4ea",
    (layers, "batch_norm_backward"): "f67f328e1b92cad9",
    (layers, "batch_norm_forward"): "7b82cc74e1de37ca",
    (layers, "convolution_backward"): "0bffeb63b13aff47",
    (layers, "convolution_forward"): "89ef634b7989345e",
    (layers, "dense_backward"): "f8811f1a6cdb174d",
    (layers, "dense_forward"): "d25c300d22fb14eb",
    (layers, "layer_backward"): "13e2654fd8625db0",
    (layers, "layer_forward"): "2d632fdb0b9f56ae",
    (layers, "max_pool_backward"): "8e5eeee06d913c70",
    (layers, "max_pool_forward"): "93122e961be5f9fd",
    (muon, "muon"): "6bf14d82bb0f4ec6",
    (optimizers, "optimize"): "6f6d45dbd89a6575",
}


def edited_primitives() -> list[str]:
    return [
        name
        for (module, name), expected in PRIMITIVES.items()
        if digest(getattr(module, name, None), with_tables=False) != expected
    ]


def digest(function: Any, *, with_tables: bool) -> str:
    """Hash a function's source, with every function and constant that it uses from anywhere."""
    descriptions = [_describe(part) for part in parts_of(function, with_tables=with_tables)]
    return hashlib.sha256(repr(descriptions).encode()).hexdigest()[:16]


def parts_of(function: Any, *, with_tables: bool) -> list[Any]:
    """Return the function and all that it leads to. Tables are dicts, such as `KINDS`."""
    parts = [function]
    for part in parts:  # The list grows as it is read.
        if isinstance(part, dict) and not with_tables:
            continue
        for used in _used_by(part):
            if not isinstance(used, FunctionType | dict) or all(used is not p for p in parts):
                parts.append(used)
    return parts


def _used_by(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        yield from value.items()
    elif isinstance(value, tuple | list):
        yield from value
    elif isinstance(value, FunctionType):
        yield from value.__defaults__ or ()
        yield from (cell.cell_contents for cell in value.__closure__ or ())
        yield from _looked_up(sorted(set(_names_in(value.__code__))), value.__globals__, [np])


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _looked_up(names: list[str], scope: dict[str, Any], seen: list[ModuleType]) -> Iterator[Any]:
    """Yield what these names mean in a scope, and in any module that one of them means."""
    for name in names:
        if name not in scope:
            continue
        value = scope[name]
        if not isinstance(value, ModuleType):
            yield value
        elif value not in seen:
            yield from _looked_up(names, vars(value), [*seen, value])


def _describe(part: Any) -> Any:
    if isinstance(part, FunctionType):
        return re.sub(r"\s*#.*", "", inspect.getsource(part))  # A comment is no edit.
    if isinstance(part, np.ndarray):
        return part.tolist()
    if isinstance(part, dict | tuple | list):
        return None  # Its entries are parts too.
    if callable(part):
        return getattr(part, "__name__", None)
    return part
