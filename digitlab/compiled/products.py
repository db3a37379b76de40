"""Tuned bodies for the three products of `network/layers.py`.

A product is cut into tasks by its shapes alone, and no two tasks write to one place. Where several
contribute to one number, their parts are added in a fixed order. So the result is the same on any
number of threads.
"""

from typing import Any

import numpy as np

from digitlab.compiled import few_rows
from digitlab.compiled.elementwise import add_parts
from digitlab.compiled.jit import kernel, tuned
from digitlab.compiled.tasks import on_every_core
from digitlab.compiled.tiles import (
    CHUNK,
    LANES,
    TERMS,
    WIDEST,
    add_tile,
    fill_strip,
    fill_strip_transposed,
    find_terms,
    gather_strip,
    integers,
    new_matrix,
    numbers,
    round_up,
    strip_width,
    transpose_masks,
)
from digitlab.compiled.vectors import (
    copy_numbers,
    item,
    load,
    load_some,
    multiply_add,
    put,
    store,
    zeros,
)
from digitlab.compiled.windows import exchange, make_windows, whole_rows
from digitlab.network import layers
from digitlab.network.layers import Layer, Matrix

MOST_TASKS = 16
TASK_WORK = 200_000  # multiplications, below which a task is not worth a thread
ROWS = 448  # windows taken at a time, so that they and their results stay in the CPU's cache
FEW = 4  # with no more rows than this, arranging tiles takes longer than it saves
ONE = np.float32(1)


@kernel
def places(side: int, stride: int) -> int:
    across = (side + stride - 1) // stride
    return across * across


@kernel
def is_tiny(images: int, layer: Layer) -> bool:
    return layer.side == layer.window == 1 and images <= FEW


@kernel
def cut(images: int, layer: Layer) -> tuple[int, bool]:
    """The number of tasks, and whether they share out the layer's inputs or else the images."""
    inputs, rows = len(layer.weights) - 1, images * places(layer.side, layer.stride)
    by_inputs = layer.side == layer.window == 1 and inputs > max(TERMS, images // 2)
    most = min(MOST_TASKS // 2, inputs // TERMS) if by_inputs else min(images, rows // TERMS)
    return max(1, min(most, MOST_TASKS, rows * layer.weights.size // TASK_WORK)), by_inputs


@kernel
def share(task: int, tasks: int, by_inputs: bool, x: Matrix, shape: Any) -> Any:
    """A task's first image, its last, how many it takes at a time, and their windows."""
    side, window, stride = shape
    start, end, first, last = 0, len(x), 0, x.shape[1] // (side * side)
    if by_inputs:
        tiles = (last + TERMS - 1) // TERMS
        first, last = task * tiles // tasks * TERMS, min(last, (task + 1) * tiles // tasks * TERMS)
    else:
        start, end = task * end // tasks, (task + 1) * end // tasks
    turns = ((end - start) * places(side, stride) + ROWS - 1) // ROWS
    group = (end - start + turns - 1) // turns
    return start, end, group, make_windows(group, side, window, stride, first, last)


@kernel
def multiples(count: int, step: int) -> Any:
    values = integers(count)
    for n in range(count):
        values[n] = n * step
    return values


@on_every_core
def _sums(
    task: int,
    tasks: int,
    out: Matrix,
    x: Matrix,
    weights: Matrix,
    side: int,
    window: int,
    stride: int,
    by_inputs: bool,
) -> bool:
    start, end, group, windows = share(task, tasks, by_inputs, x, (side, window, stride))
    units, each = weights.shape[1], places(side, stride)
    pitch = round_up(units, LANES)
    sums, sum_rows = numbers(group * each * pitch), multiples(group * each, pitch)
    strip, masks = numbers(TERMS * WIDEST), integers(group * each)
    biased = units if task == 0 or not by_inputs else 0

    for image in range(start, end, group):
        count = min(group, end - image)
        rows = windows.rows[: count * each]
        exchange(windows, x, image, count, True)
        for unit in range(0, units, LANES):
            biases = load_some(weights, weights.size - units + unit, biased - unit, LANES)
            for row in range(len(rows)):
                store(sums, row * pitch + unit, biases)
        for tile in range(0, len(windows.columns), TERMS):
            columns, inputs = windows.columns[tile:], windows.inputs[tile : tile + TERMS]
            find_terms(masks, windows.frame, rows, columns, inputs)
            unit = 0
            while unit < units:
                width = strip_width(units - unit)
                fill_strip(strip, width, weights, inputs, unit)
                add_tile(sums, unit, sum_rows, windows.frame, rows, columns, masks, strip, width)
                unit += width
        top = (task * len(x) if by_inputs else 0) + image
        together = len(rows) if pitch == units else 1  # rows that lie in one piece
        for row in range(0, len(rows), together):
            copy_numbers(sums, row * pitch, out, (top * each + row) * units, together * units)
    return True


@tuned(layers.weighted_sums)
def weighted_sums(x: Matrix, layer: Layer) -> Matrix:
    if is_tiny(len(x), layer):
        return few_rows.weighted_sums(x, layer.weights)
    tasks, by_inputs = cut(len(x), layer)
    parts = tasks if by_inputs else 1
    out = new_matrix(parts * len(x), places(layer.side, layer.stride) * layer.weights.shape[1])
    _sums(tasks, out, x, layer.weights, layer.side, layer.window, layer.stride, by_inputs)
    return add_parts(out, parts)


@kernel
def is_turned(side: int, window: int, x: Matrix) -> bool:
    """Whether the errors are likely to be sparser than the inputs, as in deep convolutions."""
    return side * window > 1 and x.shape[1] > side * side


@on_every_core
def _weight_gradient(
    task: int,
    tasks: int,
    out: Matrix,
    x: Matrix,
    errors: Matrix,
    side: int,
    window: int,
    stride: int,
    by_inputs: bool,
) -> bool:
    """a.T @ b, where `a` is the sparser of the two. The result is then turned, or not."""
    start, end, group, windows = share(task, tasks, by_inputs, x, (side, window, stride))
    units, each, turned = errors.shape[1], places(side, stride), is_turned(side, window, x)
    terms = whole_rows(group * each, units)
    a, b = (terms, windows) if turned else (windows, terms)
    run, height = b.window * b.channels, len(a.columns)
    length = b.window * round_up(run, CHUNK)
    pitch = round_up(length, LANES)
    sums, sum_rows, biases = (
        numbers(height * pitch),
        multiples(height, pitch),
        numbers(units + LANES),
    )
    strip, masks = numbers(TERMS * WIDEST), integers(height)

    for image in range(start, end, group):
        count = min(group, end - image)
        exchange(windows, x, image, count, True)
        exchange(terms, errors, image * each, count * each, True)
        for unit in range(0, units if task == 0 or not by_inputs else 0, LANES):
            total = load(biases, unit, LANES)
            for row in range(count * each):
                total = multiply_add(ONE, load(terms.frame, row * terms.pitch + unit, LANES), total)
            store(biases, unit, total)
        for first in range(0, count * each, TERMS):
            last = min(first + TERMS, count * each)
            rows = a.rows[first:last]
            for tile in range(0, height, TERMS):
                for j in range(len(rows), TERMS):
                    masks[tile + j] = 0
                find_terms(masks[tile:], a.frame, rows, a.columns[tile:], a.inputs[tile:])
                transpose_masks(masks[tile:])
            at = 0
            while at < length:
                width = strip_width(length - at)
                gather_strip(strip, width, b.frame, b.rows[first:last], b.columns[at:])
                add_tile(sums, at, sum_rows, a.frame, a.columns, rows, masks, strip, width)
                at += width

    size = out.size if by_inputs else out.size // tasks
    top = 0 if by_inputs else task * size
    for n in range(height):
        for y in range(b.window if a.inputs[n] >= 0 else 0):
            to = top + (a.inputs[n] * b.window + y) * run
            copy_numbers(sums, n * pitch + y * round_up(run, CHUNK), out, to, run)
    if task == 0 or not by_inputs:
        copy_numbers(biases, 0, out, top + size - units, units)
    return True


@tuned(layers.weight_gradient)
def weight_gradient(x: Matrix, errors: Matrix, layer: Layer) -> Matrix:
    if is_tiny(len(x), layer):
        return few_rows.weight_gradient(x, errors)
    tasks, by_inputs = cut(len(x), layer)
    parts, (height, units) = 1 if by_inputs else tasks, layer.weights.shape
    out, errors = new_matrix(parts * height, units), errors.reshape(errors.size // units, units)
    _weight_gradient(tasks, out, x, errors, layer.side, layer.window, layer.stride, by_inputs)
    total = add_parts(out, parts)
    if not is_turned(layer.side, layer.window, x):
        return total
    gradient = new_matrix(height, units)  # the tasks gave the weights unit by unit
    for row in range(height):
        start, step = (row, height - 1) if row < height - 1 else (row * units, 1)
        for unit in range(units):
            put(gradient, row * units + unit, item(total, start + unit * step))
    return gradient


@on_every_core
def _input_gradient(
    task: int,
    tasks: int,
    out: Matrix,
    errors: Matrix,
    weights: Matrix,
    side: int,
    window: int,
    stride: int,
    by_inputs: bool,
) -> bool:
    start, end, group, windows = share(task, tasks, by_inputs, out, (side, window, stride))
    units, each, run = weights.shape[1], places(side, stride), window * windows.channels
    terms = whole_rows(group * each, units)
    strip, masks = numbers(TERMS * WIDEST), integers(group * each)

    for image in range(start, end, group):
        count = min(group, end - image)
        rows = terms.rows[: count * each]
        exchange(terms, errors, image * each, count * each, True)
        for n in range(0, len(windows.frame) if image > start else 0, LANES):
            store(windows.frame, n, zeros(LANES))
        for tile in range(0, units, TERMS):
            columns = terms.columns[tile:]
            find_terms(masks, terms.frame, rows, columns, terms.inputs[tile:])
            for y in range(window):
                first, x = windows.first + y * run, 0
                while x < run:
                    width, at = strip_width(run - x), y * windows.pitch + x
                    fill_strip_transposed(strip, width, weights, first + x, first + run, tile)
                    add_tile(
                        windows.frame,
                        at,
                        windows.rows,
                        terms.frame,
                        rows,
                        columns,
                        masks,
                        strip,
                        width,
                    )
                    x += width
        exchange(windows, out, image, count, False)
    return True


@tuned(layers.input_gradient)
def input_gradient(errors: Matrix, layer: Layer) -> Matrix:
    if is_tiny(len(errors), layer):
        return few_rows.input_gradient(errors, layer.weights)
    tasks, by_inputs = cut(len(errors), layer)
    height, units = layer.weights.shape
    channels = (height - 1) // (layer.window * layer.window)
    out = new_matrix(len(errors), layer.side * layer.side * channels)
    errors = errors.reshape(errors.size // units, units)
    _input_gradient(
        tasks, out, errors, layer.weights, layer.side, layer.window, layer.stride, by_inputs
    )
    return out
