"""A dense layer's products for a batch of very few images, such as the article's single one.

Each vector is stored whole and in rising order, so what runs over a row's end is overwritten.
"""

import numpy as np

from digitlab.compiled.jit import kernel
from digitlab.compiled.tiles import new_matrix
from digitlab.compiled.vectors import add_up, item, load_some, multiply_add, store, zeros
from digitlab.network.layers import Matrix

WIDTH = 24


@kernel
def _with_room(rows: int, columns: int) -> Matrix:
    """An unfilled matrix, with room after it for a vector that runs over its end."""
    return new_matrix(rows + (2 if 2 * columns >= WIDTH else WIDTH), columns)[:rows]


@kernel
def weighted_sums(x: Matrix, weights: Matrix) -> Matrix:
    inputs, units = x.shape[1], weights.shape[1]
    out = _with_room(len(x), units)
    for i in range(len(x)):
        for j in range(0, units, WIDTH):
            total = load_some(weights, inputs * units + j, units - j, WIDTH)
            for k in range(inputs):
                row = load_some(weights, k * units + j, units - j, WIDTH)
                total = multiply_add(item(x, i * inputs + k), row, total)
            store(out, i * units + j, total)
    return out


@kernel
def weight_gradient(x: Matrix, errors: Matrix) -> Matrix:
    inputs, units = x.shape[1], errors.shape[1]
    out = _with_room(inputs + 1, units)
    for k in range(inputs + 1):
        for j in range(0, units, WIDTH):
            total = zeros(WIDTH)
            for i in range(len(x)):
                value = item(x, i * inputs + k) if k < inputs else np.float32(1)
                total = multiply_add(
                    value, load_some(errors, i * units + j, units - j, WIDTH), total
                )
            store(out, k * units + j, total)
    return out


@kernel
def input_gradient(errors: Matrix, weights: Matrix) -> Matrix:
    inputs, units = len(weights) - 1, weights.shape[1]
    out = new_matrix(len(errors), inputs)
    for i in range(len(errors)):
        for k in range(inputs):
            total = zeros(8)
            for j in range(0, units, 8):
                row = load_some(weights, k * units + j, units - j, 8)
                total = multiply_add(load_some(errors, i * units + j, units - j, 8), row, total)
            out[i, k] = add_up(total)
    return out
