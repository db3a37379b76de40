"""What a CPU can do and Numba has no word for: vector registers, atomics, calls by address."""

from collections.abc import Callable
from inspect import signature
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

FLOAT, INT, WORD = ir.FloatType(), ir.IntType(32), ir.IntType(64)


class Lanes(types.Type):
    """So many float32 numbers, held in registers and worked on together."""

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Lanes{width}")


@register_model(Lanes)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(FLOAT, lanes.width))


def instruction(returns: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make a function that writes LLVM code callable from kernels.

    It receives the builder and its arguments' values, arrays as their fields. `returns` maps the
    arguments' types to the result's.
    """

    def decorate(write: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, call: Any, values: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value)
                if isinstance(kind, types.Array)
                else getattr(kind, "literal_value", value)
                for kind, value in zip(call.args, values, strict=True)
            ]
            return write(builder, *values) or context.get_dummy_value()

        def declare(_: Any, *kinds: Any) -> Any:
            return returns(*kinds)(*kinds), generate

        declare.__signature__ = signature(write)  # type: ignore[attr-defined]
        declare.__name__ = write.__name__
        return intrinsic(prefer_literal=True)(declare)

    return decorate


def _spread(builder: Any, value: Any, width: int) -> Any:
    first = builder.insert_element(ir.VectorType(FLOAT, width)(None), value, INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT, width)(None))


def _place(builder: Any, matrix: Any, row: Any, column: Any, kind: Any) -> Any:
    row, column = (WORD(at) if isinstance(at, int) else at for at in (row, column))
    offset = builder.mul(builder.zext(row, WORD), builder.extract_value(matrix.strides, 0))
    start = builder.gep(matrix.data, [column])
    return cgutils.pointer_add(builder, start, offset, kind.as_pointer())


@instruction(lambda value, width: Lanes(width.literal_value))
def spread(builder: Any, value: Any, width: int) -> Any:
    """`width` copies of a number."""
    return _spread(builder, value, width)


@instruction(lambda matrix, row, column, width: Lanes(width.literal_value))
def load(builder: Any, matrix: Any, row: Any, column: Any, width: int) -> Any:
    """matrix[row, column : column + width]"""
    kind = ir.VectorType(FLOAT, width)
    return builder.load(_place(builder, matrix, row, column, kind), align=4)


@instruction(lambda *_: types.void)
def store(builder: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> None:
    """matrix[row, column : column + width] = lanes"""
    builder.store(lanes, _place(builder, matrix, row, column, lanes.type), align=4)


@instruction(lambda a, b, c: c)
def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c"""
    name = f"llvm.fmuladd.v{c.type.count}f32"
    kind = ir.FunctionType(c.type, [c.type] * 3)
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [a, b, c])


@instruction(lambda lanes: types.float32)
def add_up(builder: Any, lanes: Any) -> Any:
    """The sum of the lanes, in an order that is the same on every CPU."""
    while (half := lanes.type.count // 2) > 0:
        picks = [ir.VectorType(INT, half)(list(range(at, at + half))) for at in (0, half)]
        lanes = builder.fadd(*(builder.shuffle_vector(lanes, lanes, pick) for pick in picks))
    return builder.extract_element(lanes, INT(0))


@instruction(lambda *_: types.int64)
def atomic(builder: Any, operation: str, array: Any, index: Any, value: Any) -> Any:
    """Apply "add" or "max" to array[index] as one indivisible step, and return its old value."""
    return builder.atomic_rmw(operation, builder.gep(array.data, [index]), value, "acq_rel")


@instruction(lambda *_: types.int64)
def latest(builder: Any, array: Any, index: Any) -> Any:
    """array[index] as other threads left it, with all that they wrote before it."""
    return builder.load_atomic(builder.gep(array.data, [index]), "acquire", 8)


@instruction(lambda *_: types.void)
def call_fortran(builder: Any, address: Any, arguments: Any) -> None:
    """Call the function at `address`, passing each item of a tuple by reference."""
    items = cgutils.unpack_tuple(builder, arguments)
    pointers = [
        item if item.type.is_pointer else cgutils.alloca_once_value(builder, item) for item in items
    ]
    kind = ir.FunctionType(ir.VoidType(), [pointer.type for pointer in pointers])
    builder.call(builder.inttoptr(address, kind.as_pointer()), pointers)


@instruction(lambda array: types.CPointer(array.dtype))
def start_of(builder: Any, array: Any) -> Any:
    """A pointer to an array's first item."""
    return array.data


@intrinsic
def reshape(_: Any, array: Any, shape: Any) -> Any:
    """The start of a gapless float32 array in another shape. Numba's own needs its runtime."""

    def generate(context: Any, builder: Any, call: Any, values: Any) -> Any:
        sizes = cgutils.unpack_tuple(builder, values[1])
        strides = [WORD(4)]
        for size in sizes[:0:-1]:
            strides.insert(0, builder.mul(strides[0], size))
        data = context.make_array(array)(context, builder, values[0]).data
        view = context.make_array(call.return_type)(context, builder)
        context.populate_array(
            view, data=data, shape=sizes, strides=strides, itemsize=4, meminfo=None
        )
        return view._getvalue()

    return array.copy(ndim=len(shape))(array, shape), generate
