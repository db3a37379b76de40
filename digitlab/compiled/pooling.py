"""Tuned bodies for max-pooling."""

from typing import Any

import numpy as np
from numpy.random import Generator

from digitlab.compiled.frames import Sizes, places
from digitlab.compiled.jit import kernel, tuned
from digitlab.compiled.kinds import tidy
from digitlab.compiled.tasks import Pointer, on_every_core, span, tasks_for
from digitlab.compiled.vectors import copy_numbers, item, put
from digitlab.compiled.views import new_batch, numbers
from digitlab.network import layers
from digitlab.network.arrays import Batch
from digitlab.network.layers import Layer

ZERO = np.float32(0)


@tuned(layers.max_pool_forward)
def max_pool_forward(layer: Layer, x: Batch, training: bool, generator: Generator) -> Any:
    sizes = sizes_of(x.shape, layer.window)
    down, across = places(sizes)
    out = new_batch((len(x), down, across, sizes.channels))
    _pool(tasks_for(x.size), out, tidy(x), out, sizes, False)
    return out, x


@tuned(layers.max_pool_backward)
def max_pool_backward(layer: Layer, x: Batch, delta: Batch, pass_down: bool) -> Any:
    sizes = sizes_of(x.shape, layer.window)
    down, across = places(sizes)
    assert delta.size == len(x) * down * across * sizes.channels, "the delta does not fit"
    out = new_batch(x.shape)
    _pool(tasks_for(x.size), out, tidy(x), tidy(delta), sizes, True)
    return out, layer.weights


@kernel
def sizes_of(shape: tuple[int, ...], window: int) -> Sizes:
    images, height, width, channels = shape
    return Sizes(images, height, width, channels, channels, window, window)


@on_every_core
def _pool(
    task: int, tasks: int, out: Pointer, x: Pointer, delta: Pointer, sizes: Sizes, is_backward: bool
) -> bool:
    """Both ways start by finding each block's winners. The innermost loops run on vectors."""
    (down, across), channels, side = places(sizes), sizes.channels, sizes.window
    largest, winners = numbers(channels), numbers(channels)
    start, end = span(task, tasks, sizes.images * down)
    for line in range(start, end):
        image, top = line // down, line % down * side
        for column in range(across):
            left, block = column * side, (line * across + column) * channels
            corner = ((image * sizes.height + top) * sizes.width + left) * channels
            rows, columns = min(side, sizes.height - top), min(side, sizes.width - left)
            for y in range(rows):
                for n in range(columns):
                    at, place = corner + (y * sizes.width + n) * channels, np.float32(y * side + n)
                    for c in range(channels):
                        wins = (place == 0) | (x[at + c] > item(largest, c))
                        put(winners, c, place if wins else item(winners, c))
                        put(largest, c, x[at + c] if wins else item(largest, c))
            if not is_backward:
                copy_numbers(largest, 0, out, block, channels)
                continue
            for y in range(rows):
                for n in range(columns):
                    at, place = corner + (y * sizes.width + n) * channels, np.float32(y * side + n)
                    for c in range(channels):
                        value = delta[block + c]
                        out[at + c] = value if item(winners, c) == place else ZERO
    return True
