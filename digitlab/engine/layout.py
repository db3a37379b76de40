"""The data that Python hands to compiled code, and how it lies in memory.

Every row of a layer is padded to a multiple of `LANES` numbers, so that vector instructions never
meet a ragged end. The padding has no effect: no weight reads from it.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

LANES = 16
SLOTS = 5  # 64-bit words per field: an array needs its address, two sizes and two strides
BLOCK_ROWS = 96  # weight rows updated at a time, so that their gradient stays in the CPU's cache
STRIP_ROWS = 112  # rows of a matrix multiplied at a time, for the same reason

# An array's annotation gives its item type, its number of axes, and "C" if it has no gaps.
Vector = Annotated[NDArray[np.float32], "float32", 1, "C"]
Matrix = Annotated[NDArray[np.float32], "float32", 2, "C"]
View = Annotated[NDArray[np.float32], "float32", 2, "A"]
Pixels = Annotated[NDArray[np.uint8], "uint8", 2, "C"]
Integers = Annotated[NDArray[np.int64], "int64", 1, "C"]
Positions = Annotated[NDArray[np.uint32], "uint32", 1, "C"]
Real = float | np.float32  # compiled as float32

# Plain literals are float64, and would halve the speed of every loop that they touch.
ZERO, ONE, TWO = np.float32(0), np.float32(1), np.float32(2)

ACTIVATIONS = ("sigmoid", "tanh", "relu")
SIGMOID, TANH, RELU = range(len(ACTIVATIONS))


@dataclass(frozen=True)
class Struct:
    """A record that compiled code reads field by field. Its arrays are shared, not copied."""

    @cached_property
    def words(self) -> NDArray[np.int64]:
        """`SLOTS` words for each field, followed by the addresses in any list of records."""
        values = [getattr(self, field.name) for field in fields(self)]
        spare = sum(len(value) for value in values if isinstance(value, list))
        words = np.zeros(len(values) * SLOTS + spare, np.int64)
        free = len(values) * SLOTS
        for slot, (field, value) in enumerate(zip(fields(self), values, strict=True)):
            entry: list[Any] = [value]
            if isinstance(value, np.ndarray):
                entry = [value.ctypes.data, *value.shape, *value.strides]
            elif isinstance(value, list):
                words[free : free + len(value)] = [item.address for item in value]
                entry = [words[free:].ctypes.data]
                free += len(value)
            elif field.type == Real:
                entry = [np.float32(value).view(np.int32)]
            words[slot * SLOTS :][: len(entry)] = entry
        return words

    @cached_property
    def address(self) -> int:
        return int(self.words.ctypes.data)


@dataclass(frozen=True)
class Layer(Struct):
    """One layer. As in the article, its bias is the weight of an input that is always 1."""

    units: int
    weights: Matrix  # (inputs + 1, units); the last row is the bias
    velocity: Matrix  # the optimiser's running mean of the gradient...
    energy: Matrix  # ...and of its square
    inputs: View  # (batch, inputs + 1); the same memory as the outputs of the layer below
    outputs: Matrix  # (batch, units + 1)
    slopes: Matrix  # d output / d weighted sum
    errors: Matrix  # d loss / d weighted sum


@dataclass(frozen=True)
class Job(Struct):
    """A network, the images to show it, and what it should do with them."""

    depth: int
    layers: list[Layer]
    activation: int
    softmax: bool

    images: Pixels  # (images, side * side)
    order: Integers  # which image comes at each position of the epoch
    batch: Matrix  # (batch size, side * side + 1): the images of this step
    scores: Matrix  # (images, classes), written as each image passes
    labels: Integers
    costs: Vector  # one for each position of the epoch, written while learning

    # How a step is cut into tasks for the threads: see `steps.py`.
    shards: int
    block_layers: Integers
    block_rows: Integers
    board: Integers

    learning: bool
    rates: Vector  # one for each step of the whole run
    spline: Matrix  # (knots, side): spreads the elastic distortion's knots over the image
    seed: int = 0
    article_order: bool = False
    adamw: bool = False
    momentum: Real = 0
    weight_decay: Real = 0
    label_smoothing: Real = 0
    dropout: Real = 0
    rotate: Real = 0
    stretch: Real = 0
    shift: Real = 0
    elastic: Real = 0


@dataclass(frozen=True)
class Desk(Struct):
    """One thread's scratch space and tools."""

    first_task: Real  # where in a list of tasks this thread starts, from 0 to 1
    gradient: Vector
    starts: Integers  # these three hold a matrix's non-zero entries, row by row
    positions: Positions
    values: Vector
    strip: Matrix  # (STRIP_ROWS, 4 * LANES)
    canvas: Matrix  # (side + 3, side + 3): an image inside a blank border
    field: Matrix  # (2, side): where one row of a distorted image comes from
    knots: Matrix  # (2 * knots, side)
    sgemm: int  # the address of BLAS's matrix product
    give_way: int  # the address of the system call that lets another thread run
