"""The heart of every matrix product: a tile of 64 terms, of which only the non-zero ones are added.

Four pixels in five are blank and most ReLU units are off, so skipping zeros beats BLAS. The left
matrix is never built: its entry (i, j) is `a[rows[i] + columns[j]]`, which describes windows on an
image as easily as a transposed matrix. Each of its rows has a mask, with a bit for each non-zero
term. The right matrix is copied, a strip of columns at a time, to a buffer in the fastest cache.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.compiled.jit import inlined, kernel
from digitlab.compiled.vectors import (
    item,
    load,
    load_some,
    lowest_bit,
    multiply_add,
    non_zeros,
    store,
    transpose_8_by_8,
)
from digitlab.network.layers import Matrix

Integers = NDArray[np.int64]
TERMS = 64  # the bits of a mask
CHUNK = 8  # terms that lie side by side in memory, and are tested at once
LANES = 16  # a strip's width is a multiple of this...
WIDEST = 96  # ...up to what the registers hold


@kernel
def round_up(count: int, multiple: int) -> int:
    return (count + multiple - 1) // multiple * multiple


@kernel
def strip_width(columns_left: int) -> int:
    """Strips of nearly equal width are the fastest."""
    strips = (columns_left + WIDEST - 1) // WIDEST
    return round_up((columns_left + strips - 1) // strips, LANES)


@inlined
def _add_terms(
    out: Any,
    at: Any,
    out_rows: Any,
    a: Any,
    rows: Any,
    columns: Any,
    masks: Any,
    strip: Any,
    width: Any,
) -> None:
    for i in range(len(rows)):
        mask = item(masks, i)
        if mask:
            place, row = at + item(out_rows, i), item(rows, i)
            total = load(out, place, width)
            while mask:
                j = lowest_bit(mask)
                mask &= mask - 1
                term = item(a, row + item(columns, j))
                total = multiply_add(term, load(strip, j * width, width), total)
            store(out, place, total)


@kernel
def add_tile(
    out: Matrix,
    at: int,
    out_rows: Integers,
    a: Matrix,
    rows: Integers,
    columns: Integers,
    masks: Integers,
    strip: Matrix,
    width: int,
) -> None:
    """Add row i of the tile times the strip to the `width` numbers from `out[at + out_rows[i]]`."""
    if width == 16:  # the number of registers must be known when compiling
        _add_terms(out, at, out_rows, a, rows, columns, masks, strip, 16)
    elif width == 32:
        _add_terms(out, at, out_rows, a, rows, columns, masks, strip, 32)
    elif width == 48:
        _add_terms(out, at, out_rows, a, rows, columns, masks, strip, 48)
    elif width == 64:
        _add_terms(out, at, out_rows, a, rows, columns, masks, strip, 64)
    elif width == 80:
        _add_terms(out, at, out_rows, a, rows, columns, masks, strip, 80)
    else:
        _add_terms(out, at, out_rows, a, rows, columns, masks, strip, 96)


@kernel
def find_terms(
    masks: Integers, a: Matrix, rows: Integers, columns: Integers, real: Integers
) -> None:
    """Fill in each row's mask. A column counts only if its entry in `real` is not negative."""
    wanted = np.int64(0)
    for j in range(TERMS):
        wanted |= np.int64(item(real, j) >= 0) << j
    for i in range(len(rows)):
        mask, row = 0, item(rows, i)
        for chunk in range(TERMS // CHUNK):
            terms = load(a, row + item(columns, chunk * CHUNK), CHUNK)
            mask |= non_zeros(terms) << (chunk * CHUNK)
        masks[i] = mask & wanted


@kernel
def transpose_masks(masks: Integers) -> None:
    """Turn 64 rows' masks into 64 columns', by swapping the corners of ever smaller squares."""
    half, corner = 32, 0xFFFFFFFF
    while half:
        for pair in range(32):
            upper = np.uint64(pair + (pair & -half))
            lower = upper + np.uint64(half)
            change = ((masks[upper] >> half) ^ masks[lower]) & corner
            masks[lower] ^= change
            masks[upper] ^= change << half
        half >>= 1
        corner ^= corner << half


@kernel
def fill_strip(strip: Matrix, width: int, b: Matrix, rows: Integers, column: int) -> None:
    """Copy these rows of `b`, from `column` on. Negative rows are passed over."""
    for j in range(len(rows)):
        start = item(rows, j) * b.shape[1] + column
        for lane in range(0, WIDEST, LANES):  # a fixed count, which LLVM unrolls
            if lane < width and item(rows, j) >= 0:
                part = load_some(b, start + lane, b.shape[1] - column - lane, LANES)
                store(strip, j * width + lane, part)


@kernel
def gather_strip(strip: Matrix, width: int, b: Matrix, rows: Integers, columns: Integers) -> None:
    """The same for a matrix whose entry (i, j) is `b[rows[i] + columns[j]]`."""
    for j in range(len(rows)):
        row = item(rows, j)
        for lane in range(0, WIDEST, LANES):
            if lane < width:
                for at in range(lane, lane + LANES, CHUNK):
                    store(strip, j * width + at, load(b, row + item(columns, at), CHUNK))


@kernel
def fill_strip_transposed(
    strip: Matrix, width: int, b: Matrix, first: int, last: int, column: int
) -> None:
    """The same for `b.T`: rows `first` to `last` of `b` become the strip's columns."""
    pitch = b.shape[1]
    terms = min(TERMS, pitch - column)
    for lane in range(0, width, 8):
        for j in range(0, terms, 8):
            start = (first + lane) * pitch + column + j
            if first + lane + 8 <= last and j + 8 <= terms:
                transpose_8_by_8(b, start, pitch, strip, j * width + lane, width)
                continue
            for down in range(min(8, terms - j)):
                for across in range(8):
                    inside = first + lane + across < last
                    value = item(b, start + across * pitch + down) if inside else np.float32(0)
                    strip[(j + down) * width + lane + across] = value


@kernel
def numbers(count: int) -> Matrix:
    return np.zeros(count, np.float32)


@kernel
def integers(count: int) -> Integers:
    return np.zeros(count, np.int64)


@kernel
def new_matrix(rows: int, columns: int) -> Matrix:
    return np.empty((rows, columns), np.float32)
