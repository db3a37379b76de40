"""Feeding an image to the network, either as it is or freshly bent out of shape."""

import numpy as np

from digitlab.engine.chance import uniform
from digitlab.engine.jit import kernel
from digitlab.engine.layout import ONE, ZERO, Desk, Job, Vector

INK = np.float32(1 / 255)
AFFINE_DRAWS = 5


@kernel
def draw_knots(job: Job, key: int, desk: Desk) -> None:
    """Push each knot of a coarse grid at random, in x and y, and smooth along the grid's rows."""
    knots, side = job.spline.shape
    for row in range(2 * knots):
        for x in range(side):
            desk.knots[row, x] = 0
        for knot in range(knots):
            push = job.elastic * np.float32(side) * uniform(key, AFFINE_DRAWS + row * knots + knot)
            for x in range(side):
                desk.knots[row, x] += push * job.spline[knot, x]


@kernel
def distort(job: Job, image: int, inputs: Vector, key: int, desk: Desk) -> None:
    """Rotate, stretch, shift and bend an image, by looking up where each pixel comes from."""
    knots, side = job.spline.shape
    canvas, across, down = desk.canvas, desk.field[0], desk.field[1]
    for y in range(side):
        for x in range(side):
            canvas[y + 1, x + 1] = np.float32(job.images[image, y * side + x]) * INK

    angle = job.rotate * np.float32(np.pi / 180) * uniform(key, 0)
    cos, sin = np.cos(angle), np.sin(angle)
    wide, tall = ONE + job.stretch * uniform(key, 1), ONE + job.stretch * uniform(key, 2)
    middle, edge = np.float32((side - 1) / 2), np.float32(side + 1)
    centre_x = middle + ONE + job.shift * np.float32(side) * uniform(key, 3)
    centre_y = middle + ONE + job.shift * np.float32(side) * uniform(key, 4)
    draw_knots(job, key, desk)

    for y in range(side):
        for x in range(side):
            u, v = np.float32(x) - middle, np.float32(y) - middle
            across[x] = centre_x + wide * (cos * u - sin * v)
            down[x] = centre_y + tall * (sin * u + cos * v)
        for knot in range(knots):
            weight = job.spline[knot, y]
            for x in range(side):
                across[x] += weight * desk.knots[knot, x]
                down[x] += weight * desk.knots[knots + knot, x]
        for x in range(side):
            u, v = min(max(across[x], ZERO), edge), min(max(down[x], ZERO), edge)
            left, top = np.uint32(u), np.uint32(v)
            right, bottom = left + np.uint32(1), top + np.uint32(1)
            u, v = u - np.float32(left), v - np.float32(top)
            upper = canvas[top, left] + u * (canvas[top, right] - canvas[top, left])
            lower = canvas[bottom, left] + u * (canvas[bottom, right] - canvas[bottom, left])
            inputs[np.uint64(y * side + x)] = upper + v * (lower - upper)


@kernel
def feed(job: Job, image: int, inputs: Vector, key: int, desk: Desk) -> None:
    """Write an image's pixels into `inputs`, as numbers from 0 to 1."""
    if job.rotate + job.stretch + job.shift + job.elastic > 0:
        distort(job, image, inputs, key, desk)
    else:
        pixels = job.images[image]
        for j in range(len(pixels)):
            inputs[j] = np.float32(pixels[j]) * INK
