"""A layer of units, and the three matrix products that learning needs of it.

A batch is a matrix with one row for each image. A row holds a square picture, pixel by pixel, and
each pixel has some channels: one for grey, or one for each unit of the layer below.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Matrix = NDArray[np.float32]


class Layer(NamedTuple):
    """Units that each look through a window, which slides over the input: a convolution.

    A dense layer takes its whole input for a single pixel, so that one window covers it.
    """

    weights: Matrix  # (inputs in a window + 1, units); the last row holds the biases
    activation: str  # a name in activations.py
    side: int = 1  # of the input, in pixels
    window: int = 1  # the window's side
    stride: int = 1  # how far the window moves at a time


def weighted_sums(x: Matrix, layer: Layer) -> Matrix:
    """Primitive. What each unit makes of each window."""
    sums: Matrix = windows(x, layer) @ layer.weights[:-1] + layer.weights[-1]
    return sums.reshape(len(x), -1)


def weight_gradient(x: Matrix, errors: Matrix, layer: Layer) -> Matrix:
    """Primitive. A weight's gradient is its input times its unit's error. A bias's input is 1."""
    errors = errors.reshape(-1, layer.weights.shape[1])
    return np.vstack([windows(x, layer).T @ errors, errors.sum(axis=0)])


def input_gradient(errors: Matrix, layer: Layer) -> Matrix:
    """Primitive. Each input gets back the errors of the units that it fed, by the same weights."""
    shares = errors.reshape(-1, layer.weights.shape[1]) @ layer.weights[:-1].T
    return add_windows(shares, layer)


def windows(x: Matrix, layer: Layer) -> Matrix:
    """One row for each place of the window on each image. Past the edge, it sees zeros."""
    _, _, side, window, stride = layer
    if side == window == 1:
        return x
    margin = (window - 1) // 2, window // 2
    images = np.pad(x.reshape(len(x), side, side, -1), [(0, 0), margin, margin, (0, 0)])
    views = sliding_window_view(images, (window, window), axis=(1, 2))[:, ::stride, ::stride]
    return np.moveaxis(views, 3, -1).reshape(-1, len(layer.weights) - 1)


def add_windows(rows: Matrix, layer: Layer) -> Matrix:
    """The way back: put each row where its window was, and add up where windows overlap."""
    _, _, side, window, stride = layer
    places, channels = len(range(0, side, stride)), rows.shape[1] // window**2
    views = rows.reshape(-1, places, places, window, window, channels)
    images = np.zeros((len(views), side + window - 1, side + window - 1, channels), rows.dtype)
    for y, x in np.ndindex(window, window):
        images[:, y : y + side : stride, x : x + side : stride] += views[:, :, :, y, x]
    inside = slice((window - 1) // 2, (window - 1) // 2 + side)
    return images[:, inside, inside].reshape(len(views), -1)
