"""What a CPU's vector registers can do, and Numba has no word for.

Arrays are taken as flat memory, and no bounds are checked. Every operation gives the same bits on
any CPU that has fused multiply-add.
"""

import math
from collections.abc import Callable, Iterable
from inspect import signature
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

FLOAT, INT, WORD = ir.FloatType(), ir.IntType(32), ir.IntType(64)


class Vector(types.Type):
    """So many float32 numbers, held in registers and worked on together."""

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Vector{width}")


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    """A vector is held in parts, since LLVM is only good with lengths that are powers of two."""

    def __init__(self, manager: Any, vector: Vector) -> None:
        lanes = math.gcd(vector.width, 16)
        parts = ir.ArrayType(ir.VectorType(FLOAT, lanes), vector.width // lanes)
        super().__init__(manager, vector, parts)


def data_of(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """Return the pointer to an array's numbers, and any other value as it is."""
    if isinstance(kind, types.Array):
        return cgutils.create_struct_proxy(kind)(context, builder, value).data
    return value


def instruction(returns: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make a function that writes LLVM code callable from compiled code.

    It receives the builder, the result's LLVM type, and its arguments' values, with an array as a
    pointer to its data. `returns` maps the arguments' types to the result's.
    """

    def decorate(write: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, call: Any, values: Any) -> Any:
            pairs = zip(call.args, values, strict=True)
            values = [data_of(context, builder, kind, value) for kind, value in pairs]
            result = context.get_value_type(call.return_type)
            return write(builder, result, *values) or context.get_dummy_value()

        def declare(_: Any, *kinds: Any) -> Any:
            return returns(*kinds)(*kinds), generate

        first, _, *rest = signature(write).parameters.values()
        vars(declare)["__signature__"] = signature(write).replace(parameters=[first, *rest])
        declare.__name__ = write.__name__
        return intrinsic(prefer_literal=True)(declare)

    return decorate


def _of_width(*kinds: Any) -> Vector:
    return Vector(kinds[-1].literal_value)


def _parts(builder: Any, vector: Any) -> list[Any]:
    return [builder.extract_value(vector, number) for number in range(vector.type.count)]


def _joined(builder: Any, kind: Any, parts: Iterable[Any]) -> Any:
    vector = kind(None)
    for number, part in enumerate(parts):
        vector = builder.insert_value(vector, part, number)
    return vector


def _places(builder: Any, array: Any, index: Any, kind: Any) -> list[Any]:
    """Return where each part of a vector lies in an array."""
    first = builder.bitcast(builder.gep(array, [index]), kind.element.as_pointer())
    return [builder.gep(first, [WORD(number)]) for number in range(kind.count)]


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(builder.module.declare_intrinsic(name, fnty=kind), arguments)


def _pick(builder: Any, a: Any, b: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(INT, len(lanes))(lanes))


def _spread(builder: Any, value: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, INT(0))
    return _pick(builder, first, first, [0] * lanes)


def _masks(builder: Any, kind: Any, count: Any) -> list[Any]:
    """Return, for each part of a vector, which of its lanes are among the first `count`."""
    lanes = kind.element.count
    counts = _spread(builder, builder.trunc(count, INT), lanes)
    positions = ([*range(number * lanes, (number + 1) * lanes)] for number in range(kind.count))
    return [builder.icmp_signed("<", counts.type(each), counts) for each in positions]


@instruction(lambda array, _: array.dtype)
def item(builder: Any, _: Any, array: Any, index: Any) -> Any:
    """array[index], without the test for an index that counts from the end."""
    return builder.load(builder.gep(array, [index]))


@instruction(lambda *_: types.void)
def put(builder: Any, _: Any, array: Any, index: Any, value: Any) -> None:
    """array[index] = value, which must have the array's type."""
    builder.store(value, builder.gep(array, [index]))


@instruction(_of_width)
def zeros(builder: Any, kind: Any, width: Any) -> Any:
    return kind(None)


@instruction(_of_width)
def load(builder: Any, kind: Any, array: Any, index: Any, width: Any) -> Any:
    """array[index : index + width]"""
    places = _places(builder, array, index, kind)
    return _joined(builder, kind, (builder.load(place, align=4) for place in places))


@instruction(_of_width)
def load_some(builder: Any, kind: Any, array: Any, index: Any, count: Any, width: Any) -> Any:
    """array[index : index + count], cut or filled up with zeros to `width`."""
    name, part = f"llvm.masked.load.v{kind.element.count}f32.p0", kind.element
    pairs = zip(_places(builder, array, index, kind), _masks(builder, kind, count), strict=True)
    parts = (_call(builder, name, part, place, INT(4), mask, part(None)) for place, mask in pairs)
    return _joined(builder, kind, parts)


@instruction(lambda *_: types.void)
def store_some(builder: Any, _: Any, array: Any, index: Any, count: Any, vector: Any) -> None:
    """Store no more than `count` numbers of the vector. This is slow unless `count` is constant."""
    kind, name = vector.type, f"llvm.masked.store.v{vector.type.element.count}f32.p0"
    places, masks = _places(builder, array, index, kind), _masks(builder, kind, count)
    for part, place, mask in zip(_parts(builder, vector), places, masks, strict=True):
        _call(builder, name, ir.VoidType(), part, place, INT(4), mask)


@instruction(lambda *_: types.void)
def store(builder: Any, _: Any, array: Any, index: Any, vector: Any) -> None:
    """array[index : index + width] = vector"""
    places = _places(builder, array, index, vector.type)
    for part, place in zip(_parts(builder, vector), places, strict=True):
        builder.store(part, place, align=4)


@instruction(lambda a, b, c: c)
def multiply_add(builder: Any, kind: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, where `a` may be a single number."""
    lanes = kind.element.count
    factors = [_spread(builder, a, lanes)] * kind.count if a.type == FLOAT else _parts(builder, a)
    triples = zip(factors, _parts(builder, b), _parts(builder, c), strict=True)
    name = f"llvm.fmuladd.v{lanes}f32"
    return _joined(builder, kind, (_call(builder, name, kind.element, *t) for t in triples))


@instruction(lambda a, *_: a)
def where_larger(builder: Any, kind: Any, a: Any, b: Any, x: Any, y: Any) -> Any:
    """np.where(a > b, x, y)"""
    rows = zip(*(_parts(builder, vector) for vector in (a, b, x, y)), strict=True)
    parts = (builder.select(builder.fcmp_ordered(">", a, b), x, y) for a, b, x, y in rows)
    return _joined(builder, kind, parts)


@instruction(lambda _: types.float32)
def add_up(builder: Any, _: Any, vector: Any) -> Any:
    [part] = _parts(builder, vector)
    while part.type.count > 1:
        half = part.type.count // 2
        halves = (_pick(builder, part, part, [*range(at, at + half)]) for at in (0, half))
        part = builder.fadd(*halves)
    return builder.extract_element(part, INT(0))


@instruction(lambda _: types.int64)
def non_zeros(builder: Any, _: Any, vector: Any) -> Any:
    """Return a bit for each lane, which is set if the lane is not zero."""
    [part] = _parts(builder, vector)
    differs = builder.fcmp_unordered("!=", part, part.type(None))
    return builder.zext(builder.bitcast(differs, ir.IntType(part.type.count)), WORD)


@instruction(lambda _: types.int64)
def lowest_bit(builder: Any, _: Any, bits: Any) -> Any:
    return builder.cttz(bits, ir.IntType(1)(1))


@instruction(lambda _: types.int64)
def count_bits(builder: Any, _: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


@instruction(lambda *_: types.void)
def transpose_8_by_8(builder: Any, _: Any, array: Any, start: Any, pitch: Any) -> None:
    """Transpose the square at `start` in place. Its rows lie `pitch` numbers apart."""

    def row(number: int) -> Any:
        index = builder.add(start, builder.mul(pitch, WORD(number)))
        return builder.bitcast(builder.gep(array, [index]), ir.VectorType(FLOAT, 8).as_pointer())

    rows = [builder.load(row(number), align=4) for number in range(8)]
    for bit in 4, 2, 1:  # Each round swaps the corners of smaller squares.
        first = [n + 8 - bit if n & bit else n for n in range(8)]
        second = [n + 8 if n & bit else n + bit for n in range(8)]
        for upper in (number for number in range(8) if not number & bit):
            pair = rows[upper], rows[upper + bit]
            rows[upper], rows[upper + bit] = (_pick(builder, *pair, p) for p in (first, second))
    for number, vector in enumerate(rows):
        builder.store(vector, row(number), align=4)


@instruction(lambda *_: types.void)
def copy_numbers(
    builder: Any, _: Any, source: Any, start: Any, target: Any, to: Any, count: Any
) -> None:
    """target[to : to + count] = source[start : start + count]"""
    places = builder.gep(target, [to]), builder.gep(source, [start])
    size = builder.mul(count, WORD(4))
    _call(builder, "llvm.memcpy.p0.p0.i64", ir.VoidType(), *places, size, ir.IntType(1)(0))


@instruction(lambda *_: types.void)
def clear(builder: Any, _: Any, array: Any, start: Any, count: Any) -> None:
    """array[start : start + count] = 0"""
    cgutils.memset(builder, builder.gep(array, [start]), builder.mul(count, WORD(4)), 0)
