"""A tuned body for looking up the pixels of a distorted image."""

import numpy as np

from digitlab.compiled.elementwise import span, tasks_for
from digitlab.compiled.jit import tuned
from digitlab.compiled.tasks import on_every_core
from digitlab.compiled.tiles import new_matrix, numbers
from digitlab.compiled.vectors import copy_numbers, item, put
from digitlab.network import distortion
from digitlab.network.layers import Layer, Matrix

ZERO, ONE = np.float32(0), np.float32(1)


@on_every_core
def _look_up(task: int, tasks: int, out: Matrix, images: Matrix, places: Matrix) -> bool:
    pixels, (start, end) = images.shape[1], span(task, tasks, len(images))
    side = int(np.sqrt(pixels) + 0.5)
    pitch, edge = side + 3, np.float32(side + 1)
    framed, corners = numbers(pitch * pitch), np.empty(pixels, np.int32)
    across, down = numbers(pixels), numbers(pixels)
    for image in range(start, end):
        for line in range(side):
            copy_numbers(images, image * pixels + line * side, framed, (line + 1) * pitch + 1, side)
        for n in range(pixels):  # this loop runs on vectors, and the next cannot
            x = min(max(item(places, 2 * image * pixels + n) + ONE, ZERO), edge)
            y = min(max(item(places, (2 * image + 1) * pixels + n) + ONE, ZERO), edge)
            put(corners, n, np.int32(np.floor(y) * np.float32(pitch) + np.floor(x)))
            put(across, n, x - np.floor(x))
            put(down, n, y - np.floor(y))
        for n in range(pixels):
            at, right = np.int64(item(corners, n)), item(across, n)
            upper = item(framed, at) + right * (item(framed, at + 1) - item(framed, at))
            at += pitch
            lower = item(framed, at) + right * (item(framed, at + 1) - item(framed, at))
            put(out, image * pixels + n, upper + item(down, n) * (lower - upper))
    return True


@tuned(distortion.look_up)
def look_up(images: Matrix, places: Matrix) -> Matrix:
    out = new_matrix(len(images), images.shape[1])
    _look_up(tasks_for(places.size), out, images, places)
    return out


@tuned(distortion.linear_layer)
def linear_layer(weights: Matrix) -> Layer:
    return Layer(weights, 0, 1, 1, 1)  # type: ignore[arg-type]  # compiled layers hold no text
