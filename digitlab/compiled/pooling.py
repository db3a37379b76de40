"""Tuned bodies for max-pooling."""

from typing import Any

from numpy.random import Generator

from digitlab.compiled.frames import Sizes, places
from digitlab.compiled.jit import inlined, kernel, tuned
from digitlab.compiled.kinds import tidy
from digitlab.compiled.tasks import Pointer, on_every_core, span, tasks_for
from digitlab.compiled.vectors import load_some, store_some, where_larger, zeros
from digitlab.compiled.views import CHUNK, new_batch
from digitlab.network import layers
from digitlab.network.arrays import Batch
from digitlab.network.layers import Layer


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
    down, across = places(sizes)
    channels, side = sizes.channels, sizes.window
    steps = sizes.width * channels, channels
    start, end = span(task, tasks, sizes.images * down)
    for line in range(start, end):
        image, top = line // down, line % down * side
        rows = min(side, sizes.height - top)
        for column in range(across):
            columns = min(side, sizes.width - column * side)
            for c in range(0, channels, CHUNK):
                corner = (image * sizes.height + top) * steps[0] + column * side * channels + c
                starts = corner, (line * across + column) * channels + c
                count = channels - c
                if rows == 2 and columns == 2 and count >= CHUNK:  # Constants make this fast.
                    _block(out, x, delta, starts, steps, 2, 2, CHUNK, is_backward)
                else:
                    _block(out, x, delta, starts, steps, rows, columns, count, is_backward)
    return True


@inlined
def _block(
    out: Pointer,
    x: Pointer,
    delta: Pointer,
    starts: tuple[int, int],
    steps: tuple[int, int],
    rows: int,
    columns: int,
    count: int,
    is_backward: bool,
) -> None:
    """Pool a chunk of one block's channels. `starts` is where it lies in x and in the output."""
    corner, block = starts
    largest = load_some(x, corner, count, CHUNK)
    for y in range(rows):
        for n in range(columns):
            value = load_some(x, corner + y * steps[0] + n * steps[1], count, CHUNK)
            largest = where_larger(value, largest, value, largest)
    if not is_backward:
        store_some(out, block, count, largest)
        return
    # The first pixel that is largest takes the delta, and leaves none for the others.
    left, none = load_some(delta, block, count, CHUNK), zeros(CHUNK)
    for y in range(rows):
        for n in range(columns):
            at = corner + y * steps[0] + n * steps[1]
            value = load_some(x, at, count, CHUNK)
            store_some(out, at, count, where_larger(largest, value, none, left))
            left = where_larger(largest, value, left, none)
