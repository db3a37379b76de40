"""The one matrix product: out += a @ b, where only the non-zero entries of a cost time.

Four pixels in five are blank and most ReLU units are off, so skipping zeros beats BLAS. The sum
behind each entry of `out` is taken in tiles of 64 terms. For a tile, each row of `a` gets a mask
with a bit for each non-zero term. The tile's rows of `b` are copied, a strip of columns at a time,
to a buffer that stays in the CPU's fastest cache.
"""

from typing import Any

import numpy as np

from digitlab.compiled.jit import inlined, kernel
from digitlab.compiled.vectors import (
    count_bits,
    item,
    load,
    load_some,
    lowest_bit,
    multiply_add,
    non_zeros,
    put,
    store,
    transpose_8_by_8,
)
from digitlab.compiled.views import CHUNK, GAP, Integers, View, divide_up, integers, round_up
from digitlab.network.arrays import Matrix

TERMS = 64  # A mask has so many bits.
LANES = 16  # A strip's width is a multiple of this.
WIDEST = 96  # A wider strip would not fit in the registers.


@kernel
def multiply(out: View, a: View, b: View) -> None:
    """Add a @ b to `out`. Zeros are added past each line's end, up to a multiple of LANES."""
    masks = integers(round_up(len(a.rows), TERMS))
    strip = aligned(TERMS * WIDEST)
    strips = divide_up(out.line, WIDEST)  # Strips of nearly equal width are the fastest.
    widest = round_up(divide_up(out.line, strips), LANES)

    for tile in range(0, len(a.columns), TERMS):
        find_masks(masks, a, tile)
        for line in range(0, len(b.columns), out.line):
            end = min(line + out.line, len(b.columns))
            for column in range(line, end, widest):
                width = min(widest, round_up(end - column, LANES))
                fill_strip(strip, width, b, tile, column, end)
                add_tile(out, column, a, tile, masks, strip, width)


@kernel
def aligned(count: int) -> Matrix:
    """Return room that starts on a cache line. A vector across two lines is slow to load."""
    room = np.empty(count + LANES, np.float32)
    return room[-np.int64(room.ctypes.data) // room.itemsize % LANES :]


@kernel
def find_masks(masks: Integers, a: View, tile: int) -> None:
    """Give each row of `a` a bit for each of its non-zero terms in this tile."""
    if not a.is_transposed:
        _find_masks(masks, 0, a.numbers, a.rows, 0, len(a.rows), a.columns, tile)
        return
    # Here the numbers lie side by side down the columns. So test those, and transpose the bits.
    terms = min(TERMS, len(a.columns) - tile)
    for row in range(0, len(a.rows), TERMS):
        for j in range(terms, TERMS):
            put(masks, row + j, 0)
        _find_masks(masks, row, a.numbers, a.columns, tile, terms, a.rows, row)
        transpose_bits(masks, row)


@kernel
def _find_masks(
    masks: Integers,
    to: int,
    numbers: Matrix,
    rows: Integers,
    first_row: int,
    count: int,
    columns: Integers,
    first_column: int,
) -> None:
    real = real_entries(columns, first_column, min(TERMS, len(columns) - first_column))
    for i in range(count):
        row, mask = item(rows, first_row + i), 0
        for j in range(0, TERMS, CHUNK):
            in_chunk = count_bits((real >> j) & 255)
            if in_chunk:
                terms = load_some(numbers, row + item(columns, first_column + j), in_chunk, CHUNK)
                mask |= non_zeros(terms) << j
        put(masks, to + i, mask)


@kernel
def real_entries(offsets: Integers, first: int, count: int) -> int:
    """Return a bit for each of these offsets that is no gap."""
    bits = 0
    for n in range(count):
        bits |= int(item(offsets, first + n) != GAP) << n
    return bits


@kernel
def transpose_bits(masks: Integers, first: int) -> None:
    """Transpose a square of 64 x 64 bits, by swapping the corners of ever smaller squares."""
    half, corner = 32, 0xFFFFFFFF
    while half:
        for pair in range(32):
            upper = first + pair + (pair & -half)
            change = ((item(masks, upper) >> half) ^ item(masks, upper + half)) & corner
            put(masks, upper + half, item(masks, upper + half) ^ change)
            put(masks, upper, item(masks, upper) ^ (change << half))
        half >>= 1
        corner ^= corner << half


@kernel
def fill_strip(strip: Matrix, width: int, b: View, tile: int, column: int, end: int) -> None:
    """Copy this tile's rows of `b` from `column` on. Gaps and columns from `end` on become 0."""
    terms = min(TERMS, len(b.rows) - tile)
    for lane in range(0, width, CHUNK):
        first = column + lane
        columns = count_bits(real_entries(b.columns, first, min(CHUNK, end - first)))
        if not b.is_transposed:
            offset = item(b.columns, first) if columns else 0
            for j in range(terms):
                row = item(b.rows, tile + j)
                if row != GAP:
                    chunk = load_some(b.numbers, row + offset, columns, CHUNK)
                    store(strip, j * width + lane, chunk)
            continue
        for j in range(0, terms, CHUNK):
            row, rows = item(b.rows, tile + j), count_bits(real_entries(b.rows, tile + j, CHUNK))
            for n in range(CHUNK):
                offset, count = (item(b.columns, first + n), rows) if n < columns else (0, 0)
                chunk = load_some(b.numbers, row + offset, count, CHUNK)
                store(strip, (j + n) * width + lane, chunk)
            transpose_8_by_8(strip, j * width + lane, width)


@kernel
def add_tile(
    out: View, column: int, a: View, tile: int, masks: Integers, strip: Matrix, width: int
) -> None:
    """Add the tile of `a` times the strip to `out`, from `column` on."""
    if width == 16:  # The number of registers must be known when compiling.
        _add_terms(out, column, a, tile, masks, strip, 16)
    elif width == 32:
        _add_terms(out, column, a, tile, masks, strip, 32)
    elif width == 48:
        _add_terms(out, column, a, tile, masks, strip, 48)
    elif width == 64:
        _add_terms(out, column, a, tile, masks, strip, 64)
    elif width == 80:
        _add_terms(out, column, a, tile, masks, strip, 80)
    else:
        _add_terms(out, column, a, tile, masks, strip, 96)


@inlined
def _add_terms(
    out: Any, column: Any, a: Any, tile: Any, masks: Any, strip: Any, width: Any
) -> None:
    offset = item(out.columns, column)
    for i in range(len(a.rows)):
        mask = item(masks, i)
        if mask:
            place, row = item(out.rows, i) + offset, item(a.rows, i)
            total = load(out.numbers, place, width)
            while mask:
                j = lowest_bit(mask)
                mask &= mask - 1
                term = item(a.numbers, row + item(a.columns, tile + j))
                total = multiply_add(term, load(strip, j * width, width), total)
            store(out.numbers, place, total)
