"""A dense layer's products for a batch of very few images, such as the article's single one.

Each vector is stored whole and in rising order, so what runs over a row's end is overwritten.
"""

import numpy as np

from digitlab.compiled.jit import kernel
from digitlab.compiled.vectors import add_up, item, load_some, multiply_add, put, store, zeros
from digitlab.compiled.views import new_batch, new_matrix
from digitlab.network.arrays import Batch, Matrix

WIDTH = 24


@kernel
def _spare_rows(columns: int) -> int:
    """Return how many rows it takes to hold a vector that runs over a matrix's end."""
    return 2 if 2 * columns >= WIDTH else WIDTH


@kernel
def weighted_sums(x: Batch, weights: Matrix) -> Batch:
    inputs, units = len(weights) - 1, weights.shape[1]
    out = new_batch((len(x) + _spare_rows(units), 1, 1, units))[: len(x)]
    for i in range(len(x)):
        for j in range(0, units, WIDTH):
            total = load_some(weights, inputs * units + j, units - j, WIDTH)
            for k in range(inputs):
                row = load_some(weights, k * units + j, units - j, WIDTH)
                total = multiply_add(item(x, i * inputs + k), row, total)
            store(out, i * units + j, total)
    return out


@kernel
def backward(x: Batch, delta: Batch, weights: Matrix, pass_down: bool) -> tuple[Batch, Matrix]:
    inputs, units = len(weights) - 1, weights.shape[1]
    gradient = new_matrix(inputs + 1 + _spare_rows(units), units)[: inputs + 1]
    for k in range(inputs + 1):
        for j in range(0, units, WIDTH):
            total = zeros(WIDTH)
            for i in range(len(x)):
                value = item(x, i * inputs + k) if k < inputs else np.float32(1)
                deltas = load_some(delta, i * units + j, units - j, WIDTH)
                total = multiply_add(value, deltas, total)
            store(gradient, k * units + j, total)
    if not pass_down:
        return delta, gradient

    input_delta = new_batch(x.shape)
    for i in range(len(x)):
        for k in range(inputs):
            lanes = zeros(8)
            for j in range(0, units, 8):
                row = load_some(weights, k * units + j, units - j, 8)
                lanes = multiply_add(load_some(delta, i * units + j, units - j, 8), row, lanes)
            put(input_delta, i * inputs + k, add_up(lanes))
    return input_delta, gradient
