"""Bending training images out of shape, so that the network never sees one twice.

Each pixel of an augmented image is looked up at some place in the original. That place's x is a
weighted sum of a few fixed patterns, called the basis: the pixel's own x and y, a constant, and
some smooth bumps. So is its y. A warp is the weights of those two sums.
"""

import numpy as np
from numpy.random import Generator

from digitlab.network.arrays import Batch, Matrix

KNOTS = 5  # The grid has so many bumps along each side.


def make_basis(height: int, width: int) -> Matrix:
    """Return (2, patterns, pixels), for x and for y. The last pattern is the image's middle."""
    rows, columns = np.indices((height, width)).reshape(2, -1)
    x, y = columns - (width - 1) / 2, rows - (height - 1) / 2
    grid = np.einsum("ay,bx->abyx", bumps(height), bumps(width)).reshape(KNOTS**2, -1)
    ones = np.ones(height * width)
    basis = []
    for side in width, height:
        middle = (side - 1) / 2
        basis.append(np.vstack([x, y, side * ones, side * grid, middle * ones]))
    return np.array(basis, np.float32)


def bumps(side: int) -> Matrix:
    """Return a bell curve around each knot, scaled so that all pixels move equally far."""
    curves = np.exp(-((np.linspace(0, KNOTS - 1, side) - np.arange(KNOTS)[:, None]) ** 2))
    return np.asarray(curves / np.linalg.norm(curves, axis=0))


def random_warps(
    count: int, rotate: float, stretch: float, shift: float, elastic: float, generator: Generator
) -> Matrix:
    """Return (images, 2, weights). Each amount is drawn evenly between plus and minus its limit."""
    warps = generator.random((count, 2, 3 + KNOTS**2), np.float32) * 2 - 1
    angle = np.radians(rotate) * warps[:, 0, 0].astype(float)
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    warps[:, :, :2] = np.moveaxis(rotation, -1, 0) * (1 + stretch * warps[:, :, 1:2])
    warps[:, :, 2] *= shift
    warps[:, :, 3:] *= elastic
    return warps


def augment(images: Batch, warps: Matrix, basis: Matrix) -> Batch:
    """Primitive. Bend each image by its warp."""
    x = warps[:, 0] @ basis[0, :-1] + basis[0, -1]
    y = warps[:, 1] @ basis[1, :-1] + basis[1, -1]
    return sample_bilinear(images, x, y).reshape(images.shape)


def sample_bilinear(images: Batch, x: Matrix, y: Matrix) -> Batch:
    """Blend the four pixels around each place. Outside the image, all is background."""
    count, height, width, _ = images.shape
    framed = np.pad(images, [(0, 0), (1, 2), (1, 2), (0, 0)])
    x, y = np.clip(x + 1, 0, width + 1), np.clip(y + 1, 0, height + 1)
    image, left, top = np.arange(count)[:, None], x.astype(int), y.astype(int)
    right, down = (x % 1)[:, :, None], (y % 1)[:, :, None]
    upper = framed[image, top, left] * (1 - right) + framed[image, top, left + 1] * right
    lower = framed[image, top + 1, left] * (1 - right) + framed[image, top + 1, left + 1] * right
    return np.asarray(upper * (1 - down) + lower * down, np.float32)
