"""Tuned bodies for batch normalisation.

Each way takes two passes over the batch. The first adds up a few sums for each channel. The second
computes a * x + b * delta + c, with three factors for each channel. Both passes take a whole line
of pixels as one long vector, since a pixel's channels may be few.
"""

from typing import Any

import numpy as np
from numpy.random import Generator

from digitlab.compiled.elementwise import add_parts
from digitlab.compiled.jit import kernel, tuned
from digitlab.compiled.kinds import tidy
from digitlab.compiled.tasks import Pointer, on_every_core, span, tasks_for
from digitlab.compiled.vectors import clear, copy_numbers, item
from digitlab.compiled.views import new_batch, new_matrix
from digitlab.network import layers
from digitlab.network.arrays import Batch, Matrix
from digitlab.network.layers import NORM_EPSILON, NORM_MOMENTUM, Layer


@tuned(layers.batch_norm_forward)
def batch_norm_forward(layer: Layer, x: Batch, training: bool, generator: Generator) -> Any:
    channels, weights, running = x.shape[3], layer.weights, layer.statistics
    assert weights.shape == running.shape == (2, channels), "the weights do not fit the input"
    count, factors = x.size // channels, new_matrix(3, channels)
    statistics = averages(tidy(x), tidy(x)) if training else running
    for c in range(channels):
        mean, variance = statistics[0, c], statistics[1, c]
        if training:
            running[0, c] += NORM_MOMENTUM * (mean - running[0, c])
            running[1, c] += NORM_MOMENTUM * (variance * count / max(count - 1, 1) - running[1, c])
        gain = weights[0, c] / np.sqrt(variance + NORM_EPSILON)
        factors[0, c], factors[1, c], factors[2, c] = gain, 0, weights[1, c] - gain * mean
    return combined(tidy(x), tidy(x), factors), x


@tuned(layers.batch_norm_backward)
def batch_norm_backward(layer: Layer, x: Batch, delta: Batch, pass_down: bool) -> Any:
    assert x.size == delta.size, "the delta does not fit the layer's output"
    channels = x.shape[3]
    count, factors, gradient = x.size // channels, new_matrix(3, channels), new_matrix(2, channels)
    statistics = averages(tidy(x), tidy(delta))
    for c in range(channels):
        mean, variance = statistics[0, c], statistics[1, c] + NORM_EPSILON
        mean_delta, covariance = statistics[2, c], statistics[3, c]
        gradient[0, c], gradient[1, c] = count * covariance / np.sqrt(variance), count * mean_delta
        gain = layer.weights[0, c] / np.sqrt(variance)
        x_factor = -gain * covariance / variance
        constant = -gain * mean_delta - x_factor * mean
        factors[0, c], factors[1, c], factors[2, c] = x_factor, gain, constant
    return combined(tidy(x), tidy(delta), factors), gradient


@kernel
def averages(x: Batch, delta: Batch) -> Matrix:
    """Return four rows: x's mean, its variance, delta's mean, and the covariance of the two."""
    images, height, width, channels = x.shape
    tasks, length, count = tasks_for(x.size), width * channels, images * height * width
    sums = new_matrix(4 * tasks, length)
    _sums(tasks, sums, x, delta, along_a_line(x, 1, width, channels), images * height, length)
    sums = add_parts(sums, tasks)

    result = new_matrix(4, channels)
    for c in range(channels):
        mean = square = mean_delta = product = 0.0
        for n in range(c, length, channels):
            mean += sums[0, n] / count
            square += sums[1, n] / count
            mean_delta += sums[2, n] / count
            product += sums[3, n] / count
        result[0, c], result[1, c] = item(x, c) + mean, max(square - mean * mean, 0.0)
        result[2, c], result[3, c] = mean_delta, product - mean * mean_delta
    return result


@kernel
def along_a_line(pixels: Matrix, count: int, width: int, channels: int) -> Matrix:
    """Return a line for each of the first pixels, which repeats that pixel."""
    lines = new_matrix(count, width * channels)
    for n in range(count * width):
        copy_numbers(pixels, n // width * channels, lines, n * channels, channels)
    return lines


@on_every_core
def _sums(
    task: int,
    tasks: int,
    out: Pointer,
    x: Pointer,
    delta: Pointer,
    origin: Pointer,
    lines: int,
    length: int,
) -> bool:
    """The origin is the first pixel. Subtracting it keeps the squares small enough for float32."""
    first = 4 * task * length
    start, end = span(task, tasks, lines)
    clear(out, first, 4 * length)
    for line in range(start, end):
        for n in range(length):
            value = x[line * length + n] - origin[n]
            out[first + n] += value
            out[first + length + n] += value * value
        for n in range(length):
            value = delta[line * length + n]
            out[first + 2 * length + n] += value
            out[first + 3 * length + n] += value * (x[line * length + n] - origin[n])
    return True


@kernel
def combined(x: Batch, delta: Batch, factors: Matrix) -> Batch:
    images, height, width, channels = x.shape
    out, repeated = new_batch(x.shape), along_a_line(factors, 3, width, channels)
    _combine(tasks_for(x.size), out, x, delta, repeated, images * height, width * channels)
    return out


@on_every_core
def _combine(
    task: int,
    tasks: int,
    out: Pointer,
    x: Pointer,
    delta: Pointer,
    factors: Pointer,
    lines: int,
    length: int,
) -> bool:
    start, end = span(task, tasks, lines)
    for at in range(start * length, end * length, length):
        for n in range(length):
            terms = factors[n] * x[at + n] + factors[length + n] * delta[at + n]
            out[at + n] = terms + factors[2 * length + n]
    return True
