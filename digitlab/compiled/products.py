"""Tuned bodies for the dense and the convolutional layer, which are three matrix products.

    sums        = windows   @ weights
    gradient    = windows.T @ deltas
    input delta = deltas    @ weights.T, added back where the windows lay

A product is cut into tasks by its sizes alone, and no two tasks write to one place. Where several
contribute to one number, their parts are added in a fixed order. So the result is the same on any
number of threads.
"""

from typing import Any

import numpy as np
from numpy.random import Generator

from digitlab.compiled import few_rows
from digitlab.compiled.elementwise import add_parts
from digitlab.compiled.frames import (
    Sizes,
    exchange,
    is_dense,
    make_frame,
    places,
    shares_inputs,
    weights_view,
    windows_of,
    windows_per_image,
)
from digitlab.compiled.jit import kernel, tuned
from digitlab.compiled.kinds import tidy
from digitlab.compiled.tasks import MOST_TASKS, Pointer, on_every_core
from digitlab.compiled.tiles import LANES, TERMS, multiply
from digitlab.compiled.vectors import (
    clear,
    copy_numbers,
    item,
    load_some,
    multiply_add,
    put,
    store,
    zeros,
)
from digitlab.compiled.views import CHUNK, matrix_view, new_batch, new_matrix, round_up, transposed
from digitlab.network import layers
from digitlab.network.arrays import Batch, Matrix
from digitlab.network.layers import Layer

TASK_WORK = 200_000  # A task of fewer multiplications is not worth a thread.
FEW_IMAGES = 4  # For so few, arranging a dense layer's tiles takes longer than it saves.
ONE = np.float32(1)


@tuned(layers.dense_forward)
def dense_forward(layer: Layer, x: Batch, training: bool, generator: Generator) -> Any:
    sizes = checked_sizes(layer.weights, (len(x), 1, 1, x.size // len(x)), 1, 1)
    if len(x) <= FEW_IMAGES:
        return few_rows.weighted_sums(tidy(x), layer.weights), x
    return weighted_sums(tidy(x), layer.weights, sizes), x


@tuned(layers.dense_backward)
def dense_backward(layer: Layer, x: Batch, delta: Batch, pass_down: bool) -> Any:
    sizes = checked_sizes(layer.weights, (len(x), 1, 1, x.size // len(x)), 1, 1)
    assert delta.size == len(x) * sizes.units, "the delta does not fit the layer's output"
    if len(x) <= FEW_IMAGES:
        return few_rows.backward(tidy(x), tidy(delta), layer.weights, pass_down)
    return backward(tidy(x), tidy(delta), layer.weights, sizes, pass_down)


@tuned(layers.convolution_forward)
def convolution_forward(layer: Layer, x: Batch, training: bool, generator: Generator) -> Any:
    sizes = checked_sizes(layer.weights, x.shape, layer.window, layer.stride)
    return weighted_sums(tidy(x), layer.weights, sizes), x


@tuned(layers.convolution_backward)
def convolution_backward(layer: Layer, x: Batch, delta: Batch, pass_down: bool) -> Any:
    sizes = checked_sizes(layer.weights, x.shape, layer.window, layer.stride)
    outputs = len(x) * windows_per_image(sizes) * sizes.units
    assert delta.size == outputs, "the delta does not fit the layer's output"
    return backward(tidy(x), tidy(delta), layer.weights, sizes, pass_down)


@kernel
def checked_sizes(weights: Matrix, shape: tuple[int, ...], window: int, stride: int) -> Sizes:
    images, height, width, channels = shape
    assert len(weights) == window * window * channels + 1, "the weights do not fit the input"
    return Sizes(images, height, width, channels, weights.shape[1], window, stride)


@kernel
def inputs_of(sizes: Sizes) -> int:
    return sizes.window * sizes.window * sizes.channels


@kernel
def count_tasks(sizes: Sizes) -> int:
    windows = sizes.images * windows_per_image(sizes)
    if shares_inputs(sizes):
        most = min(MOST_TASKS // 2, sizes.channels // TERMS)
    else:
        most = min(MOST_TASKS, sizes.images, windows // TERMS)
    return max(1, min(most, windows * (inputs_of(sizes) + 1) * sizes.units // TASK_WORK))


@kernel
def without_padding(matrix: Matrix, columns: int) -> Matrix:
    """`multiply` writes rows whose length is a multiple of LANES. Cut them to size."""
    if matrix.shape[1] == columns:
        return matrix
    cut = new_matrix(len(matrix), columns)
    for row in range(len(matrix)):
        copy_numbers(matrix, row * matrix.shape[1], cut, row * columns, columns)
    return cut


@kernel
def weighted_sums(x: Batch, weights: Matrix, sizes: Sizes) -> Batch:
    tasks = count_tasks(sizes)
    down, across = places(sizes)
    parts = tasks if shares_inputs(sizes) else 1
    sums = new_matrix(parts * len(x) * down * across, round_up(sizes.units, LANES))
    _sums(tasks, sums, x, weights, sizes)
    total = without_padding(add_parts(sums, parts), sizes.units)
    return total.reshape((len(x), down, across, sizes.units))


@on_every_core
def _sums(task: int, tasks: int, out: Pointer, x: Pointer, weights: Pointer, sizes: Sizes) -> bool:
    frame, inputs, units = make_frame(task, tasks, sizes), inputs_of(sizes), sizes.units
    kernels = weights_view(frame, matrix_view(weights, 0, inputs + 1, units))
    part = task if shares_inputs(sizes) else 0
    pitch = round_up(units, LANES)

    for image in range(frame.start, frame.end, frame.group):
        count = min(frame.group, frame.end - image)
        exchange(frame, x, image, count, True)
        windows = windows_of(frame, count)
        start = (part * sizes.images + image) * windows_per_image(sizes) * pitch
        for unit in range(0, units, LANES):  # The first part starts from the biases.
            biases = load_some(weights, inputs * units + unit, 0 if part else units - unit, LANES)
            for row in range(len(windows.rows)):
                store(out, start + row * pitch + unit, biases)
        multiply(matrix_view(out, start, len(windows.rows), pitch), windows, kernels)
    return True


@kernel
def backward(
    x: Batch, delta: Batch, weights: Matrix, sizes: Sizes, pass_down: bool
) -> tuple[Batch, Matrix]:
    tasks, inputs, units = count_tasks(sizes), inputs_of(sizes), sizes.units
    parts = 1 if shares_inputs(sizes) else tasks
    turned = is_better_turned(sizes, delta)
    rows, pitch = gradient_shape(sizes, turned)
    sums, biases = new_matrix(parts * rows, pitch), new_matrix(parts, round_up(units, LANES))
    _gradient(tasks, sums, biases, x, delta, sizes, turned)
    if turned:
        gradient = turned_back(add_parts(sums, parts), sizes)
    else:
        gradient = without_padding(add_parts(sums, parts), units)
    copy_numbers(add_parts(biases, parts), 0, gradient, inputs * units, units)

    if not pass_down:
        return delta, gradient
    input_delta = new_batch(x.shape)
    _input_delta(tasks, input_delta, delta, weights, sizes)
    return input_delta, gradient


@kernel
def is_better_turned(sizes: Sizes, delta: Batch) -> bool:
    """Deep in a network, deltas.T @ windows has wider strips, and often more zeros to skip.

    Both ways add the same terms in the same order, so the choice changes only the time.
    """
    if is_dense(sizes) or sizes.window * sizes.channels < LANES:
        return False
    sample, blanks = min(delta.size, 4096), 0
    for n in range(sample):
        blanks += item(delta, n) == 0
    return sizes.units <= LANES or blanks > sample // 4


@kernel
def gradient_shape(sizes: Sizes, turned: bool) -> tuple[int, int]:
    """Return the shape in which tasks add up the gradient."""
    if turned:
        line = round_up(sizes.window * sizes.channels, CHUNK)
        return sizes.units, round_up(sizes.window * line, LANES)
    return inputs_of(sizes) + 1, round_up(sizes.units, LANES)


@kernel
def turned_back(sums: Matrix, sizes: Sizes) -> Matrix:
    """Transpose, and leave out the gaps at the end of each line of the window."""
    gradient, line = new_matrix(inputs_of(sizes) + 1, sizes.units), sizes.window * sizes.channels
    for row in range(inputs_of(sizes)):
        column = row // line * round_up(line, CHUNK) + row % line
        for unit in range(sizes.units):
            put(gradient, row * sizes.units + unit, item(sums, unit * sums.shape[1] + column))
    return gradient


@on_every_core
def _gradient(
    task: int,
    tasks: int,
    out: Pointer,
    biases: Pointer,
    x: Pointer,
    delta: Pointer,
    sizes: Sizes,
    turned: bool,
) -> bool:
    frame, units, each = make_frame(task, tasks, sizes), sizes.units, windows_per_image(sizes)
    part = 0 if shares_inputs(sizes) else task
    rows, pitch = gradient_shape(sizes, turned)
    sums = matrix_view(out, part * rows * pitch, rows, pitch)
    if shares_inputs(sizes):
        clear(out, frame.first_channel * pitch, frame.channels * pitch)
    else:
        clear(out, part * rows * pitch, rows * pitch)
    if not turned:
        sums = weights_view(frame, sums)

    for image in range(frame.start, frame.end, frame.group):
        count = min(frame.group, frame.end - image)
        exchange(frame, x, image, count, True)
        windows = windows_of(frame, count)
        deltas = matrix_view(delta, image * each * units, count * each, units)
        a, b = (deltas, windows) if turned else (windows, deltas)
        multiply(sums, transposed(a), b)

    if part != task:  # Where tasks write to one part, the first alone sums up the biases.
        return True
    for unit in range(0, units, LANES):  # A bias's input is always 1.
        total = zeros(LANES)
        for row in range(frame.start * each, frame.end * each):
            some = load_some(delta, row * units + unit, units - unit, LANES)
            total = multiply_add(ONE, some, total)
        store(biases, part * round_up(units, LANES) + unit, total)
    return True


@on_every_core
def _input_delta(
    task: int, tasks: int, out: Pointer, delta: Pointer, weights: Pointer, sizes: Sizes
) -> bool:
    frame, units, each = make_frame(task, tasks, sizes), sizes.units, windows_per_image(sizes)
    kernels = weights_view(frame, matrix_view(weights, 0, inputs_of(sizes) + 1, units))

    for image in range(frame.start, frame.end, frame.group):
        count = min(frame.group, frame.end - image)
        windows = windows_of(frame, count)
        if image > frame.start:
            clear(windows.numbers, 0, len(windows.numbers))
        deltas = matrix_view(delta, image * each * units, count * each, units)
        multiply(windows, deltas, transposed(kernels))
        exchange(frame, out, image, count, False)
    return True
