"""`@kernel`: compile a function with Numba, for the types in its annotations.

Kernels see the records of `layout.py` as ordinary objects. They can neither allocate memory nor
call Python, which is what lets their machine code run without Numba: see `compiler.py`.
"""

from collections.abc import Callable
from dataclasses import fields
from inspect import signature
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_getattr_generic, models, register_model

from digitlab.engine.layout import SLOTS, Real

F = TypeVar("F", bound=Callable[..., Any])
WORD = ir.IntType(64)
SCALARS = {None: types.void, bool: types.boolean, int: types.int64, Real: types.float32}


class StructType(types.Type):
    """A `Struct` as Numba sees it: the address of its words."""

    def __init__(self, struct: type) -> None:
        self.members = {field.name: numba_type(field.type) for field in fields(struct)}
        super().__init__(struct.__name__)


register_model(StructType)(models.OpaqueModel)


def numba_type(annotation: Any) -> Any:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        _, item, axes, layout = arguments
        return types.Array(getattr(types, item), axes, layout)
    if origin is list:
        return types.CPointer(numba_type(arguments[0]))
    if origin is tuple:
        return types.Tuple([numba_type(argument) for argument in arguments])
    return SCALARS[annotation] if annotation in SCALARS else StructType(annotation)


def kernel(function: F) -> F:
    hints = signature(function)
    arguments = [numba_type(parameter.annotation) for parameter in hints.parameters.values()]
    compile_it = njit(
        numba_type(hints.return_annotation)(*arguments),
        error_model="numpy",
        _nrt=False,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )
    return cast(F, compile_it(function))


@infer_getattr
class FieldTypes(AttributeTemplate):
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:
        return struct.members.get(name)


@lower_getattr_generic(StructType)
def read_field(context: Any, builder: Any, struct: StructType, address: Any, name: str) -> Any:
    """Emit the loads that undo `Struct.words` for one field."""

    def word(number: int, kind: Any = WORD) -> Any:
        slot = list(struct.members).index(name) * SLOTS + number
        pointer = cgutils.pointer_add(builder, address, 8 * slot, kind.as_pointer())
        value = builder.load(pointer)
        value.set_metadata("invariant.load", builder.module.add_metadata([]))  # loops may hoist it
        return value

    member = struct.members[name]
    if not isinstance(member, types.Array):
        return context.data_model_manager[member].from_data(
            builder, word(0, context.get_data_type(member))
        )
    array = context.make_array(member)(context, builder)
    context.populate_array(
        array,
        data=word(0, array.data.type),
        shape=[word(1 + axis) for axis in range(member.ndim)],
        strides=[word(1 + member.ndim + axis) for axis in range(member.ndim)],
        itemsize=member.dtype.bitwidth // 8,
        meminfo=None,
    )
    return array._getvalue()
