"""Matrices that are never built, but only looked up in other numbers."""

from typing import NamedTuple

import numpy as np
from numba import carray
from numpy.typing import NDArray

from digitlab.compiled.jit import kernel
from digitlab.compiled.tasks import Pointer
from digitlab.network.arrays import Batch, Matrix

Integers = NDArray[np.int64]
CHUNK = 8  # So many numbers lie side by side in memory, and are loaded at once.
GAP = -1  # A row or column with this offset only fills up a chunk.


class View(NamedTuple):
    """Its entry (i, j) is `numbers[rows[i] + columns[j]]`.

    That describes the windows on an image as easily as a plain matrix. The columns come in lines
    that lie side by side in memory. Each line is filled up with gaps to a whole number of chunks.
    In a transposed view, all of that holds for the rows.
    """

    numbers: Matrix
    rows: Integers
    columns: Integers
    line: int  # a line's length, with its gaps
    is_transposed: bool


@kernel
def transposed(view: View) -> View:
    return View(view.numbers, view.columns, view.rows, view.line, not view.is_transposed)


@kernel
def matrix_view(pointer: Pointer, start: int, rows: int, columns: int) -> View:
    """View the plain matrix whose first number is `pointer[start]`."""
    numbers = carray(pointer, start + rows * columns)
    row_offsets = offsets(start, 1, 0, rows, columns)[:rows]
    return View(numbers, row_offsets, offsets(0, 1, 0, columns, 1), round_up(columns, CHUNK), False)


@kernel
def offsets(start: int, lines: int, pitch: int, length: int, step: int) -> Integers:
    """Return lines that start `pitch` apart. Each has `length` offsets `step` apart, then gaps."""
    with_gaps = round_up(length, CHUNK)
    values = integers(lines * with_gaps)
    for line in range(lines):
        for n in range(with_gaps):
            values[line * with_gaps + n] = start + line * pitch + n * step if n < length else GAP
    return values


@kernel
def divide_up(count: int, divisor: int) -> int:
    return (count + divisor - 1) // divisor


@kernel
def round_up(count: int, multiple: int) -> int:
    return divide_up(count, multiple) * multiple


# Numba compiles NumPy's constructors anew for each way of calling them, so these are shared.


@kernel
def numbers(count: int) -> Matrix:
    return np.zeros(count, np.float32)


@kernel
def integers(count: int) -> Integers:
    return np.zeros(count, np.int64)


@kernel
def new_matrix(rows: int, columns: int) -> Matrix:
    return np.empty((rows, columns), np.float32)


@kernel
def new_batch(shape: tuple[int, ...]) -> Batch:
    return np.empty(shape, np.float32)
