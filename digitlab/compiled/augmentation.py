"""A tuned body for bending images out of shape."""

import numpy as np

from digitlab.compiled.jit import kernel, tuned
from digitlab.compiled.tasks import Pointer, on_every_core, span, tasks_for
from digitlab.compiled.tiles import LANES
from digitlab.compiled.vectors import (
    copy_numbers,
    item,
    load,
    load_some,
    multiply_add,
    put,
    store,
)
from digitlab.compiled.views import new_batch, numbers
from digitlab.network import augmentation
from digitlab.network.arrays import Batch, Matrix

ZERO, ONE = np.float32(0), np.float32(1)


@tuned(augmentation.augment)
def augment(images: Batch, warps: Matrix, basis: Matrix) -> Batch:
    count, height, width, channels = images.shape
    patterns = warps.shape[2]
    assert warps.shape[:2] == (count, 2), "the warps do not fit the images"
    assert basis.shape == (2, patterns + 1, height * width), "the basis does not fit the warps"
    out, tasks = new_batch(images.shape), tasks_for(2 * images.size)
    _augment(tasks, out, images, warps, basis, count, height, width, channels, patterns)
    return out


@on_every_core
def _augment(
    task: int,
    tasks: int,
    out: Pointer,
    images: Pointer,
    warps: Pointer,
    basis: Pointer,
    count: int,
    height: int,
    width: int,
    channels: int,
    patterns: int,
) -> bool:
    pixels, line, pitch = height * width, width * channels, (width + 3) * channels
    framed, corners = numbers((height + 3) * pitch), np.empty(pixels, np.int32)
    across, down = numbers(pixels + LANES), numbers(pixels + LANES)
    start, end = span(task, tasks, count)
    for image in range(start, end):
        for row in range(height):
            copy_numbers(
                images, (image * height + row) * line, framed, (row + 1) * pitch + channels, line
            )
        find_places(across, warps, 2 * image * patterns, basis, 0, patterns, pixels)
        find_places(down, warps, (2 * image + 1) * patterns, basis, 1, patterns, pixels)

        for n in range(pixels):  # This loop runs on vectors, and the next cannot.
            x = min(max(item(across, n) + ONE, ZERO), np.float32(width + 1))
            y = min(max(item(down, n) + ONE, ZERO), np.float32(height + 1))
            corner = np.floor(y) * np.float32(pitch) + np.floor(x) * np.float32(channels)
            put(corners, n, np.int32(corner))
            put(across, n, x - np.floor(x))
            put(down, n, y - np.floor(y))
        for c in range(channels):
            for n in range(pixels):
                at, right = item(corners, n) + c, item(across, n)
                upper = blend(item(framed, at), item(framed, at + channels), right)
                lower = blend(item(framed, at + pitch), item(framed, at + pitch + channels), right)
                out[(image * pixels + n) * channels + c] = blend(upper, lower, item(down, n))
    return True


@kernel
def find_places(
    out: Matrix, warps: Pointer, first: int, basis: Pointer, axis: int, patterns: int, pixels: int
) -> None:
    """Add up the patterns of one axis by their weights, which start at `warps[first]`."""
    top = axis * (patterns + 1) * pixels
    copy_numbers(basis, top + patterns * pixels, out, 0, pixels)
    for pattern in range(patterns):
        weight = warps[first + pattern]
        if weight == 0:
            continue
        for n in range(0, pixels, LANES):
            values = load_some(basis, top + pattern * pixels + n, pixels - n, LANES)
            store(out, n, multiply_add(weight, values, load(out, n, LANES)))


@kernel
def blend(first: np.float32, second: np.float32, fraction: np.float32) -> np.float32:
    return first + fraction * (second - first)
