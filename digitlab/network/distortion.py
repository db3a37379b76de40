"""Bending training images out of shape, so that the network never sees one twice.

Each pixel of a distorted image is looked up at some place in the original. That place is a weighted
sum of a few fixed fields: the pixel's own x and y, a constant, and some smooth bumps. A warp is the
weights of those fields, first for the place's x and then for its y.
"""

import numpy as np
from numpy.random import Generator

from digitlab.network.layers import Layer, Matrix, weighted_sums

KNOTS = 5  # per side of the grid of bumps


def make_fields(side: int) -> Matrix:
    """One row for each field, with a value for each pixel. The last is the image's middle."""
    middle = (side - 1) / 2
    y, x = np.indices((side, side)).reshape(2, -1) - middle
    bumps = np.exp(-((np.linspace(0, KNOTS - 1, side) - np.arange(KNOTS)[:, None]) ** 2))
    bumps /= np.linalg.norm(bumps, axis=0)  # so that all pixels move equally far on average
    grid = np.einsum("ay,bx->abyx", bumps, bumps).reshape(KNOTS**2, -1)
    ones = np.ones(side * side)
    return np.vstack([x, y, side * ones, side * grid, middle * ones]).astype(np.float32)


def random_warps(
    count: int, rotate: float, stretch: float, shift: float, elastic: float, generator: Generator
) -> Matrix:
    """Each amount is drawn evenly between plus and minus its limit."""
    warps = generator.random((count, 2, 3 + KNOTS**2), np.float32) * 2 - 1
    angle = np.radians(rotate) * warps[:, 0, 0].astype(float)
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    warps[:, :, :2] = np.moveaxis(rotation, -1, 0) * (1 + stretch * warps[:, :, 1:2])
    warps[:, :, 2] *= shift
    warps[:, :, 3:] *= elastic
    return warps.reshape(count, -1)


def distort(x: Matrix, warps: Matrix, fields: Matrix) -> Matrix:
    places = weighted_sums(warps.reshape(2 * len(x), -1), linear_layer(fields))
    return look_up(x, places)


def linear_layer(weights: Matrix) -> Layer:
    """Primitive."""
    return Layer(weights, "linear")


def look_up(images: Matrix, places: Matrix) -> Matrix:
    """Primitive. Blend the four pixels around each place. Outside the image, all is background."""
    side = round(images.shape[1] ** 0.5)
    framed = np.pad(images.reshape(-1, side, side), [(0, 0), (1, 2), (1, 2)])
    x, y = np.clip(places[0::2] + 1, 0, side + 1), np.clip(places[1::2] + 1, 0, side + 1)
    image, left, top = np.arange(len(images))[:, None], x.astype(int), y.astype(int)
    upper, lower = (
        framed[image, row, left] * (1 - x % 1) + framed[image, row, left + 1] * (x % 1)
        for row in (top, top + 1)
    )
    return np.asarray(upper * (1 - y % 1) + lower * (y % 1), np.float32)
