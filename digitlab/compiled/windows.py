"""A task's share of a layer's input, framed with zeros, and where its windows lie."""

from typing import NamedTuple

from digitlab.compiled.jit import kernel
from digitlab.compiled.tiles import (
    CHUNK,
    LANES,
    TERMS,
    WIDEST,
    Integers,
    integers,
    numbers,
    round_up,
)
from digitlab.compiled.vectors import copy_numbers
from digitlab.network.layers import Matrix


class Windows(NamedTuple):
    frame: Matrix  # a few images, line by line
    rows: Integers  # where each window starts in the frame
    columns: Integers  # where each of its numbers lies from there, in whole tiles
    inputs: Integers  # each column's row of the weights, or -1 if it only fills up a chunk
    side: int
    window: int
    first: int  # channel
    channels: int
    pitch: int  # from one line to the next


@kernel
def make_windows(
    images: int, side: int, window: int, stride: int, first: int, last: int
) -> Windows:
    """For so many images, and the channels from `first` up to `last`."""
    channels, lines, across = last - first, side + window - 1, (side + stride - 1) // stride
    pitch = round_up(lines * channels, LANES) | LANES  # a power of two would crowd the cache

    rows, n = integers(images * across * across), 0
    for image in range(images):
        for y in range(across):
            for x in range(across):
                rows[n] = (image * lines + y * stride) * pitch + x * stride * channels
                n += 1

    run = window * channels  # one line of a window lies in one piece
    count = round_up(window * round_up(run, CHUNK), TERMS)
    columns, inputs, y, x = integers(count), integers(count), 0, 0
    for n in range(count):
        columns[n] = y * pitch + x if y < window else 0
        inputs[n] = first + y * run + x if y < window and x < run else -1
        y, x = (y, x + 1) if x + 1 < round_up(run, CHUNK) else (y + 1, 0)
    frame = numbers(images * lines * pitch + WIDEST)
    return Windows(frame, rows, columns, inputs, side, window, first, channels, pitch)


@kernel
def whole_rows(rows: int, columns: int) -> Windows:
    """A plain matrix, in the same form."""
    return make_windows(rows, 1, 1, 1, 0, columns)


@kernel
def exchange(windows: Windows, x: Matrix, start: int, count: int, inwards: bool) -> None:
    """Copy `count` images from row `start` of `x` into the frame, or back."""
    length, margin = windows.side * windows.channels, (windows.window - 1) // 2
    for image in range(count):
        for y in range(windows.side):
            outside = (start + image) * x.shape[1] + y * length + windows.first
            line = image * (windows.side + windows.window - 1) + y + margin
            inside = line * windows.pitch + margin * windows.channels
            if inwards:
                copy_numbers(x, outside, windows.frame, inside, length)
            else:
                copy_numbers(windows.frame, inside, x, outside, length)
