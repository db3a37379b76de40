"""The matrix product, and the one place that chooses how to compute it.

Four pixels in five are blank and most ReLU units are off, so skipping zeros often beats BLAS. The
choice depends on the matrices alone, never on timing, so results repeat exactly.
"""

from collections.abc import Callable

import numpy as np

from digitlab.engine.jit import kernel
from digitlab.engine.layout import LANES, ONE, STRIP_ROWS, ZERO, Desk, Matrix, View
from digitlab.engine.machine import (
    add_up,
    call_fortran,
    load,
    multiply_add,
    spread,
    start_of,
    store,
)

PLAIN, TRANSPOSED = np.uint8(ord("N")), np.uint8(ord("T"))
FEW = 8  # with no more rows than this, BLAS spends longer arranging its input than multiplying
SMALL = 50 * 32  # the article's layers never reach BLAS, whose rounding depends on the CPU


@kernel
def by_blas(out: View, a: View, b: View, add: bool, desk: Desk) -> None:
    # BLAS stores matrices by column, so it is asked for out.T = b.T @ a.T.
    a_form, a_step = (PLAIN, a.strides[0]) if a.strides[1] == 4 else (TRANSPOSED, a.strides[1])
    b_form, b_step = (PLAIN, b.strides[0]) if b.strides[1] == 4 else (TRANSPOSED, b.strides[1])
    call_fortran(
        desk.sgemm,
        (
            *(b_form, a_form, np.int32(b.shape[1]), np.int32(len(a)), np.int32(len(b))),
            *(ONE, start_of(b), np.int32(b_step // 4), start_of(a), np.int32(a_step // 4)),
            *(np.float32(add), start_of(out), np.int32(out.strides[0] // 4)),
        ),
    )


@kernel
def by_dots(out: View, a: View, columns: View) -> None:
    """Each entry is a row of `a` times a column of `b`, which lies in memory as a row."""
    for j in range(len(columns)):
        for i in range(len(a)):
            total = spread(ZERO, LANES)
            for part in range(columns.shape[1] // LANES):
                k = part * LANES
                total = multiply_add(load(a, i, k, LANES), load(columns, j, k, LANES), total)
            out[i, j] = add_up(total)


@kernel
def by_copies(out: View, a: View, b: View) -> None:
    """`b` is a single row, and each row of the result a multiple of it."""
    nothing = spread(ZERO, LANES)
    for part in range(b.shape[1] // LANES):
        row = load(b, 0, part * LANES, LANES)
        for i in range(len(a)):
            store(out, i, part * LANES, multiply_add(spread(a[i, 0], LANES), row, nothing))


@kernel
def list_non_zeros(a: View, limit: int, desk: Desk) -> bool:
    """Note the non-zero entries of `a` on the desk, or give up if there are over `limit`."""
    count = np.uint64(0)
    for i in range(len(a)):
        for k in range(a.shape[1]):
            value = a[i, k]
            desk.positions[count], desk.values[count] = k, value
            count += np.uint64(value != ZERO)  # no branch: the CPU could not predict it
        desk.starts[i + 1] = count
        if np.int64(count) > limit:
            return False
    return True


@kernel
def copy_strip(strip: Matrix, b: View, column: int, width: int) -> None:
    """A gapless copy of some of `b`'s columns stays in the CPU's fastest cache."""
    if b.strides[1] == 4:
        for k in range(len(b)):
            for part in range(width // LANES):
                store(strip, k, part * LANES, load(b, k, column + part * LANES, LANES))
    else:
        for j in range(width):
            for k in range(len(b)):
                strip[k, j] = b[k, np.uint64(column + j)] if column + j < b.shape[1] else ZERO


def strips(width: int) -> Callable[[View, View, int, bool, Desk], int]:
    @kernel
    def by_non_zeros(out: View, b: View, column: int, add: bool, desk: Desk) -> int:
        """Fill strips of `width` columns from `column` on. Return the first column left over."""
        while column + width < b.shape[1] + LANES:
            strip, start = b, column
            if len(out) > FEW:
                copy_strip(desk.strip, b, column, width)
                strip, start = desk.strip, 0
            for i in range(len(out)):
                total = spread(ZERO, width)
                for n in range(np.uint64(desk.starts[i]), np.uint64(desk.starts[i + 1])):
                    row = load(strip, desk.positions[n], start, width)
                    total = multiply_add(spread(desk.values[n], width), row, total)
                if add:
                    total = multiply_add(spread(ONE, width), load(out, i, column, width), total)
                store(out, i, column, total)
            column += width
        return column

    return by_non_zeros


wide_strips, half_strips, narrow_strips = strips(4 * LANES), strips(2 * LANES), strips(LANES)


@kernel
def add_product(out: View, a: View, b: View, add: bool, desk: Desk) -> None:
    """Write or add a @ b to `out`, for a `b` of at most `STRIP_ROWS` rows."""
    # The densest `a` worth skipping through, as measured: listing pays off over many columns.
    small = min(len(a), len(b)) <= FEW or b.size <= SMALL
    share = 1.0 if small else 0.6 - 20 / b.shape[1]
    if b.strides[1] != 4:
        share -= 25 / len(a)  # turning b round pays off over many rows
    if list_non_zeros(a, int(share * a.size), desk):
        column = wide_strips(out, b, 0, add, desk)
        narrow_strips(out, b, half_strips(out, b, column, add, desk), add, desk)
    else:
        by_blas(out, a, b, add, desk)


@kernel
def product(out: View, a: View, b: View, desk: Desk) -> None:
    """out = a @ b. In memory, the rows of `out` and `b` are padded to a multiple of `LANES`."""
    if b.strides[1] != 4 and len(a) <= FEW:  # b is a transposed view
        by_dots(out, a, b.T)
    elif len(b) == 1:
        by_copies(out, a, b)
    else:
        parts = 1 + (len(b) - 1) // STRIP_ROWS
        for part in range(parts):
            first, last = part * len(b) // parts, (part + 1) * len(b) // parts
            add_product(out, a[:, first:last], b[first:last], part > 0, desk)
