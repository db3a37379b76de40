"""Names, such as a layer's kind, in compiled code.

Numba's strings are slow to pass and to compare. So a name goes in as a hash of its text. It can be
compared with a string that is written in the code, and Numba refuses any other use of it.
"""

import operator
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from numba import types
from numba.extending import (
    NativeValue,
    intrinsic,
    models,
    overload,
    register_model,
    typeof_impl,
    unbox,
)

from digitlab.compiled.jit import inlined


@dataclass(frozen=True)
class Name:
    text: str

    def __index__(self) -> int:
        return zlib.crc32(self.text.encode())


class NameType(types.Type):
    def __init__(self) -> None:
        super().__init__("Name")


@register_model(NameType)
class NameModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: NameType) -> None:
        super().__init__(manager, kind, manager.lookup(types.int64).get_value_type())


@typeof_impl.register(Name)
def _type_of_name(name: Name, context: Any) -> NameType:
    return NameType()


@unbox(NameType)
def _unbox_name(kind: NameType, name: Any, context: Any) -> Any:
    return NativeValue(context.pyapi.long_as_longlong(name))


@intrinsic
def _hash_of(typing_context: Any, name: NameType) -> Any:
    return types.int64(name), lambda context, builder, signature, values: values[0]


@overload(operator.eq, prefer_literal=True, strict=False)
def _equal(name: Any, text: Any) -> Any:
    if isinstance(name, NameType) and isinstance(text, types.StringLiteral):
        expected = int(Name(text.literal_value))
        return lambda name, text: _hash_of(name) == expected
    return None


def by_name(functions: Mapping[str, Callable[..., Any]], parameters: str, then: Any = None) -> Any:
    """Return a function that takes a name and these parameters, and calls the entry of that name.

    Numba cannot look a function up in a dict, so this writes a chain of `if` statements. If `then`
    is given, the entry's result is passed through it.
    """
    lines = [f"def choose(name, {parameters}):"]
    scope = {"__name__": __name__, "then": then}
    for number, (text, function) in enumerate(functions.items()):
        scope[f"entry_{number}"] = function
        call = f"entry_{number}({parameters})"
        lines.append(f"    if name == {text!r}: return {f'then({call})' if then else call}")
    lines.append("    raise KeyError('a name is missing from its table')")
    exec("\n".join(lines), scope)
    return inlined(scope["choose"])
