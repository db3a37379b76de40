"""A task's part of a layer's input, framed with zeros, and the windows on it."""

from typing import NamedTuple

from digitlab.compiled.jit import kernel
from digitlab.compiled.tasks import Pointer, span
from digitlab.compiled.tiles import LANES, TERMS
from digitlab.compiled.vectors import copy_numbers
from digitlab.compiled.views import CHUNK, View, divide_up, integers, numbers, offsets, round_up

# So many windows are taken at a time, so that they and their results stay in the CPU's cache.
GROUP_WINDOWS = 448


class Sizes(NamedTuple):
    """A convolution's sizes. A dense layer is one whose input is a single pixel."""

    images: int
    height: int
    width: int
    channels: int
    units: int
    window: int
    stride: int


class Frame(NamedTuple):
    """A task works on some images and channels, and copies a group of those images at a time."""

    sizes: Sizes
    start: int  # the task's first image
    end: int
    group: int
    first_channel: int
    channels: int
    pitch: int  # from one line of pixels to the next
    windows: View  # a row for each window of the group


@kernel
def places(sizes: Sizes) -> tuple[int, int]:
    """Return how many places the window takes, down and across."""
    return divide_up(sizes.height, sizes.stride), divide_up(sizes.width, sizes.stride)


@kernel
def windows_per_image(sizes: Sizes) -> int:
    down, across = places(sizes)
    return down * across


@kernel
def is_dense(sizes: Sizes) -> bool:
    return sizes.height == sizes.width == sizes.window == 1


@kernel
def shares_inputs(sizes: Sizes) -> bool:
    """Tasks share out a wide dense layer's inputs, and any other layer's images."""
    return is_dense(sizes) and sizes.channels > max(TERMS, sizes.images // 2)


@kernel
def make_frame(task: int, tasks: int, sizes: Sizes) -> Frame:
    start, end, first, last = 0, sizes.images, 0, sizes.channels
    if shares_inputs(sizes):
        first_tile, last_tile = span(task, tasks, divide_up(sizes.channels, TERMS))
        first, last = first_tile * TERMS, min(last_tile * TERMS, sizes.channels)
    else:
        start, end = span(task, tasks, sizes.images)
    groups = divide_up((end - start) * windows_per_image(sizes), GROUP_WINDOWS)
    group = divide_up(end - start, groups)

    channels, lines = last - first, sizes.height + sizes.window - 1
    # This is an odd multiple of LANES, since lines a power of two apart crowd the cache.
    pitch = round_up((sizes.width + sizes.window - 1) * channels, LANES) | LANES
    down, across = places(sizes)
    rows, n = integers(group * down * across), 0
    for image in range(group):
        for y in range(down):
            for x in range(across):
                rows[n] = (image * lines + y * sizes.stride) * pitch + x * sizes.stride * channels
                n += 1

    line = sizes.window * channels
    columns = offsets(0, sizes.window, pitch, line, 1)
    pixels = numbers(group * lines * pitch + LANES)
    windows = View(pixels, rows, columns, round_up(line, CHUNK), False)
    return Frame(sizes, start, end, group, first, channels, pitch, windows)


@kernel
def windows_of(frame: Frame, images: int) -> View:
    """Return the windows of the frame's first images."""
    whole, count = frame.windows, images * windows_per_image(frame.sizes)
    return View(whole.numbers, whole.rows[:count], whole.columns, whole.line, False)


@kernel
def weights_view(frame: Frame, matrix: View) -> View:
    """Pick the row of a matrix of weights that belongs to each column of the windows."""
    line, step = frame.sizes.window * frame.channels, matrix.rows[1] - matrix.rows[0]
    rows = offsets(matrix.rows[frame.first_channel], frame.sizes.window, line * step, line, step)
    return View(matrix.numbers, rows, matrix.columns, matrix.line, False)


@kernel
def exchange(frame: Frame, batch: Pointer, start: int, count: int, inwards: bool) -> None:
    """Copy `count` images of the batch, from image `start` on, into the frame or back."""
    sizes, pixels = frame.sizes, frame.windows.numbers
    length, margin = sizes.width * frame.channels, (sizes.window - 1) // 2
    for image in range(count):
        for y in range(sizes.height):
            line = (start + image) * sizes.height + y
            outside = line * sizes.width * sizes.channels + frame.first_channel
            line = image * (sizes.height + sizes.window - 1) + y + margin
            inside = line * frame.pitch + margin * frame.channels
            if inwards:
                copy_numbers(batch, outside, pixels, inside, length)
            else:
                copy_numbers(pixels, inside, batch, outside, length)
